package vars

import "slices"

// A deque is a slice with room at its front too. Inserting and removing move the
// shorter side, so that an array can be filled or emptied from either end.
type deque[T any] struct {
	buf   []T
	start int
}

func (d *deque[T]) items() []T { return d.buf[d.start:] }

func (d *deque[T]) clone() deque[T] { return deque[T]{buf: slices.Clone(d.items())} }

func (d *deque[T]) insert(position int, item T) {
	count := len(d.items())
	if position >= count/2 {
		if len(d.buf) == cap(d.buf) && d.start > count {
			d.buf, d.start = d.items(), 0 // what a queue has used up is not copied again
		}
		d.buf = slices.Insert(d.buf, d.start+position, item)
		return
	}
	if d.start == 0 {
		d.buf, d.start = append(make([]T, count, 2*count), d.buf...), count
	}
	d.start--
	items := d.items()
	copy(items, items[1:position+1])
	items[position] = item
}

func (d *deque[T]) remove(position int) {
	items := d.items()
	if position >= len(items)/2 {
		d.buf = slices.Delete(d.buf, d.start+position, d.start+position+1)
		return
	}
	copy(items[1:], items[:position])
	clear(items[:1])
	d.start++
}
