package openmpi

import (
	"slices"
	"strings"
	"testing"
)

// The lines are those of UCX 1.13 and 1.22, with and without the variable.
func TestWithoutUCXConfig(t *testing.T) {
	const stamp, hint = "[1798277693.653362] [n1:11407:0] parser.c:1908 UCX  WARN  ", " " + UCXHint + " to suppress this warning)"
	for line, want := range map[string]string{
		"unused env variable: UCX_CONFIG_DIR" + hint:                              "",
		"unused env variables: UCX_CONFIG_DIR,UCX_FOO" + hint:                     "unused env variable: UCX_FOO" + hint,
		"unused env variables: UCX_A,UCX_B,UCX_CONFIG_DIR" + hint:                 "unused env variables: UCX_A,UCX_B" + hint,
		"unused environment variable: UCX_CONFIG_DIR":                             "",
		"unused environment variables: UCX_CONFIG_DIR; UCX_FOO (maybe: UCX_TLS?)": "unused environment variable: UCX_FOO (maybe: UCX_TLS?)",
		"unused environment variable: UCX_CONFIG_DIRS":                            "unused environment variable: UCX_CONFIG_DIRS",
	} {
		if want != "" {
			want = stamp + want + "\n"
		}
		if got := string(WithoutUCXConfig([]byte(stamp + line + "\n"))); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestWarningStaysOnWhereTheUserMayBeOwedIt(t *testing.T) {
	for _, test := range []struct {
		env, script string
		off         bool
	}{
		{"", "app", true}, {"UCX_TLS=rc UCX_NET_DEVICES=a", "app", true},
		{"UCX_TSL=rc", "app", false}, {"UCX_IB_SL=1", "app", false}, {"UCX_WARN_UNUSED_ENV_VARS=y", "app", false},
		{"", "export UCX_TSL=rc", false},
	} {
		variables := UCXLogFrom("/proc/1/fd/8/jobwire-1", strings.Fields(test.env), strings.Contains(test.script, "UCX_"))
		if slices.Contains(variables, ucxNoWarning) != test.off || len(WithoutCapture(variables)) > 0 {
			t.Errorf("%+v gives %q", test, variables)
		}
	}
}
