package jq

import (
	"slices"

	"github.com/toolpipe/toolpipe/builtins/internal/jsonval"
)

var sortNatives = map[string]native{
	"sort/0":      byItself(sorted, notAnArray),
	"unique/0":    byItself(unique, notAnArray),
	"min/0":       byItself(least, noItems),
	"max/0":       byItself(greatest, noItems),
	"sort_by/1":   byKey(sorted, notSortable),
	"group_by/1":  byKey(grouped, notSortable),
	"unique_by/1": byKey(unique, notSortable),
	"min_by/1":    byKey(least, notIterable),
	"max_by/1":    byKey(greatest, notIterable),
	"bsearch/1":   with1(bsearch),
}

const (
	notSortable = "cannot be sorted, as they are not both arrays"
	notIterable = "cannot be iterated over"
)

func notAnArray(v value) error { return typeError(v, "cannot be sorted, as it is not an array") }
func noItems(v value) error    { return pairError(v, v, notIterable) }

// An arrangement makes a result from items, by a key for each.
type arrangement func(items, keys []value) value

func byItself(arrange arrangement, refuse func(value) error) native {
	return plain(func(v value) (value, error) {
		list, ok := v.(*array)
		if !ok {
			return nil, refuse(v)
		}
		return arrange(list.Items(), list.Items()), nil
	})
}

// byKey takes as an item's key the array of the filter's outputs.
func byKey(arrange arrangement, problem string) native {
	return withFilter(func(e *env, v value, f *node) (value, error) {
		list, ok := v.(*array)
		if ok && f.one != nil {
			// Lone outputs compare as their arrays would, if none is missing.
			keys, err := mapMembers(e, v, f)
			if err != nil {
				return nil, err
			} else if keys.(*array).Len() == list.Len() {
				return arrange(list.Items(), keys.(*array).Items()), nil
			}
		}
		keys, err := mapMembers(e, v, collect(f))
		if err != nil {
			return nil, err
		} else if !ok {
			return nil, pairError(v, keys, problem)
		}
		return arrange(list.Items(), keys.(*array).Items()), nil
	})
}

type keyed struct {
	key value
	at  int
}

// inOrder sorts keys, keeping equal ones in their order.
func inOrder(keys []value) []keyed {
	order := make([]keyed, len(keys))
	for i, key := range keys {
		order[i] = keyed{key, i}
	}
	slices.SortFunc(order, func(a, b keyed) int {
		if c := jsonval.Compare(a.key, b.key); c != 0 {
			return c
		}
		return a.at - b.at
	})
	return order
}

func sorted(items, keys []value) value {
	out := make([]value, len(items))
	for i, entry := range inOrder(keys) {
		out[i] = items[entry.at]
	}
	return jsonval.NewArray(out...)
}

// groups returns the items of each distinct key, in the order of the keys.
func groups(items, keys []value) [][]value {
	// Equal strings, the usual keys, are gathered first, so that few need sorting.
	var distinct []value
	var gathered [][]value
	seen := map[string]int{}
	for i, key := range keys {
		text, isText := key.(string)
		if at, known := seen[text]; known && isText {
			gathered[at] = append(gathered[at], items[i])
			continue
		} else if isText {
			seen[text] = len(distinct)
		}
		distinct, gathered = append(distinct, key), append(gathered, items[i:i+1:i+1])
	}
	var out [][]value
	order := inOrder(distinct)
	for i, entry := range order {
		if i == 0 || !jsonval.Equal(order[i-1].key, entry.key) {
			out = append(out, nil)
		}
		out[len(out)-1] = append(out[len(out)-1], gathered[entry.at]...)
	}
	return out
}

func grouped(items, keys []value) value {
	var out []value
	for _, group := range groups(items, keys) {
		out = append(out, jsonval.NewArray(group...))
	}
	return jsonval.NewArray(out...)
}

func unique(items, keys []value) value {
	var out []value
	for _, group := range groups(items, keys) {
		out = append(out, group[0])
	}
	return jsonval.NewArray(out...)
}

// least picks the first of equals, and greatest the last.
func least(items, keys []value) value    { return extreme(items, keys, true) }
func greatest(items, keys []value) value { return extreme(items, keys, false) }

func extreme(items, keys []value, below bool) value {
	if len(items) == 0 {
		return nil
	}
	best := 0
	for i := 1; i < len(keys); i++ {
		if jsonval.Compare(keys[i], keys[best]) < 0 == below {
			best = i
		}
	}
	return items[best]
}

func bsearch(v, target value) (value, error) {
	list, ok := v.(*array)
	if !ok {
		return nil, typeError(v, "cannot be searched from")
	}
	low, high := 0, list.Len()
	for low < high {
		middle := (low + high) / 2
		switch order := jsonval.Compare(target, list.At(middle)); {
		case order == 0:
			return jsonval.Int(middle), nil
		case order < 0:
			high = middle
		default:
			low = middle + 1
		}
	}
	return jsonval.Int(-1 - low), nil
}
