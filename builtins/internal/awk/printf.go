package awk

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/internal/text/cformat"
)

// A format is a parsed printf format.
type format []conversion

// A conversion is literal text and then, unless its Verb is 0, an argument.
// Arguments count from 1; 0 stands for none.
type conversion struct {
	cformat.Spec
	literal                     string
	argument, widthAt, placesAt int
}

var defaultNumberFormat = parseFormat("%.6g")

func parseFormat(text string) (f format) {
	used := 0
	for text != "" {
		literal, rest, found := strings.Cut(text, "%")
		c := conversion{literal: literal}
		text = rest
		if found {
			before := used
			text = c.parse(rest, &used)
			switch {
			case c.Verb == '%':
				c, used = conversion{literal: literal + "%"}, before
			case strings.IndexByte("cdiouxXeEfFgGaAs", c.Verb) < 0:
				c, used = conversion{literal: literal + "%" + rest[:len(rest)-len(text)]}, before
			}
		}
		f = append(f, c)
	}
	return f
}

func (c *conversion) parse(s string, used *int) (rest string) {
	c.argument, s = cutPosition(s)
	orNext := func(position int) int {
		if position == 0 {
			*used++
			return *used
		}
		return position
	}
	c.Spec, s = cformat.Cut(s, func(text string, isPrecision bool) (int, string) {
		at, rest := cutPosition(text)
		if isPrecision {
			c.placesAt = orNext(at)
		} else {
			c.widthAt = orNext(at)
		}
		return 0, rest
	})
	s = strings.TrimLeft(s, "hlLjzt")
	if s == "" {
		return ""
	}
	c.Verb, c.argument = s[0], orNext(c.argument)
	return s[1:]
}

// cutPosition takes the 2$ of %2$s.
func cutPosition(s string) (position int, rest string) {
	position, rest = cformat.Count(s)
	if position > 0 && strings.HasPrefix(rest, "$") {
		return position, rest[1:]
	}
	return 0, s
}

// numberFormat parses OFMT or CONVFMT, which cannot ask for a number's text in turn.
func numberFormat(text string) format {
	f := parseFormat(text)
	if slices.ContainsFunc(f, func(c conversion) bool { return c.Verb == 's' }) {
		return defaultNumberFormat
	}
	return f
}

func (in *interp) appendFormatted(dst []byte, f format, args []value) []byte {
	for i := range f {
		c := &f[i]
		dst = append(dst, c.literal...)
		if c.Verb == 0 {
			continue
		}
		if max(c.argument, c.widthAt, c.placesAt) > len(args) {
			in.fatalf("not enough arguments to satisfy format string")
		}
		spec := c.Spec
		if c.widthAt > 0 {
			spec.SetWidth(toInt(args[c.widthAt-1].toNumber()))
		}
		if c.placesAt > 0 {
			spec.Precision = toInt(args[c.placesAt-1].toNumber())
		}
		dst = in.appendConversion(dst, spec, args[c.argument-1])
	}
	return dst
}

func (in *interp) appendConversion(dst []byte, spec cformat.Spec, v value) []byte {
	spec.Bytes = in.bytes
	switch spec.Verb {
	case 's':
		return spec.AppendText(dst, in.toText(v))
	case 'c':
		spec.Precision = -1
		return spec.AppendText(dst, in.character(v))
	}
	f := v.toNumber()
	if !isFinite(f) {
		text := nonFiniteText(f)
		spec.Precision = -1
		if spec.Verb < 'a' {
			text = strings.ToUpper(text)
		}
		return spec.AppendText(dst, text)
	}
	signed := spec.Verb == 'd' || spec.Verb == 'i'
	switch {
	case !signed && strings.IndexByte("uoxX", spec.Verb) < 0:
	case -(1<<63) <= f && f < 1<<63:
		return spec.AppendInt(dst, spec.Verb, int64(f))
	case signed:
		return spec.AppendDigits(dst, f < 0, strconv.AppendFloat(nil, math.Abs(f), 'f', 0, 64))
	case 0 < f && f < 1<<64:
		return spec.AppendInt(dst, spec.Verb, int64(uint64(f)))
	default:
		spec.Verb = 'g'
	}
	return spec.AppendFloat(dst, f)
}

// character is the text of %c.
func (in *interp) character(v value) string {
	if f, ok := v.numeric(); ok {
		if code := rune(toInt(f)); !in.bytes && utf8.ValidRune(code) {
			return string(code)
		}
		return string([]byte{byte(toInt(f))})
	}
	if text := in.toText(v); text != "" {
		return text[:in.skipCharacters(text, 0, 1)]
	}
	return "\x00"
}

// formatter compiles a format and its arguments into a function that appends to the scratch buffer.
func (c *compiler) formatter(items []*node) func() {
	in := c.interp
	if len(items) == 0 {
		return func() {}
	}
	source, args := c.text(items[0]), compileEach(items[1:], c.value)
	var parsed format
	var last string
	return func() {
		text, base := source(), len(in.arguments)
		for _, arg := range args {
			v := arg()
			in.arguments = append(in.arguments, v)
		}
		if text != last {
			last, parsed = text, parseFormat(text)
		}
		in.scratch = in.appendFormatted(in.scratch, parsed, in.arguments[base:])
		in.arguments = in.arguments[:base]
	}
}

func (c *compiler) printer(items []*node) func() {
	in := c.interp
	if len(items) == 0 {
		items = []*node{wholeRecordNode}
	}
	args := compileEach(items, c.value)
	return func() {
		for i, arg := range args {
			v := arg()
			if i > 0 {
				in.scratch = append(in.scratch, in.outputSeparator...)
			}
			in.scratch = in.appendValue(in.scratch, v, in.outputFormat)
		}
		in.scratch = append(in.scratch, in.outputTerminator...)
	}
}

func (c *compiler) print(n *node) statement {
	in := c.interp
	compile := c.printer
	if n.op == printfOp {
		compile = c.formatter
	}
	produce := compile(n.args[1:])
	var destination func() string
	if n.args[0] != nil {
		destination = c.text(n.args[0])
		in.hasEffects, in.stdout.limit = true, stdioBuffer
	}
	return func() flow {
		start := len(in.scratch)
		produce()
		w := in.output
		if destination != nil {
			w = in.writerFor(n.text, destination())
		}
		in.write(w, in.scratch[start:])
		in.scratch = in.scratch[:start]
		return onward
	}
}
