package openmpi

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"jobwire/internal/environ"
	"jobwire/internal/fabric"
	"jobwire/internal/library/profile"
	"jobwire/internal/record"
)

// Prefix turns the name of a parameter into that of its variable.
const Prefix = "OMPI_MCA_"

// Params is the resolved MCA parameters, and the variables of the other libraries, by name.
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
		if !isMCA && !libraryVariable(name) {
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

// variablePrefixes start the variables of the libraries that have no MCA parameters.
var variablePrefixes = []string{
	"UCX_", "FI_", "PSM_", "PSM2_", "PSM3_", "MPIR_CVAR_", "MPICH_", "HYDRA_", "I_MPI_", "MV2_", "MVP_", "NCCL_", "RCCL_",
	"OFI_NCCL_", "RDMAV_", "IBV_",
}

func libraryVariable(name string) bool { return fabric.HasPrefix(name, variablePrefixes) }

// Variables returns the settings of a process that has no Open MPI, and so no MCA parameters.
func Variables(env environ.Env) []record.Setting {
	params := Resolve(env.With(Prefix+"mca_base_param_files=none"), "")
	maps.DeleteFunc(params, func(name string, _ record.Setting) bool { return !libraryVariable(name) })
	return params.Settings()
}

// Settings returns what belongs in a record, by name: not the launcher's internals, nor secrets.
func (p Params) Settings() []record.Setting {
	settings := slices.SortedFunc(maps.Values(p), func(a, b record.Setting) int { return strings.Compare(a.Name, b.Name) })
	return WithoutSecrets(slices.DeleteFunc(settings, func(s record.Setting) bool {
		return s.Source == record.FromEnvironment && internal(s.Name)
	}))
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

// internal reports whether a variable is the launcher's. mpirun sets most of these itself, and none bears on the network.
func internal(name string) bool {
	framework, _, _ := strings.Cut(name, "_")
	switch framework {
	case "orte", "prte", "ess", "plm", "ras", "rmaps", "routed", "pmix", "PREFIXES":
		return true
	}
	hydras := []string{"I_MPI_INFO_", "I_MPI_PIN_INFO", "I_MPI_PIN_MAPPING", "I_MPI_INTERNAL_", "HYDRA_BSTRAP_", "HYDRA_LAUNCH_TYPE"}
	return fabric.HasPrefix(name, hydras) || slices.Contains([]string{
		"I_MPI_HYDRA_UUID", "I_MPI_HYDRA_TOPOLIB", "MPIR_CVAR_CH3_INTERFACE_HOSTNAME", "MPICH_INTERFACE_HOSTNAME",
		"I_MPI_BIND_WIN_ALLOCATE", "I_MPI_RETURN_WIN_MEM_NUMA", "I_MPI_MPIRUN", "HYDRA_IP_VERSION",
		"cpu_type", "initial_wdir", "mpi_oversubscribe", "num_procs", "shmem_RUNTIME_QUERY_hint", "opal_signal",
	}, name)
}
