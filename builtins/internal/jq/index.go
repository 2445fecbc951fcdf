package jq

import (
	"math"
	"slices"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/builtins/internal/jsonval"
)

// A trail is the path followed so far, from its end, and the value found there.
// An expression that computes a value leaves the trail as it is; the next step
// then sees that it has strayed.
type trail struct {
	up         *trail
	key, value value
}

// then is safe on a nil trail, which stays nil.
func (t *trail) then(key, v value) *trail {
	if t == nil {
		return nil
	}
	return &trail{t, key, v}
}

func (t *trail) strayed(v value) bool {
	if t == nil || t.value == v {
		return false
	}
	f, isFloat := v.(float64)
	return !isFloat || !math.IsNaN(f)
}

func (t *trail) keys() []value {
	n := 0
	for step := t; step.up != nil; step = step.up {
		n++
	}
	keys := make([]value, n)
	for ; t.up != nil; t = t.up {
		n--
		keys[n] = t.key
	}
	return keys
}

var sliceShape = jsonval.NewShape("start", "end")

// indexBy is target[key], where both see the same input.
func indexBy(target, key *node, optional bool) *node {
	get := func(_ *env, x, key value) (value, error) {
		out, err := index(x, key)
		if err != nil && optional {
			return nil, errEmpty
		}
		return out, err
	}
	n := &node{one: binary(target, key, get).one}
	if name, ok := key.constant.(string); ok && target == identity {
		n.one = func(e *env, v value) (value, error) {
			if o, ok := v.(*object); ok {
				return o.Get(name), nil
			}
			return get(e, v, key.constant)
		}
	}
	n.many = func(e *env, v value, t *trail, k emit) error {
		return key.each(e, v, func(key value) error {
			return target.run(e, v, t, func(x value, t *trail) error {
				if t.strayed(x) {
					return errorf("Invalid path expression near attempt to access element %s of %s", abridge(key), abridge(x))
				}
				out, err := get(e, x, key)
				if err != nil {
					return skipEmpty(err)
				}
				return k(out, t.then(key, out))
			})
		})
	}
	return n
}

func index(v, key value) (value, error) {
	kind := jsonval.KindOf(key)
	switch v := v.(type) {
	case *object:
		if name, ok := key.(string); ok {
			return v.Get(name), nil
		}
	case *array:
		switch key := key.(type) {
		case *object:
			start, end, err := sliceBounds(key, v.Len())
			return v.Slice(start, end), err
		case *array:
			return subarrayOffsets(v.Items(), key.Items()), nil
		}
		if f, ok := jsonval.Float(key); ok {
			if i := position(f, v.Len()); i >= 0 && i < v.Len() {
				return v.At(i), nil
			}
			return nil, nil
		}
	case string:
		if bounds, ok := key.(*object); ok {
			return sliceText(v, bounds)
		}
	case nil:
		if kind == jsonval.KindString || kind == jsonval.KindNumber || kind == jsonval.KindObject {
			return nil, nil
		}
	}
	return nil, indexError(v, key)
}

func indexError(v, key value) error {
	return errorf("Cannot index %s with %s", jsonval.KindOf(v), describe(key))
}

// position turns an index, which may count from the end, into an offset.
func position(f float64, length int) int {
	if math.IsNaN(f) {
		return -1
	}
	i := int(max(math.MinInt32, min(f, math.MaxInt32)))
	if i < 0 {
		return i + length
	}
	return i
}

func sliceBounds(bounds *object, length int) (start, end int, err error) {
	edge := func(name string, absent int, round func(float64) float64) int {
		bound, given := bounds.Lookup(name)
		f, isNumber := jsonval.Float(bound)
		if !given || !isNumber && bound != nil {
			err = errorf("Array/string slice indices must be integers")
		}
		if !isNumber || math.IsNaN(f) {
			return absent
		}
		if f < 0 {
			f += float64(length)
		}
		return int(max(0, min(round(f), float64(length))))
	}
	start, end = edge("start", 0, math.Floor), edge("end", length, math.Ceil)
	return start, max(start, end), err
}

func sliceText(text string, bounds *object) (value, error) {
	length := utf8.RuneCountInString(text)
	start, end, err := sliceBounds(bounds, length)
	if length == len(text) {
		return text[start:end], err
	}
	text = text[runeOffset(text, start):]
	return text[:runeOffset(text, end-start)], err
}

func runeOffset(text string, n int) int {
	for offset := range text {
		n--
		if n < 0 {
			return offset
		}
	}
	return len(text)
}

func subarrayOffsets(items, part []value) *array {
	var offsets []value
	for i := 0; len(part) > 0 && i+len(part) <= len(items); i++ {
		if slices.EqualFunc(items[i:i+len(part)], part, jsonval.Equal) {
			offsets = append(offsets, jsonval.Int(i))
		}
	}
	return jsonval.NewArray(offsets...)
}

// members returns what .[] yields, for reading only.
func members(v value) ([]value, error) {
	switch v := v.(type) {
	case *array:
		return v.Items(), nil
	case *object:
		return v.Values(), nil
	}
	return nil, errorf("Cannot iterate over %s", describe(v))
}

func memberKey(container value, i int) value {
	if o, ok := container.(*object); ok {
		return o.Keys()[i]
	}
	return jsonval.Int(i)
}

func isContainer(v value) bool { return jsonval.KindOf(v) >= jsonval.KindArray }

func iterate(optional bool) *node {
	return &node{many: func(e *env, v value, t *trail, k emit) error {
		return eachMember(e, v, t, optional, k)
	}}
}

func eachMember(e *env, v value, t *trail, optional bool, k emit) error {
	if t.strayed(v) {
		return errorf("Invalid path expression near attempt to iterate through %s", abridge(v))
	}
	if optional && !isContainer(v) {
		return nil
	}
	items, err := members(v)
	for i := 0; i < len(items) && err == nil; i++ {
		var next *trail
		if t != nil {
			next = t.then(memberKey(v, i), items[i])
		}
		err = e.step()
		if err == nil {
			err = k(items[i], next)
		}
	}
	return err
}

// descend is "..".
var descend = &node{many: func(e *env, v value, t *trail, k emit) error {
	var visit emit
	visit = func(v value, t *trail) error {
		if err := k(v, t); err != nil {
			return err
		}
		return eachMember(e, v, t, true, visit)
	}
	return visit(v, t)
}}
