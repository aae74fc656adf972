package record

import "slices"

// Share lets a rank use the memory of what it has in common with another, which is most of a large record. Neither may then be
// changed in place.
func (r *Rank) Share(other *Rank) {
	sharePointer(&r.Host, other.Host)
	sharePointer(&r.ThreadLevel, other.ThreadLevel)
	sharePointer(&r.PML, other.PML)
	sharePointer(&r.Threads, other.Threads)
	equal := func(a, b string) bool { return a == b }
	shareList(&r.BTLAvailable, other.BTLAvailable, equal)
	shareList(&r.Inferred, other.Inferred, equal)
	shareList(&r.Lanes, other.Lanes, func(a, b Lane) bool {
		sharePointer(&a.Device, b.Device)
		sharePointer(&a.Scope, b.Scope)
		return a == b
	})
	shareList(&r.OSC, other.OSC, func(a, b OSC) bool {
		sharePointer(&a.Windows, b.Windows)
		return a.Name == b.Name && a.Path == b.Path && a.Windows == b.Windows && (a.Via == nil) == (b.Via == nil) &&
			slices.Equal(a.Via, b.Via)
	})
}

func sharePointer[T comparable](value **T, other *T) {
	if *value != nil && other != nil && **value == *other {
		*value = other
	}
}

func shareList[T any](list *[]T, other []T, equal func(a, b T) bool) {
	if *list != nil && other != nil && slices.EqualFunc(*list, other, equal) {
		*list = other
	}
}
