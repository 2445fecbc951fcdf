// Package vars stores a shell's variables: scalars, arrays and their scopes.
// Subshells share them with their parent until one side writes.
package vars

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/shell/internal/failure"
)

// Attr is a set of a variable's attributes.
type Attr uint16

// The attributes that declare shows, in its order, then the hidden ones.
const (
	Indexed Attr = 1 << iota
	Associative
	Integer
	Nameref
	ReadOnly
	Trace
	Exported
	Lower
	Upper

	Assigned  // it has been given a value, and not only declared
	Dynamic   // the shell computes its value
	Watched   // the shell acts when it is assigned
	Temporary // it comes from an assignment in front of a command
	OfCall    // it is Temporary for a function, whose local of that name takes its place
	Lasting   // it is Temporary, but export or readonly has made it outlive its scope

	Array = Indexed | Associative
)

// Letters holds declare's flag for each attribute, lowest bit first.
const Letters = "aAinrtxlu"

// String returns declare's flags for the attributes.
func (a Attr) String() string {
	var flags []byte
	for i := range len(Letters) {
		if a&(1<<i) != 0 {
			flags = append(flags, Letters[i])
		}
	}
	return string(flags)
}

// A Key is an evaluated subscript: Text for an associative array, else Index,
// which is never negative. The zero Key stands for no subscript.
type Key struct {
	Present bool
	Index   int64
	Text    string
}

// Index returns the key of an indexed array's element.
func Index(i int64) Key { return Key{Present: true, Index: i} }

// Text returns the key of an associative array's element.
func Text(s string) Key { return Key{Present: true, Text: s} }

func (k Key) text() string {
	if k.Present {
		return k.Text
	}
	return "0"
}

// A Var is a variable. A nil one is unset, and can be read.
type Var struct {
	Attrs Attr

	isNumber bool // number stands in for value, so that a counter is not spelt out and parsed at each step
	number   int64

	value   string
	growing *strings.Builder // holds value after an append, so that the next is cheap
	list    *list
	table   *table
	marks   map[Key]failure.Set

	scope  int
	hidden *Var // the variable of the same name in an outer scope
	owner  *Owner
}

// Scalar returns a variable that is in no store.
func Scalar(value string, attrs Attr) *Var { return &Var{Attrs: attrs | Assigned, value: value} }

// List returns an indexed array that is in no store.
func List(values []string, attrs Attr) *Var {
	return &Var{Attrs: attrs | Indexed | Assigned, list: &list{values: deque[string]{buf: values}}}
}

// Table returns an associative array that is in no store.
func Table(entries map[string]string, attrs Attr) *Var {
	v := &Var{Attrs: attrs | Associative | Assigned, table: new(table)}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		v.table.set(key, entries[key])
	}
	return v
}

// Is reports whether v has any of the attributes.
func (v *Var) Is(attrs Attr) bool { return v != nil && v.Attrs&attrs != 0 }

// Scope returns the depth of the scope that holds v; the global one is 0.
func (v *Var) Scope() int { return v.scope }

// Value returns a scalar's value or an array's element 0.
func (v *Var) Value() string {
	value, _ := v.Get(Key{})
	return value
}

// Get returns an element. A scalar is its own element 0.
func (v *Var) Get(key Key) (value string, set bool) {
	switch {
	case v == nil:
	case v.list != nil:
		if position, found := v.list.find(key.Index); found {
			return v.list.values.items()[position], true
		}
	case v.table != nil:
		return v.table.get(key.text())
	case key.Index == 0:
		return v.scalar(), v.Attrs&Assigned != 0
	}
	return "", false
}

func (v *Var) scalar() string {
	if v.isNumber {
		return strconv.FormatInt(v.number, 10)
	}
	return v.value
}

// IsPlain reports whether v is a scalar with a value, whose use or assignment does nothing more.
func (v *Var) IsPlain() bool {
	return v != nil && v.Attrs&^(Exported|Integer) == Assigned && v.marks == nil
}

// IsNumber reports whether v is plain, and still what SetNumber has set.
func (v *Var) IsNumber() bool { return v.IsPlain() && v.isNumber }

// Number returns that.
func (v *Var) Number() int64 { return v.number }

// SetNumber is Set for a plain variable.
func (v *Var) SetNumber(n int64) { v.value, v.growing, v.isNumber, v.number = "", nil, true, n }

// Set assigns an element. A subscript turns a scalar into an indexed array.
func (v *Var) Set(key Key, value string) {
	if key.Present && v.Attrs&Array == 0 {
		v.MakeArray(Indexed)
	}
	v.Attrs |= Assigned
	v.unmark(key)
	switch {
	case v.list != nil:
		v.list.set(key.Index, value)
	case v.table != nil:
		v.table.set(key.text(), value)
	default:
		v.value, v.growing, v.isNumber = value, nil, false
	}
}

// Append adds text to an element.
func (v *Var) Append(key Key, text string) {
	if key.Present || v.Is(Array) {
		old, _ := v.Get(key)
		failures := v.Failures(key)
		v.Set(key, old+text)
		v.Mark(key, failures)
		return
	}
	if v.growing == nil {
		v.growing = new(strings.Builder)
		v.growing.WriteString(v.scalar())
		v.isNumber = false
	}
	v.growing.WriteString(text)
	v.value = v.growing.String()
	v.Attrs |= Assigned
}

// Remove unsets an array's element.
func (v *Var) Remove(key Key) {
	v.unmark(key)
	if v.list != nil {
		v.list.remove(key.Index)
	} else if v.table != nil {
		v.table.remove(key.text())
	}
}

// MakeArray turns a scalar into an Indexed or Associative array.
func (v *Var) MakeArray(kind Attr) {
	if v.Is(Array) {
		return
	}
	value, set := v.Get(Key{})
	failures := v.Failures(Key{})
	v.Attrs |= kind
	v.Clear()
	if set {
		v.Set(Key{}, value)
		v.Mark(Key{}, failures)
	}
}

// Clear drops the value or the elements, and keeps the attributes.
func (v *Var) Clear() {
	v.value, v.growing, v.list, v.table, v.marks = "", nil, nil, nil, nil
	v.isNumber = false
	if v.Is(Indexed) {
		v.list = new(list)
	} else if v.Is(Associative) {
		v.table = new(table)
	}
}

// CopyFrom gives v the attributes and a copy of the value of another variable.
func (v *Var) CopyFrom(from *Var) {
	v.Attrs, v.value, v.growing, v.list, v.table = from.Attrs, from.value, nil, nil, nil
	v.isNumber, v.number = from.isNumber, from.number
	v.marks = maps.Clone(from.marks)
	if from.list != nil {
		v.list = from.list.clone()
	} else if from.table != nil {
		v.table = from.table.clone()
	}
}

// Len returns the number of elements.
func (v *Var) Len() int {
	switch {
	case !v.Is(Assigned):
		return 0
	case v.list != nil:
		return v.list.len()
	case v.table != nil:
		return v.table.count
	}
	return 1
}

// End returns the index after the highest one.
func (v *Var) End() int64 {
	if v.Is(Indexed) {
		return v.list.end()
	}
	return int64(v.Len())
}

// Position returns how many elements come before an index.
func (v *Var) Position(index int64) int {
	if v.Is(Indexed) {
		position, _ := v.list.find(index)
		return position
	}
	return int(min(index, int64(v.Len())))
}

// Values returns the elements in order. The caller must not change or keep the slice.
func (v *Var) Values() []string {
	switch {
	case v.Len() == 0:
		return nil
	case v.list != nil:
		return v.list.values.items()
	case v.table == nil:
		return []string{v.scalar()}
	}
	values := make([]string, 0, v.Len())
	for _, value := range v.table.all() {
		values = append(values, value)
	}
	return values
}

// Keys returns the subscripts, in the order of Values.
func (v *Var) Keys() []string {
	keys := make([]string, 0, v.Len())
	switch {
	case v.Is(Associative):
		for key := range v.table.all() {
			keys = append(keys, key)
		}
	case v.Is(Indexed):
		for position := range v.list.len() {
			keys = append(keys, strconv.FormatInt(v.list.index(position), 10))
		}
	case v.Len() > 0:
		keys = append(keys, "0")
	}
	return keys
}
