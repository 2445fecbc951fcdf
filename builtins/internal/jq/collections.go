package jq

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/builtins/internal/jsonval"
)

var collectionNatives = map[string]native{
	"type/0":          plain(func(v value) (value, error) { return kindNames[jsonval.KindOf(v)], nil }),
	"not/0":           plain(not),
	"length/0":        plain(length),
	"keys/0":          plain(func(v value) (value, error) { return keysOf(v, (*object).SortedKeys) }),
	"keys_unsorted/0": plain(func(v value) (value, error) { return keysOf(v, (*object).Keys) }),
	"has/1":           with1(has),
	"contains/1":      with1(containsChecked),
	"indices/1":       with1(indices),
	"to_entries/0":    plain(toEntries),
	"from_entries/0":  plain(fromEntries),
	"flatten/1":       with1(flatten),
	"reverse/0":       plain(reverse),
	"map/1":           withFilter(mapMembers),
	"add/1":           withFilter(sum),
	"last/1":          withFilter(last),
	"walk/1":          func(args []*node) *node { return walk(args[0]) },
}

var kindNames = func() (names [jsonval.KindObject + 1]value) {
	for kind := range names {
		names[kind] = jsonval.Kind(kind).String()
	}
	return names
}()

func length(v value) (value, error) {
	switch v := v.(type) {
	case nil:
		return jsonval.Int(0), nil
	case bool:
		return nil, typeError(v, "has no length")
	case string:
		return jsonval.Int(utf8.RuneCountInString(v)), nil
	case *array:
		return jsonval.Int(v.Len()), nil
	case *object:
		return jsonval.Int(v.Len()), nil
	}
	if f, _ := jsonval.Float(v); math.Signbit(f) {
		return jsonval.Negate(v), nil
	}
	return v, nil
}

func keysOf(v value, names func(*object) []string) (value, error) {
	switch v := v.(type) {
	case *object:
		return jsonval.Strings(names(v)), nil
	case *array:
		keys := make([]value, v.Len())
		for i := range keys {
			keys[i] = jsonval.Int(i)
		}
		return jsonval.NewArray(keys...), nil
	}
	return nil, typeError(v, "has no keys")
}

func has(v, key value) (value, error) {
	switch v := v.(type) {
	case nil:
		return false, nil
	case *object:
		if name, ok := key.(string); ok {
			_, found := v.Lookup(name)
			return found, nil
		}
	case *array:
		if f, ok := jsonval.Float(key); ok {
			return f > -1 && f < float64(v.Len()), nil
		}
	}
	return nil, errorf("Cannot check whether %s has a %s key", jsonval.KindOf(v), jsonval.KindOf(key))
}

func containsChecked(whole, part value) (value, error) {
	if jsonval.KindOf(whole) != jsonval.KindOf(part) || jsonval.Truthy(whole) != jsonval.Truthy(part) {
		return nil, pairError(whole, part, "cannot have their containment checked")
	}
	return contains(whole, part), nil
}

func contains(whole, part value) bool {
	if x, y, ok := both[string](whole, part); ok {
		return strings.Contains(x, y)
	}
	if x, y, ok := both[*array](whole, part); ok {
		return !slices.ContainsFunc(y.Items(), func(wanted value) bool {
			return !slices.ContainsFunc(x.Items(), func(item value) bool { return contains(item, wanted) })
		})
	}
	if x, y, ok := both[*object](whole, part); ok {
		return !slices.ContainsFunc(y.Keys(), func(key string) bool {
			item, found := x.Lookup(key)
			return !found || !contains(item, y.Get(key))
		})
	}
	return jsonval.Equal(whole, part)
}

func indices(v, part value) (value, error) {
	if text, wanted, ok := both[string](v, part); ok {
		return substringOffsets(text, wanted), nil
	}
	if jsonval.KindOf(v) == jsonval.KindArray && jsonval.KindOf(part) != jsonval.KindArray {
		part = jsonval.NewArray(part)
	}
	return index(v, part)
}

var entryShape = jsonval.NewShape("key", "value")

func toEntries(v value) (value, error) {
	if !isContainer(v) {
		return nil, typeError(v, "has no keys")
	}
	items, _ := members(v)
	entries := make([]value, len(items))
	for i, item := range items {
		entries[i] = entryShape.Object(memberKey(v, i), item)
	}
	return jsonval.NewArray(entries...), nil
}

func fromEntries(v value) (value, error) {
	entries, err := members(v)
	if err != nil {
		return nil, err
	}
	out := jsonval.NewObject(len(entries))
	for _, entry := range entries {
		var key value
		for _, spelling := range [...]value{"key", "Key", "name", "Name"} {
			key, err = index(entry, spelling)
			if err != nil {
				return nil, err
			} else if jsonval.Truthy(key) {
				break
			}
		}
		name, ok := key.(string)
		if !ok {
			return nil, keyError(key)
		}
		item, found := entry.(*object).Lookup("value")
		if !found {
			item = entry.(*object).Get("Value")
		}
		out.Set(name, item)
	}
	return out, nil
}

func flatten(v, depth value) (value, error) {
	levels, ok := jsonval.Float(depth)
	if jsonval.Compare(depth, 0.0) < 0 {
		return nil, errorf("flatten depth must not be negative")
	} else if !ok {
		return nil, pairError(depth, 1.0, "cannot be subtracted")
	}
	items, err := members(v)
	return jsonval.NewArray(appendFlat(nil, items, levels)...), err
}

func appendFlat(out, items []value, levels float64) []value {
	for _, item := range items {
		if inner, ok := item.(*array); ok && levels != 0 {
			out = appendFlat(out, inner.Items(), levels-1)
		} else {
			out = append(out, item)
		}
	}
	return out
}

func reverse(v value) (value, error) {
	if list, ok := v.(*array); ok {
		items := slices.Clone(list.Items())
		slices.Reverse(items)
		return jsonval.NewArray(items...), nil
	}
	size, err := length(v)
	if n, _ := jsonval.Float(size); n > 0 {
		return nil, indexError(v, n-1)
	}
	return jsonval.NewArray(), err
}

func mapMembers(e *env, v value, f *node) (value, error) {
	items, err := members(v)
	out := make([]value, 0, len(items))
	for i := 0; i < len(items) && err == nil; i++ {
		err = e.step()
		if err == nil {
			out, err = f.collect(e, items[i], out)
		}
	}
	return jsonval.NewArray(out...), err
}

func sum(e *env, v value, source *node) (total value, err error) {
	err = source.each(e, v, func(x value) (err error) {
		total, err = add(e, total, x)
		return err
	})
	return total, err
}

func last(e *env, v value, source *node) (value, error) {
	var latest value
	missing := errEmpty
	if err := source.each(e, v, func(x value) error {
		latest, missing = x, nil
		return nil
	}); err != nil {
		return nil, err
	}
	return latest, missing
}

// walk applies f to every part of a value, the innermost first.
func walk(f *node) *node {
	self := new(node)
	*self = *pipe(&node{one: func(e *env, v value) (value, error) {
		switch v := v.(type) {
		case *array:
			return mapMembers(e, v, self)
		case *object:
			return mapValues(e, v, self)
		}
		return v, nil
	}}, f)
	return self
}

func mapValues(e *env, o *object, f *node) (value, error) {
	out := jsonval.NewObject(o.Len())
	for i, item := range o.Values() {
		item, err := f.first(e, item)
		if err == nil {
			out.Set(o.Keys()[i], item)
		} else if !isEmpty(err) {
			return nil, err
		}
	}
	return out, e.step()
}
