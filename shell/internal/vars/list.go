package vars

import "slices"

// A list is an indexed array. It keeps no indices until it has a gap.
type list struct {
	values  []string
	indices []int64 // ascending; nil while they are 0, 1, 2…
}

func (l *list) clone() *list { return &list{slices.Clone(l.values), slices.Clone(l.indices)} }

func (l *list) index(position int) int64 {
	if l.indices == nil {
		return int64(position)
	}
	return l.indices[position]
}

// end returns the index after the highest one.
func (l *list) end() int64 {
	if len(l.values) == 0 {
		return 0
	}
	return l.index(len(l.values)-1) + 1
}

// find returns the position of the first element at or after an index.
func (l *list) find(index int64) (position int, found bool) {
	if l.indices == nil {
		return int(min(index, int64(len(l.values)))), index < int64(len(l.values))
	}
	return slices.BinarySearch(l.indices, index)
}

func (l *list) set(index int64, value string) {
	position, found := l.find(index)
	if found {
		l.values[position] = value
		return
	}
	if l.indices != nil || index != int64(position) {
		l.spellIndices()
		l.indices = slices.Insert(l.indices, position, index)
	}
	l.values = slices.Insert(l.values, position, value)
}

func (l *list) remove(index int64) {
	position, found := l.find(index)
	if !found {
		return
	}
	if l.indices != nil || position != len(l.values)-1 {
		l.spellIndices()
		l.indices = without(l.indices, position)
	}
	l.values = without(l.values, position)
}

// without moves the shorter side, so that both ends of a queue are cheap.
func without[T any](s []T, position int) []T {
	if position >= len(s)/2 {
		return slices.Delete(s, position, position+1)
	}
	copy(s[1:], s[:position])
	clear(s[:1])
	return s[1:]
}

func (l *list) spellIndices() {
	if l.indices != nil {
		return
	}
	l.indices = make([]int64, len(l.values), len(l.values)+1)
	for i := range l.indices {
		l.indices[i] = int64(i)
	}
}
