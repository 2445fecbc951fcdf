package builtins

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/lines"
	"github.com/toolpipe/toolpipe/internal/text/cformat"
)

// xargsReader splits xargs's input into items.
type xargsReader struct {
	delimited bool
	delimiter byte
	last      string // the item that ends the input

	lines      *lines.Reader
	wholeLines bool   // blanks do not end an item
	rest       []byte // of the current line
	item       []byte
	err        error
}

func (r *xargsReader) setDelimiter(text string) error {
	r.delimited = true
	if len(text) == 1 {
		r.delimiter = text[0]
		return nil
	}
	if escape, ok := strings.CutPrefix(text, `\`); ok {
		base, digits := 8, escape
		if escape[0] == 'x' {
			base, digits = 16, escape[1:]
		}
		if value, err := strconv.ParseUint(digits, base, 8); err == nil {
			r.delimiter = byte(value)
			return nil
		} else if char, _, ok := cformat.CutEscape(escape); ok && escape[0] > '7' {
			r.delimiter = char
			return nil
		}
	}
	return fmt.Errorf("invalid input delimiter %s: it must be one character or an escape such as \\n", text)
}

func (r *xargsReader) start(in io.Reader, wholeLines bool) {
	if !r.delimited {
		r.delimiter = '\n'
	}
	r.lines, r.wholeLines = lines.NewReader(in, r.delimiter), wholeLines
}

func (r *xargsReader) nextLine() (ok bool) {
	if r.rest, ok = r.lines.Next(); !ok {
		r.err = r.lines.Err()
	}
	return ok
}

// next returns an item, and whether it ends a line that no trailing blank continues.
func (r *xargsReader) next() (item string, endsLine, ok bool) {
	if r.delimited {
		ok = r.nextLine()
		return xargsArgument(r.rest), true, ok
	}
	for r.rest = bytes.TrimLeft(r.rest, " \t\r\f\v"); len(r.rest) == 0; r.rest = bytes.TrimLeft(r.rest, " \t\r\f\v") {
		if !r.nextLine() {
			return "", false, false
		}
	}
	if !r.readItem() || r.last != "" && string(r.item) == r.last {
		return "", false, false
	}
	return xargsArgument(r.item), len(r.rest) == 0, true
}

// xargsArgument cuts an item at NUL, which no argument can hold.
func xargsArgument(item []byte) string {
	before, _, _ := bytes.Cut(item, []byte{0})
	return string(before)
}

func (r *xargsReader) readItem() bool {
	r.item = r.item[:0]
	for len(r.rest) > 0 {
		switch char := r.rest[0]; {
		case (char == ' ' || char == '\t') && !r.wholeLines:
			return true
		case char == '\'' || char == '"':
			quoted, after, closed := bytes.Cut(r.rest[1:], r.rest[:1])
			if !closed {
				kind := map[byte]string{'\'': "single", '"': "double"}[char]
				r.err = fmt.Errorf("unmatched %s quote; by default quotes are special to xargs unless you use the -0 option", kind)
				return false
			}
			r.item, r.rest = append(r.item, quoted...), after
		case char == '\\' && len(r.rest) > 1:
			r.item, r.rest = append(r.item, r.rest[1]), r.rest[2:]
		case char == '\\':
			if r.lines.Terminated() {
				r.item = append(r.item, '\n')
			}
			r.nextLine()
		default:
			r.item, r.rest = append(r.item, char), r.rest[1:]
		}
	}
	return r.err == nil
}
