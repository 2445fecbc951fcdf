package schema

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/spelling"
	"github.com/toolpipe/toolpipe/capabilities/internal/jsontree"
)

// A problem is one way in which a value fails its schema. It never quotes a value,
// which may be redacted data.
type problem struct {
	path    []string // from the inside out
	message string
	weight  int // of the choices that fail, the one with the heaviest problem is reported
}

// The weights of problems. Each level of depth adds one more than the greatest.
const (
	wrongKind = iota
	wrongTag  // a member fails its const, so another choice was meant
	wrongValue
)

func fail(format string, args ...any) *problem {
	return &problem{message: fmt.Sprintf(format, args...), weight: wrongValue}
}

func (p *problem) under(key string) *problem {
	p.path = append(p.path, key)
	if p.weight != wrongTag || len(p.path) > 1 {
		p.weight += wrongValue + 1
	}
	return p
}

type checker struct {
	steps, depth int  // choices within choices could take for ever, and references may loop
	unsure       bool // something was passed without a check
}

func newChecker() *checker { return &checker{steps: 8 * jsontree.MaxValues} }

// Check returns the first way in which the arguments fail the schema.
func (c *Command) Check(arguments *jsontree.Value) error {
	p := newChecker().check(c.root[0], arguments)
	switch {
	case p == nil:
		return nil
	case len(p.path) == 0:
		return errors.New("the arguments: " + p.message)
	}
	slices.Reverse(p.path)
	return fmt.Errorf("%s %s", spelling.Clip(flagName(p.path), 200), p.message)
}

func (c *checker) check(n *node, v *jsontree.Value) *problem {
	if n == nil || v.Kind == jsontree.Null && n.nullable() {
		return nil
	}
	c.steps--
	if c.steps < 0 || c.depth > 5*jsontree.MaxDepth {
		c.unsure = true
		return nil
	}
	c.depth++
	defer func() { c.depth-- }()
	c.unsure = c.unsure || n.vague
	if n.never {
		return fail("is not allowed")
	}
	if v.Kind&n.types == 0 {
		return mismatch(n, v)
	}
	if len(n.enum) > 0 && !slices.ContainsFunc(n.enum, func(allowed *jsontree.Value) bool { return equal(allowed, v) }) {
		if len(n.enum) == 1 {
			return &problem{message: "must be " + listValues(n.enum, ", "), weight: wrongTag}
		}
		return fail("must be one of %s", spelling.Clip(listValues(n.enum, ", "), 500))
	}
	var p *problem
	switch v.Kind {
	case jsontree.Number:
		p = c.number(n, v.Text)
	case jsontree.String:
		p = checkString(n, v.Text)
	case jsontree.Array:
		p = c.array(n, v)
	case jsontree.Object:
		p = c.object(n, v)
	}
	if p != nil {
		return p
	}
	return c.logic(n, v)
}

func mismatch(n *node, v *jsontree.Value) *problem {
	return &problem{message: fmt.Sprintf("must be %s, not %s", describeKinds(n.kinds, set{n}.integer()), describeKinds(v.Kind, false))}
}

func (c *checker) logic(n *node, v *jsontree.Value) *problem {
	for _, part := range n.all {
		if p := c.check(part, v); p != nil {
			return p
		}
	}
	for _, choice := range n.choices {
		if p := c.choose(n, choice, v); p != nil {
			return p
		}
	}
	if passes, sure := c.try(n.not, v); sure && passes {
		return fail("must not match %s", spelling.Clip(string(n.not.raw.JSON()), 200))
	}
	if passes, sure := c.try(n.when, v); sure && passes {
		return c.check(n.then, v)
	} else if sure {
		return c.check(n.otherwise, v)
	}
	return nil
}

// try checks a schema whose passing may count against the value, so that it must be certain.
func (c *checker) try(n *node, v *jsontree.Value) (passes, sure bool) {
	if n == nil {
		return false, false
	}
	before := c.unsure
	c.unsure = false
	passes = c.check(n, v) == nil
	sure = !passes || !c.unsure
	c.unsure = before || !sure
	return passes, sure
}

func (c *checker) choose(n *node, choice []*node, v *jsontree.Value) *problem {
	var best *problem
	for _, option := range choice {
		p := c.check(option, v)
		if p == nil {
			return nil
		}
		if best == nil || p.weight > best.weight {
			best = p
		}
	}
	if best.weight == wrongKind {
		return mismatch(n, v)
	}
	if values := (set{n}).enum(); len(values) > 1 && len(best.path) == 0 && !v.Is(jsontree.Array|jsontree.Object) {
		return fail("must be one of %s", spelling.Clip(listValues(values, ", "), 500))
	}
	return best
}

func (c *checker) object(n *node, v *jsontree.Value) *problem {
	for i, key := range v.Keys {
		if p := c.member(n, key, v.Items[i]); p != nil {
			return p.under(key)
		}
	}
	required := n.required
	if dependent := n.raw.Get("dependentRequired"); dependent != nil {
		for _, key := range v.Keys {
			required = append(slices.Clip(required), texts(dependent.Get(key))...)
		}
	}
	for _, key := range required {
		if v.Get(key) == nil {
			return &problem{path: []string{key}, message: "is required", weight: wrongValue}
		}
	}
	return checkCount(n, len(v.Keys), "Properties", "keys")
}

func (c *checker) member(n *node, key string, v *jsontree.Value) *problem {
	known := n.properties[key] != nil
	if p := c.check(n.properties[key], v); p != nil {
		return p
	}
	for _, patterned := range n.patterned {
		if patterned.pattern == nil {
			known = true
		} else if patterned.pattern.MatchString(key) {
			if p := c.check(patterned.schema, v); p != nil {
				return p
			}
			known = true
		}
	}
	if known || n.extra == nil {
		return nil
	}
	if !n.extra.never {
		return c.check(n.extra, v)
	}
	p := &problem{message: "is not a parameter", weight: wrongTag}
	if near := spelling.Nearest(key, n.names, 1); len(near) > 0 {
		p.message, p.weight = p.message+"; did you mean "+near[0]+"?", wrongValue
	}
	return p
}

func (c *checker) array(n *node, v *jsontree.Value) *problem {
	unique := n.raw.Get("uniqueItems").TextOf(jsontree.Bool) == "true"
	seen := map[string]bool{}
	for i, item := range v.Items {
		schema := n.items
		if i < len(n.prefix) {
			schema = n.prefix[i]
		}
		if p := c.check(schema, item); p != nil {
			return p.under(fmt.Sprintf("[%d]", i))
		}
		if unique {
			text := string(item.JSON())
			if seen[text] {
				return fail("must not hold an item twice")
			}
			seen[text] = true
		}
	}
	return checkCount(n, len(v.Items), "Items", "items")
}

func checkString(n *node, text string) *problem {
	if n.pattern != nil && !n.pattern.MatchString(text) {
		return fail("must match %s", n.raw.Get("pattern").Text)
	}
	return checkCount(n, utf8.RuneCountInString(text), "Length", "characters")
}

func checkCount(n *node, count int, keyword, unit string) *problem {
	if least, err := strconv.Atoi(n.raw.Get("min" + keyword).TextOf(jsontree.Number)); err == nil && count < least {
		return fail("has %d %s, and needs at least %d", count, unit, least)
	}
	if most, err := strconv.Atoi(n.raw.Get("max" + keyword).TextOf(jsontree.Number)); err == nil && count > most {
		return fail("has %d %s, and takes at most %d", count, unit, most)
	}
	return nil
}

var bounds = []struct {
	keyword, words string
	fails          []int // results of comparing the value with the bound
}{
	{"minimum", "at least", []int{-1}}, {"exclusiveMinimum", "more than", []int{-1, 0}},
	{"maximum", "at most", []int{1}}, {"exclusiveMaximum", "less than", []int{0, 1}},
}

func (c *checker) number(n *node, text string) *problem {
	value := exact(text)
	if value == nil {
		c.unsure = true
		return nil
	}
	if n.integer && !value.IsInt() {
		return fail("must be an integer")
	}
	for _, b := range bounds {
		limit := n.raw.Get(b.keyword).TextOf(jsontree.Number)
		if bound := exact(limit); bound != nil && slices.Contains(b.fails, value.Cmp(bound)) {
			return fail("must be %s %s", b.words, limit)
		}
	}
	step := n.raw.Get("multipleOf").TextOf(jsontree.Number)
	if by := exact(step); by != nil && by.Sign() > 0 && !by.Quo(value, by).IsInt() {
		return fail("must be a multiple of %s", step)
	}
	return nil
}

// exact returns nil for no number, and for one whose digits would take long to work out.
func exact(number string) *big.Rat {
	if number == "" || len(number) > 400 {
		return nil
	}
	if n, err := strconv.ParseInt(number, 10, 64); err == nil {
		return new(big.Rat).SetInt64(n)
	}
	if _, exponent, ok := strings.Cut(strings.ToLower(number), "e"); ok {
		if e, err := strconv.ParseFloat(exponent, 64); err != nil || math.Abs(e) > 400 {
			return nil
		}
	}
	value, _ := new(big.Rat).SetString(number)
	return value
}

func equal(a, b *jsontree.Value) bool {
	if b == nil || a.Kind != b.Kind || len(a.Items) != len(b.Items) {
		return false
	}
	if a.Kind == jsontree.Number && a.Text != b.Text {
		x, y := exact(a.Text), exact(b.Text)
		return x != nil && y != nil && x.Cmp(y) == 0
	}
	for i, item := range a.Items {
		other := b.Items[i]
		if a.Kind == jsontree.Object {
			other = b.Get(a.Keys[i])
		}
		if !equal(item, other) {
			return false
		}
	}
	return a.Text == b.Text
}

// listValues writes values as they are typed after a flag.
func listValues(values []*jsontree.Value, separator string) string {
	words := make([]string, len(values))
	for i, value := range values {
		words[i] = value.Text
		if value.Text == "" || strings.ContainsAny(value.Text, " \n\t|,") {
			words[i] = string(value.JSON())
		}
	}
	return strings.Join(words, separator)
}
