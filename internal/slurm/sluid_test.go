package slurm

import (
	"strings"
	"testing"
)

func TestIsSLUID(t *testing.T) {
	for id, want := range map[string]bool{
		"s385MB6RMBQT00": true, "s385mb6rmbqt00.batch": true, "s385MB6RMBQT0": false, "s385MB6RM-QT00": false, "12345678901234": false,
	} {
		if IsSLUID(id) != want {
			t.Errorf("%s: want %v", id, want)
		}
	}
}

// Job ids have wrapped: 6 was a job in spring, and is now a task of array 4 that was requeued once.
func TestAttempt(t *testing.T) {
	a := withSacct(t, `for arg; do case $arg in --jobs=*) job=${arg#*=};; --delimiter=*) end=${arg#*=};; esac; done
		printf '%s\n' 'lab|6|6|0|s385A000000000' 'lab|4_1|6|0|s385MB6RMBQT00' 'lab|4_1|6|1|s385MB6RMF7300' | grep -F "|$job" |
			sed "s/$/|/; s/|/$end/g"`)
	for id, want := range map[string]Attempt{"s385MB6RMBQT00": {"lab", "4_1", 0}, "s385MB6RMF7300.batch": {"lab", "4_1.batch", 1}} {
		if got, err := a.Attempt(t.Context(), id); got != want || err != nil {
			t.Errorf("%s: got %+v, %v", id, got, err)
		}
	}
	for id, want := range map[string]string{"s385A000000000": "given that id to another job", "s385Z000000000": "no job"} {
		if _, err := a.Attempt(t.Context(), id); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", id, err)
		}
	}
}
