package jsonval

import "slices"

// An Object maps keys to values, in the order in which the keys were added.
type Object struct {
	shape  *Shape // its first values.Len() keys are this object's
	values Array
}

// A Shape is a list of distinct keys that objects share. It only ever grows, and
// each object uses as much of it as it has values.
type Shape struct {
	keys   []string
	index  map[string]int // built when first needed
	frozen bool           // other goroutines may see it
}

// scanLength is the most keys that are searched one by one.
const scanLength = 32

var noKeys = NewShape()

// NewShape returns a shape, safe for concurrent use, of keys that are distinct.
func NewShape(keys ...string) *Shape {
	s := &Shape{keys: keys, frozen: true}
	if len(keys) > scanLength {
		s.buildIndex()
	}
	return s
}

// Object returns an object that owns values, one for each of the shape's keys.
func (s *Shape) Object(values ...Value) *Object {
	return &Object{shape: s, values: Array{items: values}}
}

func (s *Shape) buildIndex() {
	s.index = make(map[string]int, cap(s.keys))
	for i, key := range s.keys {
		s.index[key] = i
	}
}

// find returns key's place among the first n keys, or -1.
func (s *Shape) find(key string, n int) int {
	if n <= scanLength {
		return slices.Index(s.keys[:n], key)
	}
	if s.index == nil {
		s.buildIndex()
	}
	if i, ok := s.index[key]; ok && i < n {
		return i
	}
	return -1
}

// extend returns a shape that starts with the first n keys and then key.
func (s *Shape) extend(key string, n int) *Shape {
	if n < len(s.keys) && s.keys[n] == key {
		return s
	}
	if s.frozen || n < len(s.keys) {
		s = &Shape{keys: append(make([]string, 0, n+4), s.keys[:n]...)}
	}
	s.keys = append(s.keys, key)
	if s.index != nil {
		s.index[key] = n
	}
	return s
}

// NewObject returns an empty object, to be filled with Set, with room for n keys.
func NewObject(n int) *Object { return noKeys.Object(make([]Value, 0, n)...) }

// Len returns the number of keys.
func (o *Object) Len() int { return o.values.Len() }

// Keys returns the keys, for reading only.
func (o *Object) Keys() []string { return o.shape.keys[:o.Len():o.Len()] }

// SortedKeys returns the keys in the order of their code points.
func (o *Object) SortedKeys() []string {
	keys := slices.Clone(o.Keys())
	slices.Sort(keys)
	return keys
}

// Values returns the values in the order of Keys, as [Array.Items] would.
func (o *Object) Values() []Value { return o.values.Items() }

// Lookup returns key's value, and whether it has one.
func (o *Object) Lookup(key string) (Value, bool) {
	if i := o.shape.find(key, o.Len()); i >= 0 {
		return o.values.At(i), true
	}
	return nil, false
}

// Get returns key's value, or null.
func (o *Object) Get(key string) Value {
	v, _ := o.Lookup(key)
	return v
}

// Set changes o itself, so it is only for an object that is still being built.
func (o *Object) Set(key string, v Value) {
	if i := o.shape.find(key, o.Len()); i >= 0 {
		o.values.items[i] = v
		return
	}
	o.shape = o.shape.extend(key, o.Len())
	o.values.items = append(o.values.items, v)
}

// With returns o with key set to v.
func (o *Object) With(key string, v Value) *Object {
	next := &Object{shape: o.shape}
	i := o.shape.find(key, o.Len())
	if i < 0 {
		i, next.shape = o.Len(), o.shape.extend(key, o.Len())
	}
	o.values.replace(&next.values, i, v)
	return next
}

// Merge returns o with each of other's keys set to other's value.
func (o *Object) Merge(other *Object) *Object {
	values := other.Values()
	for i, key := range other.Keys() {
		o = o.With(key, values[i])
	}
	return o
}

// Without returns o less the keys that drop reports.
func (o *Object) Without(drop func(key string) bool) *Object {
	keys, values := make([]string, 0, o.Len()), make([]Value, 0, o.Len())
	for i, key := range o.Keys() {
		if !drop(key) {
			keys, values = append(keys, key), append(values, o.values.At(i))
		}
	}
	return (&Shape{keys: keys}).Object(values...)
}
