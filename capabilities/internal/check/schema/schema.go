// Package schema turns a tool's JSON Schema into a command line: it reads flags into
// arguments, checks them, and writes the help. What it does not understand in a
// schema it leaves for the upstream to check.
package schema

import (
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/spelling"
	"github.com/toolpipe/toolpipe/capabilities/internal/jsontree"
)

const anyKind = jsontree.Null | jsontree.Bool | jsontree.Number | jsontree.String | jsontree.Array | jsontree.Object

var kindsByType = map[string]jsontree.Kind{
	"null": jsontree.Null, "boolean": jsontree.Bool, "number": jsontree.Number, "integer": jsontree.Number,
	"string": jsontree.String, "array": jsontree.Array, "object": jsontree.Object,
}

// A node is one compiled schema. Nodes may form cycles, and never change once compiled.
type node struct {
	raw     *jsontree.Value // for the keywords that need no compiling
	never   bool            // the schema false
	vague   bool            // it asserts something that is not checked here
	types   jsontree.Kind   // what "type" allows
	integer bool
	enum    []*jsontree.Value
	pattern *regexp.Regexp

	names      []string // of the properties, in order
	properties map[string]*node
	spellings  map[string][]string // names by their folded form
	required   []string
	patterned  []patternedProperty
	extra      *node // additionalProperties
	prefix     []*node
	items      *node

	all                        []*node   // allOf and $ref
	choices                    [][]*node // anyOf and oneOf
	not, when, then, otherwise *node

	kinds    jsontree.Kind // what a value may be, with references and choices followed
	variants set           // the node and all that describe the same value
}

type patternedProperty struct {
	pattern *regexp.Regexp // nil if it does not compile
	schema  *node
}

type compiler struct {
	root  *jsontree.Value
	nodes map[*jsontree.Value]*node
}

// compile never fails: a schema that cannot be read allows everything.
func compile(data []byte) *node {
	root, err := jsontree.ParseLenient(data)
	if err != nil || !root.Is(jsontree.Object) {
		root = &jsontree.Value{Kind: jsontree.Object}
	}
	c := compiler{root: root, nodes: map[*jsontree.Value]*node{}}
	top := c.node(root)
	for _, n := range c.nodes {
		n.gather(&n.variants)
	}
	top.settleKinds()
	for _, n := range c.nodes {
		n.settleKinds()
	}
	return top
}

func (c *compiler) node(raw *jsontree.Value) *node {
	if raw == nil || c.nodes[raw] != nil {
		return c.nodes[raw]
	}
	n := &node{raw: raw, types: anyKind}
	c.nodes[raw] = n
	not := raw.Get("not")
	n.never = raw.TextOf(jsontree.Bool) == "false" || not.Is(jsontree.Object) && len(not.Keys) == 0
	n.readType()
	c.readObject(n)
	if items := raw.Get("items"); items.Is(jsontree.Array) {
		n.prefix, n.items = c.list(items), c.node(raw.Get("additionalItems"))
	} else {
		n.prefix, n.items = c.list(raw.Get("prefixItems")), c.node(items)
	}
	if ref := raw.Get("$ref"); ref.Is(jsontree.String) {
		if target := c.node(c.resolve(ref.Text)); target != nil {
			n.all = append(n.all, target)
		} else {
			n.vague = true
		}
	}
	n.all = append(n.all, c.list(raw.Get("allOf"))...)
	for _, keyword := range []string{"anyOf", "oneOf"} {
		if choice := c.list(raw.Get(keyword)); len(choice) > 0 {
			n.choices = append(n.choices, choice)
		}
	}
	n.not, n.when = c.node(not), c.node(raw.Get("if"))
	n.then, n.otherwise = c.node(raw.Get("then")), c.node(raw.Get("else"))
	n.vague = n.vague || slices.ContainsFunc(raw.Keys, func(key string) bool { return slices.Contains(uncheckedKeywords, key) })
	return n
}

// oneOf is among them because it is checked as anyOf: real schemas' choices often overlap.
var uncheckedKeywords = []string{
	"format", "contains", "propertyNames", "dependencies", "dependentSchemas",
	"unevaluatedItems", "unevaluatedProperties", "$dynamicRef", "oneOf",
}

func (c *compiler) list(raw *jsontree.Value) (nodes []*node) {
	for _, item := range raw.Elements() {
		nodes = append(nodes, c.node(item))
	}
	return nodes
}

func (n *node) readType() {
	names := texts(n.raw.Get("type"))
	if name := n.raw.Get("type"); name.Is(jsontree.String) {
		names = []string{name.Text}
	}
	if len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return kindsByType[name] == 0 }) {
		n.types = 0
		for _, name := range names {
			n.types |= kindsByType[name]
		}
		n.integer = slices.Contains(names, "integer") && !slices.Contains(names, "number")
	}
	n.enum = n.raw.Get("enum").Elements()
	if n.raw.Get("const") != nil {
		n.enum = []*jsontree.Value{n.raw.Get("const")}
	}
	if pattern := n.raw.Get("pattern"); pattern.Is(jsontree.String) {
		n.pattern = compilePattern(pattern.Text)
		n.vague = n.pattern == nil
	}
}

// nullable is OpenAPI's way to allow null.
func (n *node) nullable() bool { return n.raw.Get("nullable").TextOf(jsontree.Bool) == "true" }

func (c *compiler) readObject(n *node) {
	if properties := n.raw.Get("properties"); properties.Is(jsontree.Object) {
		n.names, n.properties, n.spellings = properties.Keys, map[string]*node{}, map[string][]string{}
		for i, name := range n.names {
			n.properties[name] = c.node(properties.Items[i])
			n.spellings[spelling.Fold(name)] = append(n.spellings[spelling.Fold(name)], name)
		}
	}
	if patterned := n.raw.Get("patternProperties"); patterned.Is(jsontree.Object) {
		for i, source := range patterned.Keys {
			pattern := compilePattern(source)
			n.vague = n.vague || pattern == nil
			n.patterned = append(n.patterned, patternedProperty{pattern, c.node(patterned.Items[i])})
		}
	}
	n.required, n.extra = texts(n.raw.Get("required")), c.node(n.raw.Get("additionalProperties"))
}

func texts(array *jsontree.Value) (out []string) {
	for _, item := range array.Elements() {
		if item.Is(jsontree.String) {
			out = append(out, item.Text)
		}
	}
	return out
}

// resolve follows a JSON pointer within the schema. It reaches nothing outside.
func (c *compiler) resolve(ref string) *jsontree.Value {
	pointer, err := url.PathUnescape(ref)
	if err != nil || pointer != "#" && !strings.HasPrefix(pointer, "#/") {
		return nil
	}
	at := c.root
	for step := range jsontext.Pointer(pointer[1:]).Tokens() {
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(at.Elements()) {
			at = at.Items[i]
		} else {
			at = at.Get(step)
		}
	}
	return at
}

func (n *node) gather(variants *set) {
	if n == nil || slices.Contains(*variants, n) {
		return
	}
	*variants = append(*variants, n)
	for _, next := range slices.Concat(n.all, slices.Concat(n.choices...), []*node{n.then, n.otherwise}) {
		next.gather(variants)
	}
}

func (n *node) settleKinds() jsontree.Kind {
	if n.kinds != 0 || n.never {
		return n.kinds
	}
	n.kinds = anyKind // for a cycle that leads back here
	kinds := n.types
	if len(n.enum) > 0 {
		var listed jsontree.Kind
		for _, value := range n.enum {
			listed |= value.Kind
		}
		kinds &= listed
	}
	for _, part := range n.all {
		kinds &= part.settleKinds()
	}
	for _, choice := range n.choices {
		var either jsontree.Kind
		for _, option := range choice {
			either |= option.settleKinds()
		}
		kinds &= either
	}
	switch {
	case kinds == 0: // it contradicts itself, which the check will say
		kinds = n.types
	case kinds == anyKind && n.properties != nil:
		kinds = jsontree.Object
	case kinds == anyKind && n.items != nil:
		kinds = jsontree.Array
	}
	n.kinds = kinds
	if n.nullable() {
		n.kinds |= jsontree.Null
	}
	return n.kinds
}
