package markup

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/toolpipe/toolpipe/builtins/internal/textio"
)

// A printer writes nodes as XML, or as HTML.
type printer struct {
	out                        textio.Writer
	asHTML                     bool
	indent                     string // one level of it; "" keeps the layout
	asciiText, asciiAttributes bool   // other characters become references
}

var (
	xmlText       = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\r", "&#13;")
	xmlAttribute  = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\r", "&#13;", `"`, "&quot;", "\n", "&#10;", "\t", "&#9;")
	htmlText      = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\u00a0", "&nbsp;")
	htmlAttribute = strings.NewReplacer("&", "&amp;", `"`, "&quot;", "\u00a0", "&nbsp;")
)

func among(names, name string) bool { return strings.Contains(" "+names+" ", " "+name+" ") }

func (p *printer) escaped(text string, ascii bool) {
	if !ascii {
		p.out.WriteString(text)
		return
	}
	for _, r := range text {
		if r < 0x80 {
			p.out.WriteByte(byte(r))
		} else {
			fmt.Fprintf(p.out, "&#x%X;", r)
		}
	}
}

func (p *printer) attribute(a html.Attribute) {
	escapes := xmlAttribute
	if p.asHTML {
		escapes = htmlAttribute
	}
	p.out.WriteString(" " + strings.TrimPrefix(a.Namespace+":", ":") + a.Key + `="`)
	p.escaped(escapes.Replace(a.Val), p.asciiAttributes)
	p.out.WriteByte('"')
}

// node prints n. A depth below zero keeps its layout.
func (p *printer) node(n *html.Node, depth int) {
	switch {
	case n.Type == html.ElementNode:
		p.element(n, depth)
	case n.Type == html.CommentNode:
		p.out.WriteString("<!--" + n.Data + "-->")
	case n.Type == html.DoctypeNode:
		_ = html.Render(p.out, n) // the writer keeps its errors
	case n.Type == html.RawNode:
		p.out.WriteString(n.Data)
	case n.Namespace == cdata:
		p.out.WriteString("<![CDATA[" + n.Data + "]]>")
	case !p.asHTML:
		p.escaped(xmlText.Replace(n.Data), p.asciiText)
	case among("script style xmp iframe noembed noframes plaintext", n.Parent.Data):
		p.out.WriteString(n.Data)
	default:
		p.out.WriteString(htmlText.Replace(n.Data))
	}
}

func (p *printer) element(n *html.Node, depth int) {
	p.out.WriteString("<" + n.Data)
	for _, declarations := range []bool{true, false} {
		for _, a := range n.Attr {
			if declarations == (declaresNamespace(a) || p.asHTML) {
				p.attribute(a)
			}
		}
	}
	if n.FirstChild == nil && !p.asHTML {
		p.out.WriteString("/>")
		return
	}
	p.out.WriteByte('>')
	if p.asHTML && among("area base br col embed hr img input link meta param source track wbr", n.Data) {
		return
	}
	children := slices.Collect(n.ChildNodes())
	if p.indent == "" || depth < 0 || len(children) == 0 || slices.ContainsFunc(children, func(n *html.Node) bool { return n.Type == html.TextNode }) {
		for _, child := range children {
			p.node(child, -1)
		}
	} else {
		for _, child := range children {
			p.out.WriteString("\n" + strings.Repeat(p.indent, depth+1))
			p.node(child, depth+1)
		}
		p.out.WriteString("\n" + strings.Repeat(p.indent, depth))
	}
	p.out.WriteString("</" + n.Data + ">")
}

// dropBlanks removes the white space that only lays out the elements below n.
func dropBlanks(n *html.Node) {
	if space, _ := attribute(n, "xml:space"); space == "preserve" || n.Data == "pre" && n.DataAtom != 0 {
		return
	}
	hasText := false
	for _, child := range slices.Collect(n.ChildNodes()) {
		if isBlank(child) && !hasText && n.FirstChild != n.LastChild {
			n.RemoveChild(child)
		} else if child.Type == html.TextNode {
			hasText = true
		}
		dropBlanks(child)
	}
}
