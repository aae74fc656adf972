package annotate

import "jobwire/internal/record"

// classes is a set of the ways in which bytes leave a node.
type classes uint8

const (
	rdma classes = 1 << iota
	tcp          // over Ethernet or IPoIB
	both = rdma | tcp
)

func classesOf(p record.Path) classes {
	switch p {
	case record.PathRDMA:
		return rdma
	case record.PathTCP:
		return tcp
	case record.PathMixed:
		return both
	default:
		return 0
	}
}

func (c classes) path() record.Path {
	return [...]record.Path{record.PathUnknown, record.PathRDMA, record.PathTCP, record.PathMixed}[c]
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
