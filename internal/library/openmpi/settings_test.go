package openmpi

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"jobwire/internal/environ"
	"jobwire/internal/record"
)

// inFiles makes files in a new working directory.
func inFiles(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for path, text := range files {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
			t.Fatal(err)
		}
	}
}

func show(settings []record.Setting) (lines []string) {
	for _, s := range settings {
		lines = append(lines, fmt.Sprintf("%s=%s %s:%d", s.Name, s.Value, record.Or(s.File, string(s.Source)), record.Or(s.Line, 0)))
	}
	return lines
}

func TestParseParams(t *testing.T) {
	text := "# a = 1\n// b = 2\n/* c = 3\nd = 4 */\n  e =  two words # kept \t\n\nf=\n--mca g '7' -x X=1 -mca h 8\ni = /a=b"
	want := []string{"e=two words # kept p:5", "f= p:7", "g=7 p:8", "h=8 p:8", "i=/a=b p:9"}
	for _, text := range []string{text, strings.ReplaceAll(text, "\n", "\r\n")} {
		if diff := cmp.Diff(want, show(parseParams(text, "p"))); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}

func TestResolve(t *testing.T) {
	inFiles(t, map[string]string{
		"etc/openmpi-mca-params.conf":          "pml = ^ucx\nbtl = site\nosc = site\nosc = later\n",
		"etc/openmpi-mca-params-override.conf": "mtl = fixed\n",
		"home/.openmpi/mca-params.conf":        "btl = user\n",
		"tune":                                 "-mca btl tuned\n",
	})
	const override, osc, pml = "mtl=fixed etc/openmpi-mca-params-override.conf:1", "osc=later etc/openmpi-mca-params.conf:4",
		"pml=^ucx etc/openmpi-mca-params.conf:1"
	const user = "btl=user home/.openmpi/mca-params.conf:1"
	for name, test := range map[string]struct{ env, want []string }{
		"files":                  {nil, []string{user, override, osc, pml}},
		"environment":            {[]string{"OMPI_MCA_btl=user", "OMPI_MCA_mtl=mine"}, []string{"btl=user environment:0", override, osc, pml}},
		"copied by 5.0's mpirun": {[]string{"OMPI_MCA_btl=user", "OPAL_USER_PARAMS_GIVEN=1"}, []string{user, override, osc, pml}},
		"--tune":                 {[]string{"OMPI_MCA_mca_base_envar_file_prefix=tune"}, []string{"btl=tuned tune:1", "mca_base_envar_file_prefix=tune environment:0", override, osc, pml}},
		"no files": {
			slices.Concat([]string{
				"OMPI_MCA_mca_base_param_files=none", "UCX_IB_PKEY=1", OutputTo(9),
			}, Verbosity(true)),
			[]string{"mca_base_param_files=none environment:0"},
		},
	} {
		got := show(slices.Collect(maps.Values(Resolve(append(test.env, "HOME=home"), "etc"))))
		slices.Sort(got)
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestOwnVerbosity(t *testing.T) {
	inFiles(t, map[string]string{"fixed/openmpi-mca-params-override.conf": "btl_base_verbose = 0\n"})
	for _, test := range []struct {
		env              environ.Env
		sysconfdir, want string
	}{
		{Verbosity(true), "", ""},
		{environ.Env{"OMPI_MCA_btl_base_verbose=0"}, "", ""},
		{environ.Env{"OMPI_MCA_btl_base_verbose=10"}, "", "btl_base_verbose"},
		{environ.Env{"OMPI_MCA_mca_base_verbose=stdout", "OMPI_MCA_coll_base_verbose=max"}, "", "coll_base_verbose"},
		{nil, "fixed", "btl_base_verbose"},
	} {
		if got := Resolve(test.env, test.sysconfdir).OwnVerbosity(); got != test.want {
			t.Errorf("%q gives %q, want %q", test.env, got, test.want)
		}
	}
}
