package main

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestReferenceHasEveryCommandAndFlag(t *testing.T) {
	page, err := os.ReadFile("../../docs/reference/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	sections := strings.Split(string(page), "\n## ")[1:]
	for _, command := range commands() {
		if command.Hidden {
			continue
		}
		i := slices.IndexFunc(sections, func(section string) bool {
			heading, _, _ := strings.Cut(section, "\n")
			return slices.Contains(strings.Split(heading, ", "), command.Name)
		})
		if i < 0 {
			t.Errorf("docs/reference/commands.md has no section on %s", command.Name)
			continue
		}
		for _, flag := range command.Flags {
			if name := flag.Names()[0]; !regexp.MustCompile("`--" + name + "[ `]").MatchString(sections[i]) {
				t.Errorf("docs/reference/commands.md lacks %s --%s", command.Name, name)
			}
		}
	}
}
