package annotate

import "jobwire/internal/record"

// classes is a set of the ways in which bytes leave a node.
type classes uint8

const (
	rdma   classes = 1 << iota
	tcp            // over Ethernet or IPoIB
	nvlink         // No counter shows it.
	both   = rdma | tcp
)

func classesOf(p record.Path) classes {
	switch p {
	case record.PathRDMA:
		return rdma
	case record.PathTCP:
		return tcp
	case record.PathNVLink:
		return nvlink
	case record.PathMixed:
		return both
	default:
		return 0
	}
}

// path names a set. NVLink beside RDMA is RDMA, which sets the pace.
func (c classes) path() record.Path {
	switch c {
	case nvlink:
		return record.PathNVLink
	case nvlink | tcp:
		return record.PathMixed
	}
	return [...]record.Path{record.PathUnknown, record.PathRDMA, record.PathTCP, record.PathMixed}[c&both]
}

// has reports whether the set holds any of some classes.
func (c classes) has(some classes) bool { return c&some != 0 }

// where returns the classes that pass a test.
func where(test func(classes) bool) (set classes) {
	for _, class := range []classes{rdma, tcp} {
		if test(class) {
			set |= class
		}
	}
	return set
}
