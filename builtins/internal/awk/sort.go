package awk

import (
	"cmp"
	"slices"
	"strings"
)

// A sortItem is an element, with what comparisons need worked out once.
type sortItem struct {
	index     value
	indexText string
	element   *cell

	rank   int // numbers come before strings, and those before arrays
	number float64
	text   string
	tie    string
}

// sorted lists a's elements in an order such as "@val_num_desc", or by the function of that name.
func (in *interp) sorted(a *array, how string) []*sortItem {
	indices := a.loopOrder()
	items := make([]*sortItem, len(indices))
	for i, index := range indices {
		element := *a.find(in.toKey(index))
		items[i] = &sortItem{index: index, indexText: in.toText(index), element: &element}
	}
	if how == "@unsorted" {
		return items
	}
	if fn := in.functions[how]; fn != nil {
		slices.SortStableFunc(items, func(x, y *sortItem) int {
			args := []cell{{value: stringValue(x.indexText)}, *x.element, {value: stringValue(y.indexText)}, *y.element}
			return cmp.Compare(in.callWith(fn, args).toNumber(), 0)
		})
		return items
	}
	basis, descending := strings.CutSuffix(how, "_desc")
	if !descending {
		basis = strings.TrimSuffix(how, "_asc")
	}
	for _, item := range items {
		if basis == how || !in.setSortKey(item, basis) {
			in.fatalf("sort comparison function `%s' is not defined", how)
		}
	}
	slices.SortStableFunc(items, func(x, y *sortItem) int {
		if descending {
			x, y = y, x
		}
		return in.compareItems(x, y)
	})
	return items
}

func (in *interp) setSortKey(item *sortItem, basis string) bool {
	// Between equal values, gawk leaves integer subscripts in the order of for-in.
	if item.index.kind != indexKind || strings.HasPrefix(basis, "@ind") {
		item.tie = item.indexText
	}
	v := item.element.value
	switch basis {
	case "@ind_str":
		item.index = stringValue(item.indexText)
		return true
	case "@ind_num":
		item.number = item.index.toNumber()
		return true
	case "@val_str":
		item.text = in.toText(v)
	case "@val_num":
		item.number, item.text = v.toNumber(), v.text
	case "@val_type":
		if number, ok := v.numeric(); ok {
			item.number = number
		} else {
			item.rank, item.text = 1, in.toText(v)
		}
	default:
		return false
	}
	if v.kind == arrayKind {
		item.rank = 2
	}
	if basis == "@val_num" && v.kind == numberKind {
		item.text = in.toText(v)
	}
	return true
}

func (in *interp) compareItems(x, y *sortItem) int {
	if order := cmp.Or(x.rank-y.rank, cmp.Compare(x.number, y.number)); order != 0 {
		return order
	}
	if order := in.compareTexts(x.text, y.text); order != 0 {
		return order
	}
	return in.compareTexts(x.tie, y.tie)
}

// visitOrder lists the subscripts for a for-in loop.
func (in *interp) visitOrder(a *array) []value {
	var how string
	if info := in.globals["PROCINFO"]; info != nil {
		if setting := info.array.find(textKey("sorted_in")); setting != nil {
			how = setting.text
		}
	}
	if how == "" {
		return a.loopOrder()
	}
	var order []value
	for _, item := range in.sorted(a, how) {
		order = append(order, item.index)
	}
	return order
}

// asort compiles asort and asorti.
func (c *compiler) asort(n *node) expr {
	in, source, destination := c.interp, c.array(n.args[0]), optional(n.arg(1), c.array, nil)
	byIndex := n.text == "asorti"
	usual := "@val_type_asc"
	if byIndex {
		usual = "@ind_str_asc"
	}
	how := optional(n.arg(2), c.text, usual)
	return numeric(func() float64 {
		target := source()
		items := in.sorted(target, cmp.Or(how(), usual))
		target = cmp.Or(destination(), target)
		target.clear()
		for _, item := range items {
			if byIndex {
				target.push(stringValue(item.indexText))
			} else {
				target.run = append(target.run, copyOf(item.element))
			}
		}
		return float64(len(items))
	})
}
