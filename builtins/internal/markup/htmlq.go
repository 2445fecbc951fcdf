package markup

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"

	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/shell/command"
)

type extractor struct {
	input, output, base                string
	attributes, removals               []string
	text, noBlanks, pretty, detectBase bool
}

// Htmlq runs htmlq.
func Htmlq(c *command.Call) error {
	e, f := &extractor{input: "-"}, c.Flags()
	f.Bool(&e.text, "-t, --text", "print only the text")
	f.List(&e.attributes, "-a, --attribute, --attributes=NAME", "print only this attribute")
	f.Bool(&e.noBlanks, "-w, -i, --ignore-whitespace", "with --text, print each piece of text on a line, and skip blank ones")
	f.Bool(&e.pretty, "-p, --pretty", "indent the elements that hold no text")
	f.List(&e.removals, "-r, --remove-nodes=SELECTOR", "remove these elements from each match")
	f.String(&e.base, "-b, --base=URL", "make links absolute, starting from URL")
	f.Bool(&e.detectBase, "-B, --detect-base", "start from the page's <base>, if it has one")
	f.String(&e.input, "-f, --filename=FILE", "read FILE, not stdin")
	f.String(&e.output, "-o, --output=FILE", "write to FILE")
	selectors := f.Operands()
	data, err := textio.ReadFile(c, e.input)
	if err != nil {
		return err
	}
	root, err := parseHTML(data)
	if err != nil {
		return err
	}
	matches, err := selectAll(root, cmp.Or(strings.Join(selectors, " "), "html"))
	if err := cmp.Or(err, e.resolveLinks(root), e.remove(matches)); err != nil {
		return err
	}
	return textio.WriteOperand(c, e.output, func(out textio.Writer) error {
		for _, match := range matches {
			e.print(out, match)
		}
		return nil
	})
}

func selectAll(root *html.Node, selector string) ([]*html.Node, error) {
	compiled, err := cascadia.ParseGroup(selector)
	if err != nil {
		return nil, fmt.Errorf("bad selector '%s': %w", selector, err)
	}
	return cascadia.QueryAll(root, compiled), nil
}

func (e *extractor) remove(matches []*html.Node) error {
	for _, selector := range e.removals {
		for _, match := range matches {
			unwanted, err := selectAll(match, selector)
			if err != nil {
				return err
			}
			for _, n := range unwanted {
				n.Parent.RemoveChild(n)
			}
		}
	}
	return nil
}

func (e *extractor) resolveLinks(root *html.Node) error {
	if bases, _ := selectAll(root, "base[href]"); e.detectBase && len(bases) > 0 {
		e.base, _ = attribute(bases[0], "href")
	}
	base, err := url.Parse(e.base)
	if err != nil || e.base == "" {
		return err
	}
	links, err := selectAll(root, "a[href], area[href], link[href]")
	for _, n := range links {
		href := &n.Attr[slices.IndexFunc(n.Attr, func(a html.Attribute) bool { return a.Key == "href" })]
		if absolute, err := base.Parse(href.Val); err == nil {
			href.Val = absolute.String()
		}
	}
	return err
}

func (e *extractor) print(out textio.Writer, n *html.Node) {
	switch {
	case len(e.attributes) > 0:
		for _, name := range e.attributes {
			if value, found := attribute(n, name); found {
				out.WriteString(value + "\n")
			}
		}
		return
	case e.text && e.noBlanks:
		for below := range n.Descendants() {
			if below.Type == html.TextNode && !isBlank(below) {
				out.WriteString(below.Data + "\n")
			}
		}
	case e.text:
		out.WriteString(textOf(n))
	case e.pretty:
		dropBlanks(n)
		(&printer{out: out, asHTML: true, indent: "  "}).node(n, 0)
	default:
		(&printer{out: out, asHTML: true}).node(n, 0)
	}
	out.WriteByte('\n')
}
