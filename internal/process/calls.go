package process

import (
	"slices"

	"jobwire/internal/object"
)

// calls tells whether an object has ever called some functions, by whether the loader has bound them yet.
type calls struct {
	slots map[string]object.Slot
	// A loader that binds everything at once leaves no trace. Any of these others that is unbound shows that it did not.
	others []object.Slot
}

type answer int

const (
	unknown answer = iota
	no
	yes
)

func newCalls(o object.File, functions []string) calls {
	const maxOthers = 64
	c := calls{slots: map[string]object.Slot{}}
	for name, s := range o.Slots() {
		if i := slices.IndexFunc(functions, func(f string) bool { return f == string(name) }); i >= 0 {
			c.slots[functions[i]] = s
		} else if len(c.others) < maxOthers {
			c.others = append(c.others, s)
		}
	}
	return c
}

// called tells whether the object has called a function. The zero value knows of no call.
func (l loadedImage) called(mem memory, function string) answer {
	if l.image == nil {
		return unknown
	}
	isUnbound := func(s object.Slot) bool { return mem.pointer(l.bias+s.Address) == l.bias+s.Unbound }
	switch s, found := l.calls.slots[function]; {
	case !found:
	case isUnbound(s):
		return no
	case mem.pointer(l.bias+s.Address) != 0 && slices.ContainsFunc(l.calls.others, isUnbound):
		return yes
	}
	return unknown
}
