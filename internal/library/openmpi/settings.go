package openmpi

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"jobwire/internal/environ"
	"jobwire/internal/library/profile"
	"jobwire/internal/record"
)

// Prefix turns the name of a parameter into that of its variable.
const Prefix = "OMPI_MCA_"

// Params is the resolved MCA parameters, by name.
type Params map[string]record.Setting

// Resolve does what mca_base_var.c does. From weakest to strongest: the installation's file, the user's, those of -am and
// --tune, the environment, and the installation's override file. sysconfdir may be "".
func Resolve(env environ.Env, sysconfdir string) Params {
	return resolve(env, sysconfdir, profile.ReadFile)
}

func readParameters(in profile.Installation) []record.Setting {
	return slices.Collect(maps.Values(resolve(in.Env, Install{Library: in.Object}.Sysconfdir(in.Env), in.ReadFile)))
}

func resolve(env environ.Env, sysconfdir string, readFile func(path string) string) Params {
	params := Params{}
	read := func(path string, source record.Source) {
		for _, s := range parseParams(readFile(path), path) {
			s.Source = source
			params[s.Name] = s
		}
	}
	files := paramFiles(env, sysconfdir)
	for _, path := range slices.Backward(files) {
		read(path, record.FromFile)
	}
	// From 5.0 mpirun reads the user's file itself, and hands its lines to the ranks as variables.
	copied := env.Get("OPAL_USER_PARAMS_GIVEN") != "" || env.Get("OPAL_SYS_PARAMS_GIVEN") != ""
	for variable, value := range WithoutCapture(env).All() {
		name, isMCA := strings.CutPrefix(variable, Prefix)
		if !isMCA {
			continue
		}
		if old, ok := params[name]; !ok || !copied || old.Value != value {
			params[name] = record.Setting{Name: name, Value: value, Source: record.FromEnvironment}
		}
	}
	if sysconfdir != "" && len(files) > 0 {
		read(sysconfdir+"/openmpi-mca-params-override.conf", record.FromOverride)
	}
	return params
}

// paramFiles lists the parameter files, the strongest first.
func paramFiles(env environ.Env, sysconfdir string) []string {
	list := cmp.Or(env.Get(Prefix+"mca_base_param_files"), env.Get(Prefix+"mca_param_files"))
	if list == "none" {
		return nil
	}
	list = env.Get(Prefix+"mca_base_envar_file_prefix") + "," + env.Get(Prefix+"mca_base_param_file_prefix") + "," + list
	files := strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ':' })
	if strings.HasSuffix(list, ",") {
		files = append(files, env.Get("HOME")+"/.openmpi/mca-params.conf")
		if sysconfdir != "" {
			files = append(files, sysconfdir+"/openmpi-mca-params.conf")
		}
	}
	return files
}
