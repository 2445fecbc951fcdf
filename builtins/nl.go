package builtins

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/internal/text/cformat"
	"github.com/toolpipe/toolpipe/internal/text/regex"
	"github.com/toolpipe/toolpipe/shell/command"
)

var nlCommand = command.Command{
	Name:    "nl",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "Print files with line numbers.",
	Help:    "A STYLE is a (all lines), t (those not empty), n (none) or pREGEX (those that match).",
	Run:     runNl,
}

type nlStyle struct {
	kind    byte
	pattern *regex.Regexp
}

func (s *nlStyle) set(text string) (err error) {
	if text == "" || !strings.Contains("atnp", text[:1]) {
		return fmt.Errorf("invalid numbering style: ‘%s’", text)
	}
	s.kind = text[0]
	if s.kind == 'p' {
		s.pattern, err = regex.Compile(text[1:], regex.Options{})
	}
	return err
}

type nlRun struct {
	c                   *command.Call
	styles              [3]nlStyle // footer, body and header, as one to three marks start them
	style               *nlStyle
	mark, format, gap   string
	first, step, number int64
	width               int
	blankRun, blanks    int
	keepCounting        bool
	layout              cformat.Spec
	digits              []byte
}

func runNl(c *command.Call) error {
	n := nlRun{c: c, styles: [3]nlStyle{{kind: 'n'}, {kind: 't'}, {kind: 'n'}}, mark: `\:`, format: "rn", gap: "\t", first: 1, step: 1, width: 6, blankRun: 1}
	signed := func(p *int64, what string) func(string) error {
		return func(text string) (err error) {
			if *p, err = strconv.ParseInt(text, 10, 64); err != nil {
				return fmt.Errorf("invalid %s: ‘%s’", what, text)
			}
			return nil
		}
	}
	flags := c.Flags()
	flags.Func("-b, --body-numbering=STYLE", "which lines to number; t by default", n.styles[1].set)
	flags.Func("-f, --footer-numbering=STYLE", "which lines of a footer to number", n.styles[0].set)
	flags.Func("-h, --header-numbering=STYLE", "which lines of a header to number", n.styles[2].set)
	flags.String(&n.mark, "-d, --section-delimiter=CC", "one, two or three of these on a line start a footer, body or header")
	flags.Func("-i, --line-increment=N", "count in steps of N", signed(&n.step, "line number increment"))
	flags.Int(&n.blankRun, "-l, --join-blank-lines=N", "count N empty lines as one")
	flags.String(&n.format, "-n, --number-format=FORMAT", "ln (left), rn (right) or rz (with zeros)")
	flags.Bool(&n.keepCounting, "-p, --no-renumber", "do not start again in each section")
	flags.String(&n.gap, "-s, --number-separator=TEXT", "put TEXT after the number")
	flags.Func("-v, --starting-line-number=N", "start at N", signed(&n.first, "starting line number"))
	flags.Int(&n.width, "-w, --number-width=N", "pad numbers to N columns")
	names := flags.Operands()
	switch {
	case n.format != "ln" && n.format != "rn" && n.format != "rz":
		return fmt.Errorf("invalid line numbering format: ‘%s’", n.format)
	case n.width == 0:
		return errors.New("invalid line number field width: ‘0’: Numerical result out of range")
	case len(n.mark) == 1:
		n.mark += ":"
	}
	n.layout = cformat.Spec{Left: n.format == "ln", Zero: n.format == "rz", Width: n.width, Precision: -1}
	n.style, n.number = &n.styles[1], n.first
	textio.EachLine(c, names, '\n', n.print)
	return nil
}

func (n *nlRun) print(line []byte, _ bool) {
	out := n.c.Stdout
	switch section := n.section(line); {
	case section > 0:
		n.style, line = &n.styles[section-1], nil
		if !n.keepCounting {
			n.number = n.first
		}
	case n.numbers(line):
		if n.format == "rn" && n.number >= 0 { // the usual case, and quicker
			textio.WriteNumber(out, n.number, n.width)
		} else {
			n.digits = n.layout.AppendInt(n.digits[:0], 'd', n.number)
			out.Write(n.digits)
		}
		out.WriteString(n.gap)
		n.number += n.step
	default:
		textio.Repeat(out, ' ', n.width+len(n.gap))
	}
	out.Write(line)
	out.WriteByte('\n')
}

// section returns how many marks make up the line, or 0.
func (n *nlRun) section(line []byte) int {
	for count := 1; count <= 3 && n.mark != ""; count++ {
		if len(line) == count*len(n.mark) && line[0] == n.mark[0] && string(line) == strings.Repeat(n.mark, count) {
			return count
		}
	}
	return 0
}

func (n *nlRun) numbers(line []byte) bool {
	switch n.style.kind {
	case 'a':
		n.blanks++
		if len(line) == 0 && n.blanks < n.blankRun {
			return false
		}
		n.blanks = 0
		return true
	case 'p':
		found, err := n.style.pattern.Match(line)
		if err != nil {
			n.c.Errorf("%s", err)
		}
		return found
	}
	return n.style.kind == 't' && len(line) > 0
}
