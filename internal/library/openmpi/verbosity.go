package openmpi

import (
	"slices"
	"strconv"
	"strings"

	"jobwire/internal/environ"
	"jobwire/internal/record"
)

// What capture sets is inherited by spawned ranks and by nested launchers, and no marker variable travels all the same ways.
// So the values mark themselves: numbers carry a plus sign, a folder is named after jobwire, and "no" is spelled as nobody would.
const (
	outputVariable = "OPAL_OUTPUT_STDERR_FD"
	ucxConfig      = "UCX_CONFIG_DIR"
	ucxNoWarning   = "UCX_WARN_UNUSED_ENV_VARS=nO"
)

// levels is the least verbosity that shows every choice. None of it prints per message.
var levels = []string{
	Prefix + "pml_base_verbose=+10",
	Prefix + "btl_base_verbose=+10",
	Prefix + "mtl_base_verbose=+10",
	Prefix + "osc_base_verbose=+40",
	Prefix + "pml_ucx_verbose=+2",
	Prefix + "opal_common_ofi_verbose=+1",
}

// Verbosity returns the variables that make Open MPI tell its choices. The last of levels names libfabric's provider.
func Verbosity(provider bool) []string {
	if provider {
		return slices.Clone(levels)
	}
	return slices.Clone(levels[:len(levels)-1])
}

// OutputTo returns the variable that sends Open MPI's own output to a descriptor.
func OutputTo(fd int) string { return outputVariable + "=+" + strconv.Itoa(fd) }

// WithoutCapture returns an environment less what Verbosity, OutputTo and UCXLogFrom put there.
func WithoutCapture(env environ.Env) environ.Env {
	return env.Without(func(name, value string) bool {
		switch name {
		case ucxConfig:
			return strings.HasPrefix(value, "/proc/") && strings.Contains(value, "/jobwire-")
		case "UCX_WARN_UNUSED_ENV_VARS":
			return name+"="+value == ucxNoWarning
		}
		return strings.HasPrefix(value, "+") && (name == outputVariable || slices.Contains(levels, name+"="+value))
	})
}

// Redirected reports whether the user has told Open MPI where its output goes. env is WithoutCapture.
func Redirected(env environ.Env) bool {
	return env.Get(outputVariable) != "" || env.Get("OPAL_OUTPUT_REDIRECT") != ""
}

// OwnVerbosity returns the name of a setting that rules out adding Verbosity, or "". The frameworks share their wording, so
// any verbosity of the user's does. So does one that the site has fixed, even at 0: Open MPI warns of attempts to change that.
func (p Params) OwnVerbosity() string {
	var names []string
	for name, s := range p {
		if raisesVerbosity(name, s.Value) || s.Source == record.FromOverride && strings.HasSuffix(name, "_verbose") {
			names = append(names, name)
		}
	}
	if names == nil {
		return ""
	}
	return slices.Min(names)
}

// OwnComponents returns the name of a setting by which Open MPI may load components of any kind, or "".
func (p Params) OwnComponents() string {
	for _, name := range []string{"mca_base_component_path", "mca_component_path"} {
		if p[name].Value != "" {
			return name
		}
	}
	return ""
}

// raisesVerbosity reports whether a parameter makes Open MPI say more.
func raisesVerbosity(name, value string) bool {
	return strings.HasSuffix(name, "_verbose") && !slices.Contains([]string{"", "0", "-1", "none", "false"}, value)
}
