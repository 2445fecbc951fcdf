package awk

import (
	"math"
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
		if text = rest; found {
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
	c.Precision = -1
	c.argument, s = cutPosition(s)
	orNext := func(position int) int {
		if position == 0 {
			*used++
			return *used
		}
		return position
	}
	count := func(s string) (n, at int, rest string) {
		if after, starred := strings.CutPrefix(s, "*"); starred {
			at, rest = cutPosition(after)
			return 0, orNext(at), rest
		}
		n, rest = cformat.Count(s)
		return n, 0, rest
	}
	for s != "" && c.SetFlag(s[0]) {
		s = s[1:]
	}
	if c.Width, c.widthAt, s = count(s); strings.HasPrefix(s, ".") {
		c.Precision, c.placesAt, s = count(s[1:])
	}
	if s = strings.TrimLeft(s, "hlLjzt"); s == "" {
		return ""
	}
	c.Verb, c.argument = s[0], orNext(c.argument)
	return s[1:]
}

// cutPosition takes the 2$ of %2$s.
func cutPosition(s string) (position int, rest string) {
	if position, rest = cformat.Count(s); position > 0 && strings.HasPrefix(rest, "$") {
		return position, rest[1:]
	}
	return 0, s
}

// numberFormat parses OFMT or CONVFMT, which cannot ask for a number's text in turn.
func numberFormat(text string) format {
	f := parseFormat(text)
	for _, c := range f {
		if c.Verb == 's' {
			return defaultNumberFormat
		}
	}
	return f
}

func (in *interp) appendFormatted(dst []byte, f format, args []value) []byte {
	for i := range f {
		c := &f[i]
		if dst = append(dst, c.literal...); c.Verb == 0 {
			continue
		}
		if max(c.argument, c.widthAt, c.placesAt) > len(args) {
			in.fatalf("not enough arguments to satisfy format string")
		}
		spec := c.Spec
		if c.widthAt > 0 {
			width := toInt(args[c.widthAt-1].toNumber())
			spec.Width, spec.Left = max(width, -width), spec.Left || width < 0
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
		if spec.Precision = -1; spec.Verb < 'a' {
			text = strings.ToUpper(text)
		}
		return spec.AppendText(dst, text)
	}
	switch spec.Verb {
	case 'd', 'i':
		return appendSigned(dst, spec, math.Trunc(f))
	case 'u':
		return appendUnsigned(dst, spec, f, 10)
	case 'o':
		return appendUnsigned(dst, spec, f, 8)
	case 'x', 'X':
		return appendUnsigned(dst, spec, f, 16)
	}
	return spec.AppendFloat(dst, f)
}

func appendSigned(dst []byte, spec cformat.Spec, f float64) []byte {
	var digits [24]byte
	if n, ok := smallInteger(math.Abs(f)); ok {
		return spec.AppendInteger(dst, f < 0, strconv.AppendInt(digits[:0], n, 10))
	}
	return spec.AppendInteger(dst, f < 0, strconv.AppendFloat(digits[:0], math.Abs(f), 'f', 0, 64))
}

func appendUnsigned(dst []byte, spec cformat.Spec, f float64, base int) []byte {
	if f >= 1<<64 || f < -(1<<63) {
		spec.Verb = 'g'
		return spec.AppendFloat(dst, f)
	}
	n := uint64(int64(f))
	if f > 0 {
		n = uint64(f)
	}
	var digits [24]byte
	return spec.AppendInteger(dst, false, strconv.AppendUint(digits[:0], n, base))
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
