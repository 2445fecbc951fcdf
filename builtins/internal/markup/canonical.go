package markup

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/toolpipe/toolpipe/builtins/internal/textio"
)

var (
	canonicalText      = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\r", "&#xD;")
	canonicalAttribute = strings.NewReplacer("&", "&amp;", "<", "&lt;", `"`, "&quot;", "\t", "&#x9;", "\n", "&#xA;", "\r", "&#xD;")
)

// printCanonical prints the form in which equal documents are equal bytes.
func printCanonical(out textio.Writer, d *document) {
	separator := ""
	for n := range d.root.ChildNodes() {
		if n.Type != html.DoctypeNode && !strings.HasPrefix(n.Data, "<!DOCTYPE") {
			out.WriteString(separator)
			printCanonicalNode(out, n)
			separator = "\n"
		}
	}
}

func printCanonicalNode(out textio.Writer, n *html.Node) {
	switch n.Type {
	case html.TextNode:
		out.WriteString(canonicalText.Replace(n.Data))
	case html.ElementNode:
		out.WriteString("<" + n.Data)
		for _, a := range canonicalAttributes(n) {
			out.WriteString(" " + a.Key + `="` + canonicalAttribute.Replace(a.Val) + `"`)
		}
		out.WriteByte('>')
		for child := range n.ChildNodes() {
			printCanonicalNode(out, child)
		}
		out.WriteString("</" + n.Data + ">")
	default:
		(&printer{out: out}).node(n, -1)
	}
}

// canonicalAttributes puts the declarations that say something new first, and the rest in the order of their namespaces.
func canonicalAttributes(n *html.Node) []html.Attribute {
	attributes := slices.DeleteFunc(slices.Clone(n.Attr), func(a html.Attribute) bool {
		return declaresNamespace(a) && inherited(n.Parent, a.Key) == a.Val
	})
	key := func(a html.Attribute) string {
		prefix, local, prefixed := strings.Cut(a.Key, ":")
		switch {
		case declaresNamespace(a):
			return "0" + local
		case !prefixed:
			return "1" + a.Key
		}
		return "2" + cmp.Or(inherited(n, "xmlns:"+prefix), "http://www.w3.org/XML/1998/namespace") + " " + local
	}
	slices.SortFunc(attributes, func(a, b html.Attribute) int { return cmp.Compare(key(a), key(b)) })
	return attributes
}
