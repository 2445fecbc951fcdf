package markup

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"

	"github.com/toolpipe/toolpipe/builtins/internal/cmdline"
	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/shell/command"
)

type linter struct {
	c                                                                 *command.Call
	xpath, output, encoding                                           string
	html, xmlOut, canonical, format, quiet, noBlanks, noCDATA, noType bool
}

const statusXPath = 10

// Xmllint runs xmllint.
func Xmllint(c *command.Call) error {
	l := &linter{c: c}
	names := l.parseFlags()
	var status error
	for _, name := range names {
		d, err := l.read(name)
		switch {
		case err != nil:
			fmt.Fprintln(c.Stderr, command.Describe(err))
			status = command.Exit(1)
		case l.xpath != "":
			if err := l.printQuery(d); err != nil && c.Ctx.Err() == nil {
				fmt.Fprintln(c.Stderr, err)
				status = command.Exit(statusXPath)
			}
		case !l.quiet:
			if err := textio.WriteOperand(c, l.output, func(out textio.Writer) error { l.printDocument(out, d); return nil }); err != nil {
				return err
			}
		}
	}
	return cmp.Or(c.Ctx.Err(), status)
}

func (l *linter) parseFlags() []string {
	l.c.Args = slices.Clone(l.c.Args)
	for i, arg := range l.c.Args { // xmllint takes -noout for --noout
		if len(arg) > 2 && arg[0] == '-' && arg[1] != '-' && (i == 0 || l.c.Args[i-1] != "--xpath") {
			l.c.Args[i] = "-" + arg
		}
	}
	f := l.c.Flags()
	f.String(&l.xpath, "--xpath=EXPRESSION", "print what an XPath expression gives; status 10 if that is no node")
	f.Bool(&l.html, "--html", "read HTML")
	f.Bool(&l.xmlOut, "--xmlout", "with --html, print XML")
	f.Bool(&l.format, "--format", "indent by two spaces, or by $XMLLINT_INDENT")
	f.Func("--pretty=STYLE", "1 is --format, and 0 is not", func(style string) (err error) {
		l.format = style == "1"
		_, err = cmdline.Choice("--pretty", style, "0", "1")
		return err
	})
	f.Bool(&l.canonical, "--c14n, --c14n11", "print canonical XML, with comments")
	f.Bool(&l.quiet, "--noout", "only check that the document is well-formed")
	f.Bool(&l.noBlanks, "--noblanks", "drop the white space between elements")
	f.Bool(&l.noCDATA, "--nocdata", "print CDATA sections as text")
	f.Bool(&l.noType, "--dropdtd", "drop the DOCTYPE")
	f.String(&l.output, "-o, --output=FILE", "write the document to FILE")
	f.Func("--encode=ENCODING", "declare UTF-8, and print its characters as they are", func(name string) error {
		l.encoding = name
		if !strings.EqualFold(strings.ReplaceAll(name, "-", ""), "utf8") {
			return command.Unsupported("--encode "+name, "use UTF-8, then iconv")
		}
		return nil
	})
	f.Accept("--noent, --nonet, --nowarning, --nocatalogs, --nodefdtd, --quiet, --huge", "this is how it always works")
	f.Refuse("--valid, --postvalid, --dtdvalid, --schema, --relaxng, --schematron", "--noout checks only that a document is well-formed; test the rest with --xpath")
	f.Refuse("--recover", "mend the line that the error names, or try --html")
	f.Refuse("--exc-c14n, --nsclean", "use --c14n")
	f.Refuse("--shell, --stream, --sax, --debug, --xinclude, --loaddtd, --dtdattr, --pattern", "use --xpath")
	return f.AtLeast(1)
}

func (l *linter) read(name string) (*document, error) {
	data, err := textio.ReadFile(l.c, name)
	if err != nil {
		return nil, err
	}
	if l.html {
		return parseHTMLAsWritten(data)
	}
	d, err := parseXML(name, data)
	if err != nil {
		return nil, err
	}
	if l.format || l.noBlanks {
		dropBlanks(d.root)
	}
	for n := range d.root.Descendants() {
		if l.noCDATA {
			n.Namespace = ""
		}
	}
	return d, nil
}

func (l *linter) printDocument(out textio.Writer, d *document) {
	if l.canonical {
		printCanonical(out, d)
		return
	}
	encoding := cmp.Or(l.encoding, d.encoding)
	p := &printer{out: out, asHTML: d.isHTML && !l.xmlOut, asciiText: encoding == "", asciiAttributes: encoding == ""}
	if l.format && !p.asHTML {
		indent, _ := l.c.Shell.LookupEnv("XMLLINT_INDENT")
		p.indent = cmp.Or(indent, "  ")
	}
	if !p.asHTML {
		out.WriteString("<?xml")
		for _, a := range []html.Attribute{{Key: "version", Val: cmp.Or(d.version, "1.0")}, {Key: "encoding", Val: encoding}, {Key: "standalone", Val: d.standalone}} {
			if a.Val != "" {
				p.attribute(a)
			}
		}
		out.WriteString("?>\n")
	}
	for n := range d.root.ChildNodes() {
		if !l.noType || n.Type != html.DoctypeNode && !strings.HasPrefix(n.Data, "<!DOCTYPE") {
			p.node(n, 0)
			out.WriteByte('\n')
		}
	}
}

func (l *linter) printQuery(d *document) error {
	if strings.Contains(l.xpath, "processing-instruction(") || strings.Contains(l.xpath, "namespace::") {
		return command.Unsupported("XPath for processing instructions and namespace nodes", "use grep, or namespace-uri()")
	}
	result, err := evaluate(l.c.Ctx, d, l.xpath)
	if err != nil {
		return fmt.Errorf("XPath error : %w", err)
	}
	out := l.c.Stdout
	switch result := result.(type) {
	case float64:
		out.WriteString(formatNumber(result) + "\n")
	case []cursor:
		if len(result) == 0 {
			return emptySet(d)
		}
		p := &printer{out: out, asciiAttributes: d.encoding == ""}
		for _, found := range result {
			switch {
			case found.attribute >= 0:
				p.attribute(found.node.Attr[found.attribute])
			case found.node == d.root:
				l.printDocument(out, d)
			default:
				p.node(found.node, 0)
			}
			out.WriteByte('\n')
		}
	default:
		out.Printf("%v\n", result)
	}
	return nil
}

func emptySet(d *document) error {
	for n := range d.root.Descendants() {
		if namespace, _ := attribute(n, "xmlns"); namespace != "" && !d.isHTML || n.Type == html.ElementNode && strings.Contains(n.Data, ":") {
			return errors.New(`XPath set is empty; an element in a namespace is matched by *[local-name()="NAME"]`)
		}
	}
	return errors.New("XPath set is empty")
}

// formatNumber keeps six digits, as the real program does, but never rounds away whole units or cents.
func formatNumber(n float64) string {
	if math.IsInf(n, 0) {
		return strings.TrimPrefix(fmt.Sprint(n), "+") + "inity"
	}
	digits := len(strconv.FormatFloat(math.Abs(n), 'f', 0, 64))
	return strconv.FormatFloat(n, 'g', max(6, digits+2), 64)
}
