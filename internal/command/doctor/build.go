package doctor

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"jobwire/internal/advice"
	"jobwire/internal/fabric"
)

// Build is what `ompi_info --all --parsable` says of an installation and of the settings in force.
type Build struct {
	Version    string
	paths      map[string]string   // sysconfdir, libdir and so on
	components map[string][]string // by framework; excluded ones too
	params     map[string]param
}

type param struct{ value, source, help string }

// parseBuild reads lines such as these:
//
//	mca:btl:tcp:version:"component:4.1.4"
//	mca:pml:base:param:pml:value:^ucx
func parseBuild(text string) (Build, error) {
	b := Build{paths: map[string]string{}, components: map[string][]string{}, params: map[string]param{}}
	for line := range strings.Lines(text) {
		switch f := strings.SplitN(strings.TrimSpace(line), ":", 7); {
		case len(f) < 3:
		case len(f) == 4 && f[0] == "ompi" && f[1] == "version" && f[2] == "full":
			b.Version = f[3]
		case f[0] == "path":
			b.paths[f[1]] = f[2]
		case len(f) == 6 && f[0] == "mca" && f[3] == "version" && !b.has(f[1], f[2]):
			b.components[f[1]] = append(b.components[f[1]], f[2])
		case len(f) == 7 && f[0] == "mca" && f[3] == "param":
			p, text := b.params[f[4]], strings.Trim(f[6], `"`) // a value with a colon is quoted
			if field := map[string]*string{"value": &p.value, "source": &p.source, "help": &p.help}[f[5]]; field != nil {
				*field = text
			}
			b.params[f[4]] = p
		}
	}
	switch {
	case b.Version == "" || len(b.components["pml"]) == 0:
		return b, errors.New("ompi_info named no version or no PML")
	case !b.atLeast("3.0") || b.atLeast("7"):
		return b, fmt.Errorf("this is Open MPI %s, and doctor knows the rules of 3.0 to 6.0", b.Version)
	}
	return b, nil
}

func (b *Build) has(framework, component string) bool {
	return slices.Contains(b.components[framework], component)
}

func (b *Build) value(name string) string { return b.params[name].value }

func (b *Build) isDefault(name string) bool {
	return b.params[name].source == "default" || b.params[name].source == ""
}

// priority returns a component's, or the usual one for a component that has no such parameter.
func (b *Build) priority(framework, component string, usual int) int {
	if n, err := strconv.Atoi(b.value(framework + "_" + component + "_priority")); err == nil {
		return n
	}
	return usual
}

// requested returns the names in a framework's own parameter, and whether they are excluded rather than included.
func (b *Build) requested(framework string) (names []string, negated bool) {
	list, negated := strings.CutPrefix(b.value(framework), "^")
	names = fabric.Split(list)
	if i := slices.Index(names, fabric.Vader); i >= 0 && b.atLeast("5") {
		names[i] = "sm"
	}
	return names, negated
}

// allowed reports whether a component is installed and not excluded.
func (b *Build) allowed(framework, component string) bool {
	return b.has(framework, component) && fabric.MCAAdmits(framework, b.value(framework), component)
}

// passes applies a pair of parameters such as btl_openib_if_include and btl_openib_if_exclude to any name of one thing.
func (b *Build) passes(prefix string, names ...string) bool {
	listed := func(list string) bool {
		return slices.ContainsFunc(fabric.Split(list), func(name string) bool { return slices.Contains(names, name) })
	}
	if include := b.value(prefix + "_include"); include != "" {
		return listed(include)
	}
	return !listed(b.value(prefix + "_exclude"))
}

func (b *Build) atLeast(version string) bool {
	return !advice.Setup{Version: b.Version}.OlderThan(version)
}
