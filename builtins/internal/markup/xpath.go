package markup

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/antchfx/xpath"
	"golang.org/x/net/html"
)

// A cursor is the XPath engine's place in a tree: a node, or one of its attributes.
type cursor struct {
	*query
	node      *html.Node
	attribute int // -1 for the node itself
}

type query struct {
	ctx context.Context
	*document
	order map[*html.Node]uint64 // leaves room for each node's attributes

	// The engine matches names by prefix. A made-up one keeps a plain name from matching
	// an element in a default namespace; it is "" where name() would show it.
	defaultPrefix string
}

// evaluate returns a float64, a string, a bool, or cursors in the order of the document.
func evaluate(ctx context.Context, d *document, expression string) (result any, err error) {
	defer func() { // how the engine reports some errors, and how a kill stops it
		if failure := recover(); failure != nil {
			err = fmt.Errorf("%v", failure)
		}
	}()
	compiled, err := xpath.Compile(expression)
	if err != nil {
		return nil, err
	}
	q, count := &query{ctx: ctx, document: d, order: map[*html.Node]uint64{}}, uint64(1)
	for n := range d.root.Descendants() {
		q.order[n] = count
		count += uint64(len(n.Attr)) + 1
	}
	if !regexp.MustCompile(`(^|[^-\w])name\s*\(`).MatchString(expression) {
		q.defaultPrefix = " "
	}
	result = compiled.Evaluate(&cursor{q, d.root, -1})
	nodes, isSet := result.(*xpath.NodeIterator)
	if !isSet {
		return result, nil
	}
	var found []cursor
	for nodes.MoveNext() {
		found = append(found, *nodes.Current().(*cursor))
	}
	slices.SortFunc(found, func(a, b cursor) int { return cmp.Compare(a.Identity(), b.Identity()) })
	return slices.Compact(found), nil
}

func (c *cursor) Identity() uint64 { return c.order[c.node] + uint64(c.attribute+1) }

func (c *cursor) NodeType() xpath.NodeType {
	switch {
	case c.attribute >= 0:
		return xpath.AttributeNode
	case c.node.Type == html.ElementNode:
		return xpath.ElementNode
	case c.node.Type == html.TextNode:
		return xpath.TextNode
	case c.node.Type == html.CommentNode:
		return xpath.CommentNode
	}
	return xpath.RootNode
}

func (c *cursor) name() (prefix, local string) {
	switch {
	case c.attribute >= 0:
		local = c.node.Attr[c.attribute].Key
	case c.node.Type == html.ElementNode:
		local = c.node.Data
	}
	if prefix, rest, found := strings.Cut(local, ":"); found {
		return prefix, rest
	}
	return "", local
}

func (c *cursor) LocalName() string {
	_, local := c.name()
	return local
}

func (c *cursor) Prefix() string {
	prefix, _ := c.name()
	if prefix == "" && c.NamespaceURL() != "" {
		return c.defaultPrefix
	}
	return prefix
}

func (c *cursor) NamespaceURL() string {
	prefix, _ := c.name()
	if c.isHTML || prefix == "" && c.attribute >= 0 {
		return ""
	}
	return inherited(c.node, strings.TrimSuffix("xmlns:"+prefix, ":"))
}

// inherited returns an attribute of an element, or of the nearest one above it that has it.
func inherited(n *html.Node, name string) string {
	for ; n != nil; n = n.Parent {
		if value, found := attribute(n, name); found {
			return value
		}
	}
	return ""
}

func (c *cursor) Value() string {
	switch {
	case c.attribute >= 0:
		return c.node.Attr[c.attribute].Val
	case c.node.Type == html.TextNode || c.node.Type == html.CommentNode:
		return c.node.Data
	}
	return textOf(c.node)
}

func (c *cursor) Copy() xpath.NodeNavigator { return new(*c) }
func (c *cursor) MoveToRoot()               { c.node, c.attribute = c.root, -1 }

func (c *cursor) MoveTo(other xpath.NodeNavigator) bool {
	*c = *other.(*cursor)
	return true
}

func (c *cursor) MoveToParent() bool {
	if c.attribute < 0 {
		return c.move(c.node.Parent, nil)
	}
	c.attribute = -1
	return true
}

func (c *cursor) MoveToNextAttribute() bool {
	for i := c.attribute + 1; i < len(c.node.Attr) && c.node.Type == html.ElementNode; i++ {
		if !declaresNamespace(c.node.Attr[i]) {
			c.attribute = i
			return true
		}
	}
	return false
}

func declaresNamespace(a html.Attribute) bool { return strings.HasPrefix(a.Key+":", "xmlns:") }

func next(n *html.Node) *html.Node     { return n.NextSibling }
func previous(n *html.Node) *html.Node { return n.PrevSibling }

func (c *cursor) MoveToChild() bool    { return c.move(c.node.FirstChild, next) }
func (c *cursor) MoveToNext() bool     { return c.move(c.node.NextSibling, next) }
func (c *cursor) MoveToPrevious() bool { return c.move(c.node.PrevSibling, previous) }

func (c *cursor) MoveToFirst() bool {
	return c.node.PrevSibling != nil && c.move(c.node.Parent.FirstChild, next)
}

// move goes to a node, or onward from it past those of which the engine knows nothing.
func (c *cursor) move(to *html.Node, onward func(*html.Node) *html.Node) bool {
	if err := c.ctx.Err(); err != nil {
		panic(err)
	}
	for to != nil && (to.Type == html.RawNode || to.Type == html.DoctypeNode) {
		to = onward(to)
	}
	if to == nil || c.attribute >= 0 {
		return false
	}
	c.node = to
	return true
}
