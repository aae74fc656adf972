package public

import (
	"reflect"
	"slices"
	"strings"
	"time"
)

// walker takes the text out of a value. It copies only what it changes, since the ranks of a large job fill much of the memory.
type walker struct {
	*job
	fields map[reflect.Type][]rule
}

func withoutText[T any](j *job, value T) T {
	w := walker{j, map[reflect.Type][]rule{}}
	result, _ := w.walk(reflect.ValueOf(value), nil)
	value, _ = reflect.TypeAssert[T](result)
	return value
}

// walk returns the public part of v, and whether that differs from v. allow is the rule of the field that holds v, or nil.
func (w walker) walk(v reflect.Value, allow rule) (public reflect.Value, changed bool) {
	switch kind := v.Kind(); {
	case kind >= reflect.Bool && kind <= reflect.Float64, v.Type() == reflect.TypeFor[time.Time](), v.IsZero():
		return v, false
	case isPrivate(v.Type(), allow):
	case kind == reflect.String:
		return w.text(v, allow)
	case kind == reflect.Pointer:
		return w.pointer(v, allow)
	case kind == reflect.Slice:
		return w.slice(v, allow)
	case kind == reflect.Struct:
		return w.structure(v)
	}
	return reflect.Zero(v.Type()), true
}

func isPrivate(t reflect.Type, allow rule) bool {
	if t.Kind() == reflect.Slice {
		return t.Elem().Kind() == reflect.Uint8 || isPrivate(t.Elem(), allow) || slices.Contains(quotations, t.Elem())
	}
	return allow == nil && t == reflect.TypeFor[string]()
}

func (w walker) text(v reflect.Value, allow rule) (reflect.Value, bool) {
	if allow == nil { // it has a type of its own
		allow = word
	}
	if text := allow(w.job, v.String()); text != v.String() {
		return reflect.ValueOf(text).Convert(v.Type()), true
	}
	return v, false
}

func (w walker) pointer(v reflect.Value, allow rule) (reflect.Value, bool) {
	target, changed := w.walk(v.Elem(), allow)
	if !changed {
		return v, false
	} else if target.IsZero() {
		return reflect.Zero(v.Type()), true
	}
	copied := reflect.New(target.Type())
	copied.Elem().Set(target)
	return copied, true
}

func (w walker) slice(v reflect.Value, allow rule) (public reflect.Value, copied bool) {
	public = v
	for i := range v.Len() {
		item, changed := w.walk(v.Index(i), allow)
		if changed && !copied {
			public, copied = reflect.MakeSlice(v.Type(), v.Len(), v.Len()), true
			reflect.Copy(public, v)
		}
		if changed {
			public.Index(i).Set(item)
		}
	}
	return public, copied
}

func (w walker) structure(v reflect.Value) (public reflect.Value, copied bool) {
	t := v.Type()
	if w.fields[t] == nil {
		for field := range t.Fields() {
			w.fields[t] = append(w.fields[t], rules[t.Name()+"."+field.Name])
		}
	}
	public = v
	for i, allow := range w.fields[t] {
		if !v.Field(i).CanInterface() { // what it hides, it may still write as JSON
			return reflect.Zero(t), true
		}
		field, changed := w.walk(v.Field(i), allow)
		if changed && !copied {
			public, copied = reflect.New(t).Elem(), true
			public.Set(v)
		}
		if changed {
			public.Field(i).Set(field)
		}
	}
	return public, copied
}

// madeOf returns text if it has only some characters and is no longer than limit, and otherwise "".
func madeOf(text, characters string, limit int) string {
	if len(text) > limit || strings.Trim(text, characters) != "" {
		return ""
	}
	return text
}
