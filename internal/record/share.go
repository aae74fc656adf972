package record

import "reflect"

// Share lets a rank use the memory of what it has in common with another, which is most of a large record. Neither may then be
// changed in place.
func (r *Rank) Share(other *Rank) {
	share(&r.Host, &other.Host)
	share(&r.ThreadLevel, &other.ThreadLevel)
	share(&r.PML, &other.PML)
	share(&r.BTLAvailable, &other.BTLAvailable)
	share(&r.Lanes, &other.Lanes)
	share(&r.OSC, &other.OSC)
	share(&r.Inferred, &other.Inferred)
}

func share[T any](value, other *T) {
	if reflect.DeepEqual(value, other) {
		*value = *other
	}
}
