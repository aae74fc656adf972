package doctor

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"jobwire/internal/environ"
	libraries "jobwire/internal/library"
	"jobwire/internal/process"
	"jobwire/internal/record"
)

// MPICH is an installation of MPICH or of one of its descendants.
type MPICH struct {
	Library record.Library
	Device  string // such as "ch4:ucx ofi", with the default network module first; "" if unknown
}

// examineMPICH completes the facts, and reports whether the MPI on env's PATH is of that family.
func (f *Facts) examineMPICH(ctx context.Context, env environ.Env) bool {
	// An Open MPI may have been built without a launcher.
	dirs := env.Dirs("PATH")
	if i := slices.IndexFunc(dirs, func(dir string) bool { return environ.Which("ompi_info", []string{dir}) != "" }); i >= 0 {
		dirs = dirs[:i+1]
	}
	library, found := process.PathMPI(env.With("PATH=" + strings.Join(dirs, ":")))
	if !found || library.Name == record.OpenMPI {
		return false
	}
	f.MPICH = &MPICH{Library: library}
	bin := filepath.Join(*library.Prefix, "bin")
	if tool := environ.Which("mpichversion", []string{bin}); tool != "" {
		text, _ := output(ctx, env, tool) // the device is then unknown
		_, device, _ := strings.Cut(text, " Device:")
		device, _, _ = strings.Cut(device, "\n")
		f.MPICH.Device = strings.TrimSpace(device)
	}
	f.examineBelow(ctx, env, bin, true)
	return true
}

// predictMPICH leaves PML, BTL and OSC null. The thread level changes nothing that is known here.
func predictMPICH(f *Facts, level record.ThreadLevel) Prediction {
	library := f.MPICH.Library
	s := surveyAt(f, level)
	s.setup.Library, s.setup.Version = libraries.Named(library.Name).Advice, record.Or(library.Version, "")
	s.ucx = s.probeUCX()
	s.pml = s.selectNetmod()
	p := s.prediction(library, s.netmodSummary(), s.findings(s.nodeObstacles(), s.fallback()))
	if p.Path != record.PathTCP { // an adapter may yet refuse the library
		p.Confidence = record.Likely
	}
	return p
}

func (s *selection) netmodSummary() string {
	switch path := s.pml.path(); {
	case path == record.PathRDMA:
		return "RDMA: jobs should use " + s.pml.String() + " between nodes."
	case path == fails:
		return "Ranks on different nodes will not reach each other over " + s.pml.String() + "."
	case path == record.PathTCP && s.blind():
		return "TCP: jobs will use " + s.pml.String() + ", whatever ports the node has."
	case path == record.PathTCP || s.blind():
		return s.summary()
	}
	return "Cannot tell: only a run can show what " + s.pml.String() + " will use. Try `jobwire run`."
}
