// Package markup is xmllint and htmlq. XML and HTML both become a tree of html.Node, which the
// engines for XPath and CSS walk. Names keep their prefixes; nothing outside a document is ever read.
package markup

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxDepth       = 512
	maxEntityBytes = 10 << 20

	// What XML has beyond HTML. A processing instruction or a DOCTYPE is an html.RawNode.
	cdata = "cdata" // the Namespace of a text node
)

// A document is a parsed file.
type document struct {
	root                          *html.Node
	isHTML                        bool
	version, encoding, standalone string // of the XML declaration
}

func withoutBOM(data []byte) []byte {
	data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return data
}

func parseHTML(data []byte) (*html.Node, error) {
	data = withoutBOM(data)
	if !utf8.Valid(data) {
		encoding, _, _ := charset.DetermineEncoding(data, "")
		data, _ = encoding.NewDecoder().Bytes(data)
	}
	return html.ParseWithOptions(bytes.NewReader(data), html.ParseOptionEnableScripting(false))
}

// parseHTMLAsWritten leaves out the tbody and head that only a browser would add, so that table/tr matches.
func parseHTMLAsWritten(data []byte) (*document, error) {
	const written = "data-written-in-source"
	var marked []byte
	ended := false // a browser moves even the white space after the body into it
	for tokens := html.NewTokenizer(bytes.NewReader(withoutBOM(data))); tokens.Next() != html.ErrorToken; {
		raw := string(tokens.Raw())
		switch token := tokens.Token(); {
		case token.Type == html.StartTagToken && (token.Data == "tbody" || token.Data == "head"):
			raw = raw[:len(token.Data)+1] + " " + written + "='' " + raw[len(token.Data)+1:]
		case token.Type == html.EndTagToken:
			ended = token.Data == "body" || token.Data == "html"
		case ended && strings.TrimSpace(raw) == "":
			continue
		}
		marked = append(marked, raw...)
	}
	root, err := parseHTML(marked)
	if err != nil {
		return nil, err
	}
	for _, n := range slices.Collect(root.Descendants()) {
		switch {
		case n.Type != html.ElementNode:
		case len(n.Attr) > 0 && n.Attr[0].Key == written:
			n.Attr = n.Attr[1:]
		case n.Data == "tbody" || n.Data == "head" && n.FirstChild == nil:
			for _, child := range slices.Collect(n.ChildNodes()) {
				n.RemoveChild(child)
				n.Parent.InsertBefore(child, n)
			}
			n.Parent.RemoveChild(n)
		}
	}
	return &document{root: root, isHTML: true, encoding: "UTF-8"}, nil
}

type xmlParser struct {
	*document
	name    string
	data    []byte
	decoder *xml.Decoder
	open    *html.Node
	lines   []int // on which the open elements start
	faults  []error
	rooted  bool
}

func parseXML(name string, data []byte) (*document, error) {
	p := &xmlParser{document: &document{root: &html.Node{Type: html.DocumentNode}, version: "1.0"}, name: name, data: withoutBOM(data)}
	p.open = p.root
	if declaration, _, _ := bytes.Cut(p.data, []byte("?>")); bytes.HasPrefix(declaration, []byte("<?xml ")) {
		for _, pair := range regexp.MustCompile(`(\w+)\s*=\s*["']([^"']*)`).FindAllSubmatch(declaration, 3) {
			if field := map[string]*string{"version": &p.version, "encoding": &p.encoding, "standalone": &p.standalone}[string(pair[1])]; field != nil {
				*field = string(pair[2])
			}
		}
	}
	if encoding, name := charset.Lookup(p.encoding); encoding != nil && name != "utf-8" {
		p.encoding = "UTF-8"
		if !strings.HasPrefix(name, "utf-16") { // which has a BOM
			p.data, _ = encoding.NewDecoder().Bytes(p.data)
		}
	}
	p.decoder = xml.NewDecoder(bytes.NewReader(p.data))
	p.decoder.CharsetReader = func(_ string, in io.Reader) (io.Reader, error) { return in, nil }
	err := p.parse()
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		err = errors.New(syntax.Msg)
	}
	if err != nil {
		p.fault(err)
	}
	return p.document, errors.Join(p.faults...)
}

// fault notes an error as libxml2 shows it: with its line, and a mark where the parser stands.
func (p *xmlParser) fault(err error) {
	const width = 80
	line, column := p.decoder.InputPos()
	before := min(column-1, width-1)
	rest := p.data[max(int(p.decoder.InputOffset())-before, 0):]
	shown, _, _ := strings.Cut(string(rest[:min(len(rest), width)]), "\n")
	indent := regexp.MustCompile(`[^\t]+`).ReplaceAllStringFunc(shown[:min(before, len(shown))], func(text string) string { return strings.Repeat(" ", len(text)) })
	p.faults = append(p.faults, fmt.Errorf("%s:%d: parser error : %w\n%s\n%s^", p.name, line, err, strings.ToValidUTF8(strings.TrimSuffix(shown, "\r"), ""), indent))
}

func (p *xmlParser) openTag() string {
	return fmt.Sprintf("%s line %d", p.open.Data, p.lines[len(p.lines)-1])
}

// end goes on after a tag that does not match, since what follows tells which one is missing.
func (p *xmlParser) end(name string) error {
	const mostFaults = 10
	if p.open == p.root {
		return errors.New("Extra content at the end of the document")
	}
	if p.open.Data != name {
		err := fmt.Errorf("Opening and ending tag mismatch: %s and %s", p.openTag(), name)
		if len(p.faults) == mostFaults-1 {
			return err
		}
		p.fault(err)
	}
	p.open, p.lines = p.open.Parent, p.lines[:len(p.lines)-1]
	return nil
}

func (p *xmlParser) parse() error {
	for {
		start := p.decoder.InputOffset()
		token, err := p.decoder.RawToken()
		switch {
		case err == nil:
			err = p.add(token, p.data[start:p.decoder.InputOffset()], start == 0)
		case !errors.Is(err, io.EOF):
		case p.open != p.root:
			err = errors.New("Premature end of data in tag " + p.openTag())
		case !p.rooted:
			err = errors.New("Document is empty")
		default:
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func fullName(name xml.Name) string { return strings.TrimPrefix(name.Space+":", ":") + name.Local }

func (p *xmlParser) add(token xml.Token, source []byte, first bool) error {
	switch token := token.(type) {
	case xml.StartElement:
		return p.start(token, source)
	case xml.EndElement:
		return p.end(fullName(token.Name))
	case xml.CharData:
		text := &html.Node{Type: html.TextNode, Data: string(token)}
		if bytes.HasPrefix(source, []byte("<![CDATA[")) {
			text.Namespace = cdata
		}
		if p.open != p.root {
			p.open.AppendChild(text)
		} else if !isBlank(text) {
			return errors.New("Text outside the root element")
		}
	case xml.Comment:
		p.open.AppendChild(&html.Node{Type: html.CommentNode, Data: string(token)})
	case xml.ProcInst:
		if token.Target != "xml" {
			p.open.AppendChild(&html.Node{Type: html.RawNode, Data: string(source)})
		} else if !first {
			return errors.New("XML declaration allowed only at the start of the document")
		}
	case xml.Directive:
		if p.rooted || !bytes.HasPrefix(token, []byte("DOCTYPE")) {
			return errors.New("Misplaced declaration")
		}
		p.open.AppendChild(&html.Node{Type: html.RawNode, Data: declarationsOnLines(string(source))})
		return p.declareEntities(string(token))
	}
	return nil
}

func (p *xmlParser) start(token xml.StartElement, source []byte) error {
	switch {
	case p.rooted && p.open == p.root:
		return errors.New("Extra content at the end of the document")
	case len(p.lines) == maxDepth:
		return fmt.Errorf("Excessive depth in document: %d", maxDepth)
	}
	element, seen := &html.Node{Type: html.ElementNode, Data: fullName(token.Name)}, map[xml.Name]bool{}
	for _, attribute := range token.Attr {
		if seen[attribute.Name] {
			return fmt.Errorf("Attribute %s redefined", fullName(attribute.Name))
		}
		seen[attribute.Name] = true
		if !bytes.Contains(source, []byte("&#")) { // only a reference gives a line break or a tab
			attribute.Value = blanksToSpaces.Replace(attribute.Value)
		}
		element.Attr = append(element.Attr, html.Attribute{Key: fullName(attribute.Name), Val: attribute.Value})
	}
	p.open.AppendChild(element)
	line, _ := p.decoder.InputPos()
	p.open, p.lines, p.rooted = element, append(p.lines, line-bytes.Count(source, []byte("\n"))), true
	return nil
}

var blanksToSpaces = strings.NewReplacer("\n", " ", "\t", " ")

func declarationsOnLines(doctype string) string {
	head, subset, found := strings.Cut(doctype, "[")
	declarations := regexp.MustCompile(`(?s)<!--.*?-->|<(?:"[^"]*"|'[^']*'|[^>])*>|%[^;\s]+;`).FindAllString(subset, -1)
	if !found || len(declarations) == 0 {
		return doctype
	}
	return strings.TrimSpace(head) + " [\n" + strings.Join(declarations, "\n") + "\n]>"
}

// declareEntities makes known those that are plain text, if all their uses together stay within the limit.
func (p *xmlParser) declareEntities(doctype string) error {
	p.decoder.Entity = map[string]string{}
	reference, total := regexp.MustCompile(`&([^&;\s]+);`), 0
	count := func(text []byte) bool {
		for _, use := range reference.FindAllSubmatch(text, -1) {
			total += len(p.decoder.Entity[string(use[1])])
		}
		return total <= maxEntityBytes
	}
	for _, found := range regexp.MustCompile(`<!ENTITY\s+([^%\s]+)\s+(?:"([^"<]*)"|'([^'<]*)')`).FindAllStringSubmatch(doctype, -1) {
		name, value := found[1], found[2]+found[3]
		if !count([]byte(value)) {
			break
		}
		decoder := xml.NewDecoder(strings.NewReader("<a>" + value + "</a>"))
		decoder.Entity = p.decoder.Entity
		if _, declared := p.decoder.Entity[name]; !declared && decoder.Decode(&value) == nil {
			p.decoder.Entity[name] = value
		}
	}
	if len(p.decoder.Entity) > 0 && !count(p.data[p.decoder.InputOffset():]) {
		return fmt.Errorf("the entities stand for more than %d MB of text", maxEntityBytes>>20)
	}
	return nil
}

func isBlank(n *html.Node) bool {
	return n.Type == html.TextNode && n.Namespace != cdata && strings.Trim(n.Data, " \t\r\n") == ""
}

func attribute(n *html.Node, name string) (value string, found bool) {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val, true
		}
	}
	return "", false
}

func textOf(n *html.Node) string {
	var text strings.Builder
	for below := range n.Descendants() {
		if below.Type == html.TextNode {
			text.WriteString(below.Data)
		}
	}
	return text.String()
}
