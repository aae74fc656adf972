// Package library lists the libraries that jobwire knows, and turns what they print into facts about ranks. Each library is a
// folder here, with a profile.
package library

import (
	"slices"
	"sync"

	"jobwire/internal/evidence"
	"jobwire/internal/library/gloo"
	"jobwire/internal/library/horovod"
	"jobwire/internal/library/mpich"
	"jobwire/internal/library/nccl"
	"jobwire/internal/library/nvshmem"
	"jobwire/internal/library/ofi"
	"jobwire/internal/library/openmpi"
	"jobwire/internal/library/profile"
	"jobwire/internal/library/program"
	"jobwire/internal/library/pytorch"
	"jobwire/internal/library/scan"
	"jobwire/internal/library/slurm"
	"jobwire/internal/library/ucx"
	"jobwire/internal/library/verbs"
	"jobwire/internal/record"
)

// Profiles is every library. Where two fit one line or one shared object, the earlier wins, so MPICH follows its descendants.
var Profiles = []*profile.Profile{
	&openmpi.Profile, &openmpi.PMIx,
	&nccl.Profile, &gloo.Profile, &pytorch.Profile, &nvshmem.Profile, &horovod.Profile,
	&mpich.Intel, &mpich.MVAPICH, &mpich.Cray, &mpich.MPICH, &mpich.Family,
	&ucx.Profile,
	&ofi.Profile, &ofi.PSM, &ofi.PSM2, &ofi.PSM3,
	&verbs.Profile,
	&slurm.Profile,
	&program.Profile,
}

// Named returns a library's profile. One that this release does not know has only its name.
func Named(name string) *profile.Profile {
	if i := Order(name); i < len(Profiles) {
		return Profiles[i]
	} else if name == "" {
		return none
	}
	return &profile.Profile{Name: name, Title: name}
}

var none = new(profile.Profile)

// Order returns a library's place in Profiles, where an unknown one comes last.
func Order(name string) int {
	if i := slices.IndexFunc(Profiles, func(p *profile.Profile) bool { return p.Name == name }); i >= 0 {
		return i
	}
	return len(Profiles)
}

var catalogue = sync.OnceValue(func() *scan.Catalogue {
	c := new(scan.Catalogue)
	for _, p := range Profiles {
		c.Libraries = append(c.Libraries, &scan.Library{Name: p.Name, Lines: p.Lines})
	}
	return c
})

// Signed reports whether a line starts a message: it has a tag, a time stamp or a process's prefix in front.
func Signed(line []byte) bool { return scan.Signed(line) }

// Verbose reports whether a line is there only because capture raised a library's verbosity.
func Verbose(line []byte) bool { return openmpi.Verbose(line) }

// Given adds to a rank's facts what its settings leave no doubt about.
func Given(f evidence.Facts, settings []record.Setting) evidence.Facts { return ofi.Given(f, settings) }
