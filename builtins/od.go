package builtins

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/internal/text/lazy"
	"github.com/toolpipe/toolpipe/shell/command"
)

var odCommand = command.Command{
	Name:    "od",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "Show bytes as octal, hexadecimal, decimal or characters.",
	Help: `TYPE is a (named characters), c (characters), or one of d, u, o, x and f with a size
in bytes, such as x1 or u4. A z after it adds the printable characters.`,
	Run: runOd,
}

type odDumper struct {
	*dumpSource
	types     []odType
	radix     string
	width     int
	bigEndian bool
}

type odType struct {
	verb        byte
	size, width int // in bytes, and in columns
	text        bool
}

var odShorthands = [...][2]string{
	{"-a", "a"}, {"-b", "o1"}, {"-c", "c"}, {"-d", "u2"}, {"-f", "f4"}, {"-i", "d4"}, {"-l", "d8"}, {"-o", "o2"}, {"-s", "d2"}, {"-x, -h", "x2"},
}

func runOd(c *command.Call) error {
	d := &odDumper{dumpSource: newDumpSource(), radix: "o", width: 16}
	names := d.flags(c).Operands()
	if offset := odOldOffset(c.Args, names); offset != "" {
		return command.Unsupported("the old form of offset, "+offset+",", "use -j N, with a leading 0 for octal, or ./"+offset+" for a file")
	}
	if len(d.types) == 0 {
		_ = d.addTypes("o2")
	}
	if d.radix == "" || !strings.Contains("doxn", d.radix[:1]) {
		return fmt.Errorf("invalid output address radix '%s'; it must be one character from [doxn]", d.radix)
	}
	if widest := slices.MaxFunc(d.types, func(a, b odType) int { return a.size - b.size }).size; d.width == 0 || d.width%widest != 0 {
		c.Warnf("warning: invalid width %d; using %d instead", d.width, widest)
		d.width = widest
	}
	var line []byte
	for row := range d.rows(c, names, d.width) {
		if !d.repeats(c.Stdout, row) {
			line = d.appendRow(line[:0], row)
			c.Stdout.Write(line)
		}
	}
	if d.skip > 0 {
		return errors.New("cannot skip past end of combined input")
	}
	line = d.appendAddress(line[:0])
	if len(line) > 0 && (d.offset > 0 || !c.Failed()) {
		c.Stdout.Write(append(line, '\n'))
	}
	return nil
}

var (
	odOffsetSyntax = lazy.Regexp(`^\+?(0[xX][[:xdigit:]]+|[0-7]+|\d+\.)[bB]?$`)
	odModernFlag   = lazy.Regexp(`^-(-.|.*[AjNtvw])`)
)

// odOldOffset returns the operand that GNU od takes for an offset, or "".
func odOldOffset(args, names []string) string {
	if len(names) != 2 && (len(names) != 1 || !strings.HasPrefix(names[0], "+")) {
		return ""
	}
	last := names[len(names)-1]
	if !odOffsetSyntax().MatchString(last) || slices.ContainsFunc(args, odModernFlag().MatchString) {
		return ""
	}
	return last
}

func (d *odDumper) flags(c *command.Call) *command.Flags {
	f := c.Flags()
	f.String(&d.radix, "-A, --address-radix=RADIX", "offsets in d, o or x, or n for none")
	f.Func("-t, --format=TYPE", "add a line of this type", d.addTypes)
	f.Func("-j, --skip-bytes=N", "skip N bytes", dumpCount(&d.skip))
	f.Func("-N, --read-bytes=N", "read at most N bytes", dumpCount(&d.limit))
	f.Bool(&d.verbose, "-v, --output-duplicates", "do not put * for repeated lines")
	f.Func("-w, --width[=N]", "N bytes a line (16; 32 without N)", func(text string) error {
		width, err := strconv.ParseUint(cmp.Or(text, "32"), 10, 31)
		d.width = int(width)
		if err != nil {
			return fmt.Errorf("invalid -w argument '%s'", text)
		}
		return nil
	})
	f.Func("--endian=ORDER", "big or little", files.ByWord(&d.bigEndian, "--endian", map[string]bool{"big": true, "little": false}))
	for _, short := range odShorthands {
		f.On(short[0], "-t "+short[1], func() { _ = d.addTypes(short[1]) })
	}
	f.Refuse("-S, --strings[=N]", "use strings")
	f.Refuse("--traditional", "use -j and -N")
	return f
}

// odWidths holds the columns that a verb needs for 1, 2, 4 and 8 bytes.
var odWidths = map[byte][4]int{
	'a': {3}, 'c': {3}, 'd': {4, 6, 11, 20}, 'u': {3, 5, 10, 20}, 'o': {3, 6, 11, 22}, 'x': {2, 4, 8, 16}, 'f': {2: 15, 3: 24},
}

var odSizes = map[byte]int{'1': 1, '2': 2, '4': 4, '8': 8, 'C': 1, 'S': 2, 'I': 4, 'L': 8, 'F': 4, 'D': 8}

func (d *odDumper) addTypes(spec string) error {
	for rest := spec; rest != ""; {
		t := odType{verb: rest[0], size: 4}
		rest = rest[1:]
		switch {
		case t.verb == 'a' || t.verb == 'c':
			t.size = 1
		case t.verb == 'f' && strings.HasPrefix(rest, "L"):
			return command.Unsupported("the type fL", "use fD, or x8 for the bits")
		case rest != "" && odSizes[rest[0]] > 0:
			t.size, rest = odSizes[rest[0]], rest[1:]
		case t.verb == 'f':
			t.size = 8
		}
		t.width = odWidths[t.verb][bits.TrailingZeros(uint(t.size))]
		if t.width == 0 {
			return fmt.Errorf("invalid type string ‘%s’", spec)
		}
		rest, t.text = strings.CutPrefix(rest, "z")
		d.types = append(d.types, t)
	}
	return nil
}

func (d *odDumper) appendAddress(out []byte) []byte {
	switch d.radix[0] {
	case 'd':
		return dumpDigits(out, uint64(d.offset), 10, 7)
	case 'o':
		return dumpDigits(out, uint64(d.offset), 8, 7)
	case 'x':
		return dumpDigits(out, uint64(d.offset), 16, 6)
	}
	return out
}

// appendRow spreads the fields of each type over the columns that the widest needs.
func (d *odDumper) appendRow(out, row []byte) []byte {
	columns := 0
	for _, t := range d.types {
		columns = max(columns, (t.width+1)*(d.width/t.size))
	}
	out = d.appendAddress(out)
	margin := len(out)
	var scratch [32]byte
	for i, t := range d.types {
		if i > 0 {
			out = dumpRepeat(out, ' ', margin)
		}
		start, fields := len(out), d.width/t.size
		spare := columns - (t.width+1)*fields
		for n := 1; (n-1)*t.size < len(row); n++ {
			word := dumpWord(row[(n-1)*t.size : min(n*t.size, len(row))])
			if d.bigEndian {
				word = bits.ReverseBytes64(word) >> (64 - 8*t.size)
			}
			field := t.format(scratch[:0], word)
			end := start + n*(t.width+1) + spare - spare*(fields-n)/fields
			out = append(dumpRepeat(out, ' ', end-len(out)-len(field)), field...)
		}
		if t.text {
			out = append(dumpRepeat(out, ' ', start+columns-len(out)), "  >"...)
			for _, c := range row {
				out = append(out, dumpPrintable(c))
			}
			out = append(out, '<')
		}
		out = append(out, '\n')
	}
	return out
}

func (t odType) format(out []byte, word uint64) []byte {
	switch t.verb {
	case 'a':
		return dumpNamed(out, byte(word&0x7F))
	case 'c':
		return dumpEscaped(out, byte(word))
	case 'd':
		return strconv.AppendInt(out, dumpSigned(word, t.size), 10)
	case 'u':
		return strconv.AppendUint(out, word, 10)
	case 'o':
		return dumpDigits(out, word, 8, t.width)
	case 'x':
		return dumpDigits(out, word, 16, t.width)
	}
	if t.size == 4 {
		return odFloat(out, float64(math.Float32frombits(uint32(word))), 32, 6)
	}
	return odFloat(out, math.Float64frombits(word), 64, 15)
}

// odFloat is %g with the least precision, from least up, that keeps the value.
func odFloat(out []byte, f float64, size, least int) []byte {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		if math.Signbit(f) {
			out = append(out, '-')
		}
		return append(out, strings.ToLower(strings.TrimLeft(fmt.Sprint(f), "+-"))...)
	}
	scientific := strconv.FormatFloat(f, 'e', -1, size)
	mantissa, exponent, _ := strings.Cut(strings.TrimPrefix(scientific, "-"), "e")
	if power, _ := strconv.Atoi(exponent); power < -4 || power >= max(least, len(mantissa)-1) {
		return append(out, scientific...)
	}
	return strconv.AppendFloat(out, f, 'f', -1, size)
}
