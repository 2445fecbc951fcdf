package jq

import (
	"math"
	"slices"

	"github.com/toolpipe/toolpipe/builtins/internal/jsonval"
)

var pathNatives = map[string]native{
	"path/1":     func(args []*node) *node { return pathsOf(args[0]) },
	"getpath/1":  func(args []*node) *node { return followPath(args[0]) },
	"setpath/2":  with2(setpath),
	"delpaths/1": with1(delpaths),
	"tostream/0": fixed(&node{many: func(e *env, v value, t *trail, k emit) error {
		return streamEvents(e, v, &trail{value: v}, func(event value) error { return k(event, t) })
	}}),
}

// eachPath calls k with each path that n leads along from v.
func (n *node) eachPath(e *env, v value, k func(path []value) error) error {
	return n.run(e, v, &trail{value: v}, func(x value, t *trail) error {
		if t.strayed(x) {
			return errorf("Invalid path expression with result %s", abridge(x))
		}
		return k(t.keys())
	})
}

func pathsOf(target *node) *node {
	return &node{many: func(e *env, v value, t *trail, k emit) error {
		return target.eachPath(e, v, func(path []value) error { return k(jsonval.NewArray(path...), t) })
	}}
}

func pathKeys(path value) ([]value, error) {
	if keys, ok := path.(*array); ok {
		return keys.Items(), nil
	}
	return nil, errorf("Path must be specified as an array")
}

func followPath(path *node) *node {
	n := with1(func(v, path value) (value, error) {
		keys, err := pathKeys(path)
		for i := 0; i < len(keys) && err == nil; i++ {
			v, err = index(v, keys[i])
		}
		return v, err
	})([]*node{path})
	n.many = func(e *env, v value, t *trail, k emit) error {
		return path.each(e, v, func(path value) error {
			keys, err := pathKeys(path)
			x, further := v, t
			for i := 0; i < len(keys) && err == nil; i++ {
				x, err = index(x, keys[i])
				further = further.then(keys[i], x)
			}
			switch {
			case err != nil:
				return err
			case t.strayed(v):
				return k(x, t)
			}
			return k(x, further)
		})
	}
	return n
}

func setpath(v, path, x value) (value, error) {
	keys, err := pathKeys(path)
	if err != nil {
		return nil, err
	}
	return updateIn(v, keys, func(value) (value, error) { return x, nil })
}

// updateIn returns v with change applied to what lies at path.
func updateIn(v value, path []value, change func(value) (value, error)) (value, error) {
	if len(path) == 0 {
		return change(v)
	}
	part, err := index(v, path[0])
	if err == nil {
		part, err = updateIn(part, path[1:], change)
	}
	if err != nil {
		return nil, err
	}
	return withPart(v, path[0], part)
}

// withPart sets a key that index has accepted for v.
func withPart(v, key, part value) (value, error) {
	if name, ok := key.(string); ok {
		if v == nil {
			v = jsonval.NewObject(0)
		}
		return v.(*object).With(name, part), nil
	}
	if v == nil {
		v = jsonval.NewArray()
	}
	list, ok := v.(*array)
	if !ok {
		return nil, errorf("Cannot update string slices")
	}
	if bounds, ok := key.(*object); ok {
		return splice(list, bounds, part)
	}
	const longest = 1 << 29
	f, ok := jsonval.Float(key)
	switch i := position(f, list.Len()); {
	case !ok:
		return nil, errorf("Cannot update field at array index of array")
	case math.IsNaN(f):
		return nil, errorf("Cannot set array element at NaN index")
	case i < 0:
		return nil, errorf("Out of bounds negative array index")
	case i >= longest:
		return nil, errorf("Array index too large")
	default:
		return list.With(i, part), nil
	}
}

func splice(list *array, bounds *object, part value) (value, error) {
	start, end, err := sliceBounds(bounds, list.Len())
	if err != nil {
		return nil, err
	}
	middle, ok := part.(*array)
	if !ok {
		return nil, errorf("A slice of an array can only be assigned another array")
	}
	if middle.Len() == end-start {
		for i, item := range middle.Items() {
			list = list.With(start+i, item)
		}
		return list, nil
	}
	items := list.Items()
	return jsonval.NewArray(slices.Concat(items[:start], middle.Items(), items[end:])...), nil
}

// modify applies change at each of target's paths in v, and then deletes those at
// which it returned errEmpty.
func modify(target *node, e *env, v value, change func(value) (value, error)) (value, error) {
	var doomed [][]value
	err := target.eachPath(e, v, func(path []value) error {
		next, err := updateIn(v, path, change)
		if err == nil {
			v = next
		} else if isEmpty(err) {
			doomed = append(doomed, path)
		}
		return skipEmpty(err)
	})
	if err != nil {
		return nil, err
	}
	return deleteAll(v, doomed)
}

// update is "target |= f".
func update(target, f *node) *node {
	return &node{one: func(e *env, v value) (value, error) {
		return modify(target, e, v, func(old value) (value, error) { return f.first(e, old) })
	}}
}

// assign is "target op= source", with one result for each output of source.
func assign(target, source *node, op operation) *node {
	return binary(identity, source, func(e *env, v, x value) (value, error) {
		return modify(target, e, v, func(old value) (value, error) { return op(e, old, x) })
	})
}

func delpaths(v, list value) (value, error) {
	all, ok := list.(*array)
	if !ok {
		return nil, errorf("Paths must be specified as an array")
	}
	paths := make([][]value, all.Len())
	for i, path := range all.Items() {
		keys, ok := path.(*array)
		if !ok {
			return nil, errorf("Path must be specified as array, not %s", jsonval.KindOf(path))
		}
		paths[i] = keys.Items()
	}
	return deleteAll(v, paths)
}

// deleteAll deletes paths as if at once, so that none shifts another.
func deleteAll(v value, paths [][]value) (value, error) {
	if len(paths) == 0 {
		return v, nil
	}
	slices.SortFunc(paths, func(a, b []value) int { return slices.CompareFunc(a, b, jsonval.Compare) })
	if len(paths[0]) == 0 {
		return nil, nil
	}
	return deleteBelow(v, paths, 0)
}

// deleteBelow takes sorted paths whose first depth keys lead to v.
func deleteBelow(v value, paths [][]value, depth int) (value, error) {
	var keys []value
	for len(paths) > 0 {
		key, n := paths[0][depth], 1
		for n < len(paths) && jsonval.Equal(paths[n][depth], key) {
			n++
		}
		group := paths[:n]
		paths = paths[n:]
		if len(group[0]) == depth+1 {
			keys = append(keys, key)
			continue
		}
		part, err := index(v, key)
		if err == nil && part != nil {
			part, err = deleteBelow(part, group, depth+1)
			if err == nil {
				v, err = withPart(v, key, part)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return deleteKeys(v, keys)
}

// deleteKeys takes sorted keys.
func deleteKeys(v value, keys []value) (value, error) {
	if v == nil || len(keys) == 0 {
		return v, nil
	}
	switch v := v.(type) {
	case *array:
		return deleteItems(v.Items(), keys)
	case *object:
		names := make([]string, len(keys))
		for i, key := range keys {
			name, ok := key.(string)
			if !ok {
				return nil, errorf("Cannot delete %s field of object", jsonval.KindOf(key))
			}
			names[i] = name
		}
		return v.Without(func(key string) bool {
			_, found := slices.BinarySearch(names, key)
			return found
		}), nil
	}
	return nil, errorf("Cannot delete fields from %s", jsonval.KindOf(v))
}

func deleteItems(items, keys []value) (value, error) {
	doomed := make([]bool, len(items))
	for _, key := range keys {
		var start, end int
		var err error
		if f, ok := jsonval.Float(key); ok {
			start = position(f, len(items))
			end = min(start, len(items)-1) + 1
		} else if bounds, ok := key.(*object); ok {
			start, end, err = sliceBounds(bounds, len(items))
		} else {
			err = errorf("Cannot delete %s element of array", jsonval.KindOf(key))
		}
		if err != nil {
			return nil, err
		}
		for i := max(0, start); i < end; i++ {
			doomed[i] = true
		}
	}
	var kept []value
	for i, item := range items {
		if !doomed[i] {
			kept = append(kept, item)
		}
	}
	return jsonval.NewArray(kept...), nil
}

func streamEvents(e *env, v value, t *trail, k func(event value) error) error {
	var last *trail
	err := eachMember(e, v, t, true, func(item value, t *trail) error {
		last = t
		return streamEvents(e, item, t, k)
	})
	switch {
	case err != nil:
		return err
	case last == nil:
		return k(jsonval.NewArray(jsonval.NewArray(t.keys()...), v))
	}
	return k(jsonval.NewArray(jsonval.NewArray(last.keys()...)))
}
