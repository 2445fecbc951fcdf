package jsonval

import "errors"

// Most containers are well formed and lie whole in the buffer. They are read here in one go, at
// twice the speed. All others are left untouched for [Decoder.token], which has jq's messages.

// atHandDepth bounds how often a byte is read in vain, by attempts at the containers around it.
const atHandDepth = 12

var errNotAtHand = errors.New("the buffer ends")

// A layout is how an object was written, which the next one in its place is likely to repeat.
type layout struct {
	shape    *Shape
	joints   []string // the text before each value, and after the last
	patience int      // how many more objects may differ before it is learnt afresh
}

const (
	layoutPatience = 32
	widestLayout   = 256
)

// containerAtHand reads the array or object that starts at pos, or nothing.
func (d *Decoder) containerAtHand() (Value, bool) {
	if cap(d.buf) <= firstBufferSize || d.Events || d.has || len(d.open)+atHandDepth > maxDepth {
		return nil, false
	}
	if d.layouts == nil {
		d.layouts = new([127]layout)
	}
	before, values, keys := d.scanner, len(d.values), len(d.keys)
	d.err = errNotAtHand // so that fill leaves the buffer where it is
	v, ok := d.valueAtHand(0, uint(len(d.open)))
	d.err = before.err
	if !ok {
		d.scanner, d.values, d.keys = before, d.values[:values], d.keys[:keys]
	}
	return v, ok
}

// peek passes blanks, and returns the next byte, or 0 at the buffer's end.
func (s *scanner) peek() byte {
	for _, c := range s.buf[s.pos:] {
		if c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
		s.pos++
	}
	return 0
}

func (s *scanner) take(mark byte) bool {
	if s.peek() != mark {
		return false
	}
	s.pos++
	return true
}

// valueAtHand reads a value. Its place is a hash of the members that lead to it.
func (d *Decoder) valueAtHand(depth int, place uint) (Value, bool) {
	switch c := d.peek(); {
	case c == '"':
		d.pos++
		v, err := d.quoted()
		return v, err == nil
	case c == '{' && depth < atHandDepth:
		d.pos++
		return d.objectAtHand(depth+1, place)
	case c == '[' && depth < atHandDepth:
		d.pos++
		return d.arrayAtHand(depth+1, place)
	case c == 0 || endsWord[c]:
		return nil, false
	}
	v, err := d.word()
	return v, err == nil
}

func (d *Decoder) arrayAtHand(depth int, place uint) (Value, bool) {
	count := 0
	for ; !d.take(']'); count++ {
		if count > 0 && !d.take(',') {
			return nil, false
		}
		v, ok := d.valueAtHand(depth, place)
		if !ok {
			return nil, false
		}
		d.values = append(d.values, v)
	}
	return d.build(&container{count: count}), true
}

func (d *Decoder) objectAtHand(depth int, place uint) (Value, bool) {
	slot := &d.layouts[place%uint(len(d.layouts))]
	if slot.patience == 0 {
		return d.learnObject(depth, place, slot)
	}
	expected := *slot
	o, values := objectWithRoom(len(expected.joints) - 1)
	for i, joint := range expected.joints {
		if rest := d.buf[d.pos:]; len(rest) < len(joint) || string(rest[:len(joint)]) != joint {
			slot.patience = max(0, slot.patience-1)
			d.keys = append(d.keys, expected.shape.keys[:i]...)
			d.values = append(d.values, values...)
			return d.membersAtHand(depth, place, i, nil)
		}
		d.pos += len(joint)
		if i == cap(values) {
			break
		}
		v, ok := d.valueAtHand(depth, placeOf(place, i))
		if !ok {
			return nil, false
		}
		values = append(values, v)
	}
	o.shape, o.values.items = expected.shape, values
	return o, true
}

func placeOf(object uint, member int) uint { return object*31 + uint(member) + 1 }

func (d *Decoder) learnObject(depth int, place uint, slot *layout) (Value, bool) {
	var joints []string
	v, ok := d.membersAtHand(depth, place, 0, &joints)
	if o, _ := v.(*Object); ok && len(joints) <= widestLayout+1 && o.Len() == len(joints)-1 { // no key came twice
		*slot = layout{shape: o.shape, joints: joints, patience: layoutPatience}
	}
	return v, ok
}

// membersAtHand reads the rest of an object, after count members. It adds to joints if that is not nil.
func (d *Decoder) membersAtHand(depth int, place uint, count int, joints *[]string) (Value, bool) {
	for ; ; count++ {
		start := d.pos
		ended := d.take('}')
		if !ended && !d.keyAtHand(count) {
			return nil, false
		}
		if joints != nil && count <= widestLayout+1 { // one too many shows that the object is too wide
			*joints = append(*joints, string(d.buf[start:d.pos]))
		}
		if ended {
			return d.build(&container{object: true, count: count}), true
		}
		v, ok := d.valueAtHand(depth, placeOf(place, count))
		if !ok {
			return nil, false
		}
		d.values = append(d.values, v)
	}
}

func (d *Decoder) keyAtHand(count int) bool {
	if count > 0 && !d.take(',') || !d.take('"') {
		return false
	}
	key, err := d.quoted()
	if err != nil || !d.take(':') {
		return false
	}
	d.peek()
	d.keys = append(d.keys, key.(string))
	return true
}

// objectWithRoom returns an object to be filled in, and room for its values. A small one takes one allocation.
func objectWithRoom(count int) (*Object, []Value) {
	switch {
	case count <= 1:
		both := new(withRoom[[1]Value])
		return &both.Object, both.room[:0:count]
	case count <= 3:
		both := new(withRoom[[3]Value])
		return &both.Object, both.room[:0:count]
	case count <= 6:
		both := new(withRoom[[6]Value])
		return &both.Object, both.room[:0:count]
	}
	return new(Object), make([]Value, 0, count)
}

type withRoom[T any] struct {
	Object
	room T
}
