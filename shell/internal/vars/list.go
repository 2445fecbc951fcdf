package vars

import "slices"

// A list is an indexed array. It keeps no indices until it has a gap.
type list struct {
	values  deque[string]
	indices deque[int64] // ascending
	sparse  bool         // if not, the indices are 0, 1, 2… and are not kept
}

func (l *list) clone() *list { return &list{l.values.clone(), l.indices.clone(), l.sparse} }

func (l *list) len() int { return len(l.values.items()) }

func (l *list) index(position int) int64 {
	if !l.sparse {
		return int64(position)
	}
	return l.indices.items()[position]
}

// end returns the index after the highest one.
func (l *list) end() int64 {
	if l.len() == 0 {
		return 0
	}
	return l.index(l.len()-1) + 1
}

// find returns the position of the first element at or after an index.
func (l *list) find(index int64) (position int, found bool) {
	if !l.sparse {
		return int(min(index, int64(l.len()))), index < int64(l.len())
	}
	return slices.BinarySearch(l.indices.items(), index)
}

func (l *list) set(index int64, value string) {
	position, found := l.find(index)
	if found {
		l.values.items()[position] = value
		return
	}
	if l.sparse || index != int64(position) {
		l.spellIndices()
		l.indices.insert(position, index)
	}
	l.values.insert(position, value)
}

func (l *list) remove(index int64) {
	position, found := l.find(index)
	if !found {
		return
	}
	if l.sparse || position != l.len()-1 {
		l.spellIndices()
		l.indices.remove(position)
	}
	l.values.remove(position)
}

func (l *list) spellIndices() {
	if l.sparse {
		return
	}
	l.sparse, l.indices.buf = true, make([]int64, l.len(), l.len()+1)
	for i := range l.indices.buf {
		l.indices.buf[i] = int64(i)
	}
}
