package builtins

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/internal/text/cformat"
	"github.com/toolpipe/toolpipe/internal/text/lazy"
	"github.com/toolpipe/toolpipe/shell/command"
)

var hexdumpCommand = command.Command{
	Name:    "hexdump",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "Show bytes as hexadecimal, decimal, octal or characters.",
	Help: `A FORMAT is units of the form [COUNT][/BYTES] "TEXT", such as 16/1 "%02x " "\n". TEXT takes
printf's d, i, o, u, x, X and c; _p, _c and _u for characters; and _a or _A with d, o or x
for the offset of the next byte or of the end.`,
	Run: runHexdump,
}

var hexdumpStyles = [...]struct {
	spec, help string
	formats    []string
}{
	{"-C, --canonical", "hexadecimal bytes and text", []string{`"%08_Ax\n"`, `"%08_ax  " 8/1 "%02x " "  " 8/1 "%02x "`, `"  |" 16/1 "%_p" "|\n"`}},
	{"-b, --one-byte-octal", "octal bytes", hexdumpRows(`16/1 "%03o "`)},
	{"-c, --one-byte-char", "characters", hexdumpRows(`16/1 "%3_c "`)},
	{"-d, --two-bytes-decimal", "decimal words", hexdumpRows(`8/2 "  %05u "`)},
	{"-o, --two-bytes-octal", "octal words", hexdumpRows(`8/2 " %06o "`)},
	{"-x, --two-bytes-hex", "hexadecimal words", hexdumpRows(`8/2 "   %04x "`)},
}

func hexdumpRows(unit string) []string { return []string{`"%07_Ax\n"`, `"%07_ax " ` + unit + ` "\n"`} }

// A hexdumpUnit prints its pieces count times.
type hexdumpUnit struct {
	count          int
	counted, atEnd bool
	pieces         []hexdumpPiece
}

// A hexdumpPiece is text and then, perhaps, a conversion of size bytes.
type hexdumpPiece struct {
	text string
	verb string
	spec cformat.Spec
	size int
}

func runHexdump(c *command.Call) error {
	source := newDumpSource()
	var texts []string
	f := c.Flags()
	for _, style := range hexdumpStyles {
		f.On(style.spec, style.help, func() { texts = append(texts, style.formats...) })
	}
	f.List(&texts, "-e, --format=FORMAT", "add a format")
	f.Func("-n, --length=N", "read at most N bytes", dumpCount(&source.limit))
	f.Func("-s, --skip=N", "skip N bytes", dumpCount(&source.skip))
	f.Bool(&source.verbose, "-v, --no-squeezing", "do not put * for repeated lines")
	f.Refuse("-f, --format-file=FILE", "give each of its lines to -e")
	names := f.Operands()
	if len(texts) == 0 {
		texts = hexdumpRows(`8/2 "%04x "`)
	}
	formats, width, err := hexdumpParseAll(texts)
	if err != nil {
		return err
	}
	var out []byte
	for row := range source.rows(c, names, width) {
		if !source.repeats(c.Stdout, row) {
			out = hexdumpRow(out[:0], formats, row, source.offset)
			c.Stdout.Write(out)
		}
	}
	out = out[:0]
	for _, unit := range slices.Concat(formats...) {
		if unit.atEnd && source.offset > 0 {
			out = out[:0]
			for _, piece := range unit.pieces {
				out = piece.format(append(out, piece.text...), 0, source.offset)
			}
		}
	}
	c.Stdout.Write(out)
	return nil
}

func hexdumpSize(units []hexdumpUnit) (size int) {
	for _, unit := range units {
		for _, piece := range unit.pieces {
			size += unit.count * piece.size
		}
	}
	return size
}

// hexdumpParseAll also returns a row's size, which is the most that a format reads.
// A format that reads less repeats its last unit, unless that has a count.
func hexdumpParseAll(texts []string) (formats [][]hexdumpUnit, width int, err error) {
	for _, text := range texts {
		units, err := hexdumpParse(text)
		if err != nil {
			return nil, 0, err
		}
		formats, width = append(formats, units), max(width, hexdumpSize(units))
	}
	if width == 0 {
		return nil, 0, errors.New("the format reads no bytes")
	}
	for _, units := range formats {
		last := len(units) - 1
		if size := hexdumpSize(units[last:]); size > 0 && !units[last].counted {
			units[last].count += (width - hexdumpSize(units)) / size
		}
	}
	return formats, width, nil
}

var (
	hexdumpUnitSyntax = lazy.Regexp(`^\s*(\d{0,6})\s*(?:/\s*(\d{1,6})\s*)?"([^"]*)"\s*`)
	hexdumpConversion = lazy.Regexp(`%([-+ #0]*\d{0,6}(?:\.\d{0,6})?)(_[aA][dox]|_?.|$)`)
	hexdumpEscapes    = strings.NewReplacer(`\n`, "\n", `\t`, "\t", `\r`, "\r", `\a`, "\a", `\b`, "\b", `\f`, "\f", `\v`, "\v", `\\`, `\`, `\`, "")
)

func hexdumpParse(format string) (units []hexdumpUnit, err error) {
	for rest := format; rest != "" || len(units) == 0; {
		m := hexdumpUnitSyntax().FindStringSubmatch(rest)
		if m == nil {
			return nil, fmt.Errorf("bad format {%s}", format)
		}
		rest = rest[len(m[0]):]
		count, _ := strconv.Atoi(m[1])
		size, _ := strconv.Atoi(m[2])
		unit := hexdumpUnit{count: max(1, count), counted: m[1] != "", atEnd: strings.Contains(m[3], "_A")}
		if unit.pieces, err = hexdumpParsePieces(hexdumpEscapes.Replace(m[3]), size); err != nil {
			return nil, err
		}
		units = append(units, unit)
	}
	return units, nil
}

func hexdumpParsePieces(text string, size int) (pieces []hexdumpPiece, err error) {
	for readers := 0; ; {
		m := hexdumpConversion().FindStringSubmatch(text)
		if m == nil {
			return append(pieces, hexdumpPiece{text: text}), nil
		}
		piece := hexdumpPiece{verb: m[2]}
		piece.spec, _ = cformat.Cut(m[1], nil)
		piece.text, text, _ = strings.Cut(text, m[0])
		if err := piece.setSize(size); err != nil {
			return nil, err
		}
		readers += min(1, piece.size)
		if readers > 1 && size > 0 {
			return nil, errors.New("byte count with multiple conversion characters")
		}
		pieces = append(pieces, piece)
	}
}

func (p *hexdumpPiece) setSize(size int) error {
	var allowed []int // the default first
	switch p.verb {
	case "d", "i", "o", "u", "x", "X":
		allowed = []int{4, 1, 2, 8}
	case "c", "_c", "_p", "_u":
		allowed = []int{1}
	case "_ad", "_ao", "_ax", "_Ad", "_Ao", "_Ax":
		allowed, size = []int{0}, 0
	default:
		return command.Unsupported("the conversion %"+p.verb, "see hexdump --help, or use od")
	}
	p.spec.Verb, p.size = p.verb[len(p.verb)-1], size
	if size == 0 {
		p.size = allowed[0]
	} else if !slices.Contains(allowed, size) {
		return fmt.Errorf("bad byte count for conversion character %s", p.verb)
	}
	return nil
}

// hexdumpRow prints blanks for the conversions that a short row does not reach.
func hexdumpRow(out []byte, formats [][]hexdumpUnit, row []byte, offset int64) []byte {
	for _, units := range formats {
		at := 0
		for _, unit := range units {
			if unit.atEnd {
				break
			}
			for range unit.count {
				for _, piece := range unit.pieces {
					out = append(out, piece.text...)
					if at >= len(row) {
						out = dumpRepeat(out, ' ', piece.spec.Width)
					} else {
						out = piece.format(out, dumpWord(row[at:min(at+piece.size, len(row))]), offset+int64(at))
					}
					at += piece.size
				}
			}
			// The last of several turns drops a blank at its end.
			if tail := unit.pieces[len(unit.pieces)-1].text; unit.count > 1 && strings.TrimRight(tail, " \t\n") != tail {
				out = out[:len(out)-1]
			}
		}
	}
	return out
}

func (p *hexdumpPiece) format(out []byte, word uint64, offset int64) []byte {
	switch c := byte(word); p.verb {
	case "":
		return out
	case "c":
		return p.spec.AppendText(out, string([]byte{c}))
	case "_p":
		return p.spec.AppendText(out, string([]byte{dumpPrintable(c)}))
	case "_c":
		return p.spec.AppendText(out, string(dumpEscaped(make([]byte, 0, 4), c)))
	case "_u":
		return p.spec.AppendText(out, hexdumpName(c))
	case "d", "i":
		word = uint64(dumpSigned(word, p.size))
	}
	if p.size == 0 {
		word = uint64(offset)
	}
	return p.spec.AppendInt(out, p.spec.Verb, int64(word))
}

func hexdumpName(c byte) string {
	switch {
	case c == '\n':
		return "lf"
	case c == ' ':
		return " "
	case c > 0x7F:
		return strconv.FormatUint(uint64(c), 16)
	}
	return string(dumpNamed(nil, c))
}
