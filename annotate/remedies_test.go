package annotate

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library"
	"jobwire/internal/library/profile"
	"jobwire/internal/record"
)

// ownWords are the variables, options and tools of some libraries or fabrics, which nobody else may be told.
var ownWords = []struct {
	words  *regexp.Regexp
	owners []string
}{
	{regexp.MustCompile(`OMPI_|ompi_info|--mca|-x [A-Z]|\b(pml|btl|mtl)_`), []string{record.OpenMPI}},
	{regexp.MustCompile(`I_MPI_|vars\.sh`), []string{record.IntelMPI, "mpich-family"}},
	{regexp.MustCompile(`MV2_|MVP_|mpiname`), []string{record.MVAPICH}},
	{regexp.MustCompile(`MPIR_CVAR_|mpichversion`), []string{record.MPICH, record.MVAPICH, "mpich-family"}},
	{regexp.MustCompile(`MPICH_(GPU|SMP|VERSION|OFI_(NIC|CXI|VERBOSE))|craype|cray_shasta`), []string{record.CrayMPICH}},
	{regexp.MustCompile(`-genv`), []string{record.MPICH, record.MVAPICH, record.IntelMPI, record.CrayMPICH, "mpich-family"}},
	{regexp.MustCompile(`NCCL_`), []string{record.NCCL}},
	{regexp.MustCompile(`GLOO_`), []string{"gloo"}},

	{regexp.MustCompile(`FI_CXI_|cxi_stat|/dev/cxi|PROVIDER=cxi|_vni|VNI|Slingshot`), []string{"cxi"}},
	{regexp.MustCompile(`FI_EFA_|PROVIDER=efa|security group|\bEFA\b`), []string{"efa"}},
	{regexp.MustCompile(`PROVIDER=psm2|mtl=psm2`), []string{"hfi1"}},
	{regexp.MustCompile(`PROVIDER=mlx\b`), []string{"mlx5_core"}},
	{regexp.MustCompile(`DGID_CHECK`), []string{"rxe"}},
	{regexp.MustCompile(`ibv_devinfo|/dev/infiniband|/sys/class/infiniband|NCCL_IB_(GID|TIMEOUT)`), drivers[:len(drivers)-1]},
}

var drivers = []string{"mlx5_core", "bnxt_re", "rxe", "hfi1", "efa", "cxi"}

func checkRemedy(t *testing.T, what, remedy string, owners ...string) {
	t.Helper()
	for _, own := range ownWords {
		if word := own.words.FindString(remedy); word != "" && !slices.ContainsFunc(owners, func(o string) bool { return slices.Contains(own.owners, o) }) {
			t.Errorf("%s for %v holds %q:\n%s", what, owners, word, remedy)
		}
	}
	if word := regexp.MustCompile(`JOBID|PROGRAM|\{(subject|detail|nodes)`).FindString(remedy); word != "" {
		t.Errorf("%s leaves %s to be filled in", what, word)
	}
}

// Each message that a look-up can give is tried for each library, on each fabric, with settings that it may want to take back.
func TestNoRemedyHoldsTheWordsOfAnotherLibraryOrFabric(t *testing.T) {
	reasons := []evidence.Reason{""}
	source, _ := os.ReadFile("../internal/evidence/reasons.go")
	for _, match := range regexp.MustCompile(`Reason = "(.*?)"`).FindAllSubmatch(source, -1) {
		reasons = append(reasons, evidence.Reason(match[1]))
	}
	below, carriers := []*advice.Guide{nil}, []*profile.Profile{library.Named("")}
	for _, p := range library.Profiles {
		for _, m := range record.Or(p.Advice, advice.Guide{}).Wording {
			if reasons = append(reasons, m.Reason); advice.Lookup(string(m.ID)) == nil {
				t.Errorf("%s words %s, which is no finding", p.Name, m.ID)
			}
		}
		if p.Carries() {
			carriers = append(carriers, p)
		} else if p.Role == profile.Transport {
			below = append(below, p.Advice)
		}
	}
	reasons = slices.Compact(slices.Sorted(slices.Values(reasons)))
	var settings []record.Setting
	for _, name := range []string{"UCX_TLS", "UCX_NET_DEVICES", "FI_PROVIDER", "pml", "btl"} {
		settings = append(settings, record.Setting{Name: name, Value: "tcp", Source: record.FromEnvironment})
	}
	told := map[string]bool{}
	for _, p := range carriers {
		for _, guide := range below {
			s := advice.Setup{Library: p.Advice, Below: slices.DeleteFunc([]*advice.Guide{guide}, func(g *advice.Guide) bool { return g == nil }), Settings: settings}
			for _, m := range messages(s, reasons) {
				for _, name := range drivers {
					s.Drivers, s.Families = []*fabric.Driver{fabric.Named(name)}, fabric.Named(name).Family()
					remedy := m.Tell(s, advice.Terms{}, record.Warning, false).Lines.String()
					if key := fmt.Sprint(p.Name, name, remedy); !told[key] {
						told[key] = true
						checkRemedy(t, string(m.ID), remedy, p.Name, name)
					}
				}
			}
		}
	}
	if len(told) < 1000 {
		t.Errorf("only %d remedies were tried", len(told))
	}
}

func messages(s advice.Setup, reasons []evidence.Reason) []advice.Message {
	all := []advice.Message{advice.NoEvidence, advice.Restricted, advice.Fallback.Fix(advice.ToTCP), advice.SlowerPort([]string{"a:1"})}
	for _, id := range advice.IDs() {
		general := s.Message(advice.ID(id), "")
		for _, reason := range reasons {
			if m := s.Message(advice.ID(id), reason); m.Summary() != "" && (reason == "" || fmt.Sprint(m) != fmt.Sprint(general)) {
				all = append(all, m)
			}
		}
	}
	return all
}

// Every line of every catalogue, alone, is advised in the words of the libraries that it shows.
func TestEachLineIsAdvisedForItsOwnLibrary(t *testing.T) {
	paths, _ := filepath.Glob("../internal/library/*/testdata/*.txt")
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, example := range regexp.MustCompile(`(?m)^= .*\n`).Split(string(text), -1) {
			r, owners := Record(output(example)), slices.Clone(drivers)
			if strings.Contains(path, "/mpich/") {
				owners = append(owners, "mpich-family")
			}
			for _, l := range r.Launches {
				for _, used := range l.Libraries {
					owners = append(owners, used.Name)
				}
			}
			for _, f := range r.Findings {
				if checkRemedy(t, example+f.ID, record.Or(f.Remedy, ""), owners...); f.Summary == "" || strings.Contains(f.Summary, "{") {
					t.Errorf("%s\n%s is told as %q", example, f.ID, f.Summary)
				}
			}
		}
	}
}
