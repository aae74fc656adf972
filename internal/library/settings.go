package library

import (
	"maps"
	"slices"
	"strings"

	"jobwire/internal/environ"
	"jobwire/internal/fabric"
	"jobwire/internal/library/profile"
	"jobwire/internal/record"
)

// Settings returns the settings of a process as a record holds them. objects has the path of each library that it has loaded,
// by name, and readFile is profile.Installation's. Variables count whether their library is loaded or not.
func Settings(env environ.Env, readFile func(path string) string, objects map[string]string) []record.Setting {
	var all []record.Setting
	for _, p := range Profiles {
		if object, loaded := objects[p.Name]; loaded && p.Settings.Read != nil {
			all = append(all, p.Settings.Read(profile.Installation{Env: env, Object: object, ReadFile: readFile})...)
		}
	}
	for name, value := range env.All() {
		if IsVariable(name) {
			all = append(all, record.Setting{Name: name, Value: value, Source: record.FromEnvironment})
		}
	}
	return Tidy(all)
}

// Tidy keeps the last setting of each name, in the order of the names, and leaves out launchers' internals and secrets.
func Tidy(settings []record.Setting) []record.Setting {
	byName := map[string]record.Setting{}
	for _, s := range settings {
		internal := func(p *profile.Profile) bool { return fabric.HasPrefix(s.Name, p.Settings.Internal) }
		if s.Source != record.FromEnvironment || !slices.ContainsFunc(Profiles, internal) {
			s.Name, s.Value = strings.Clone(s.Name), strings.Clone(s.Value) // or each rank would keep its whole file in memory
			byName[s.Name] = s
		}
	}
	return WithoutSecrets(slices.SortedFunc(maps.Values(byName),
		func(a, b record.Setting) int { return strings.Compare(a.Name, b.Name) }))
}

// IsVariable reports whether a library reads a variable, and a record lists it under that name.
func IsVariable(name string) bool {
	return slices.ContainsFunc(Profiles, func(p *profile.Profile) bool { return fabric.HasPrefix(name, p.Settings.Prefixes) })
}

func harmless(name string) bool {
	return slices.ContainsFunc(Profiles, func(p *profile.Profile) bool { return p.Settings.IsHarmless(name) })
}

// WithoutSecrets keeps the value of each setting that is known to be harmless, and of the others the name alone.
// It does not change its argument, which it returns if there is nothing to withhold.
func WithoutSecrets(settings []record.Setting) []record.Setting {
	kept, shared := settings, true
	for i, s := range settings {
		if s.Value == "" || harmless(s.Name) {
			continue
		}
		if shared {
			kept, shared = slices.Clone(settings), false
		}
		kept[i].Value, kept[i].Withheld = "", true
	}
	return kept
}
