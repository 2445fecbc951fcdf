package builtins

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/cmdline"
	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/shell/command"
)

var xxdCommand = command.Command{
	Name:       "xxd",
	Usage:      "[OPTION]... [FILE [OUTFILE]]",
	Summary:    "Make a hex dump, or turn one back into bytes.",
	FailStatus: 2,
	Run:        runXxd,
}

type xxdDumper struct {
	*dumpSource
	columns, group                  int // -1 for the style's own
	shift                           int64
	fromEnd                         bool
	name                            string
	reverse, plain, include, binary bool
	little, upper, decimal, capital bool
}

// xxdWords are the flags that xxd spells with one dash.
var xxdWords = map[string]string{
	"-ps": "-p", "-plain": "-p", "-postscript": "-p", "-revert": "-r", "-include": "-i", "-bits": "-b",
	"-cols": "-c", "-len": "-l", "-seek": "-s", "-groupsize": "-g", "-name": "-n",
}

func runXxd(c *command.Call) error {
	d := &xxdDumper{dumpSource: newDumpSource(), columns: -1, group: -1}
	c.Args = slices.Clone(c.Args)
	for i, arg := range c.Args {
		c.Args[i] = cmp.Or(xxdWords[arg], arg)
	}
	names := d.flags(c).Between(0, 2)
	inputs, output := names[:min(1, len(names))], cmdline.Operand(names, 1, "-")
	switch {
	case d.reverse:
		return d.revertFile(c, cmdline.Operand(names, 0, "-"), output)
	case output == "-":
		return d.dump(c, inputs, c.Stdout)
	}
	return files.Replace(c, output, func(out io.Writer) error { return d.dump(c, inputs, out) })
}

func (d *xxdDumper) flags(c *command.Call) *command.Flags {
	f := c.Flags()
	f.Bool(&d.reverse, "-r", "turn a dump back into bytes")
	f.Bool(&d.plain, "-p", "only the digits")
	f.Bool(&d.include, "-i", "as a C array")
	f.Bool(&d.binary, "-b", "bits instead of hex digits")
	f.Bool(&d.little, "-e", "groups as little-endian numbers")
	f.Bool(&d.upper, "-u", "capital hex digits")
	f.Bool(&d.decimal, "-d", "decimal offsets")
	f.Int(&d.columns, "-c N", "N bytes a line; with -p, 0 for one line")
	f.Int(&d.group, "-g N", "N bytes a group; 0 for no groups")
	f.Func("-l N", "stop after N bytes", dumpCount(&d.limit))
	f.Func("-s N", "start at byte N, or at -N from the end", func(text string) error {
		text, d.fromEnd = strings.CutPrefix(strings.TrimPrefix(text, "+"), "-")
		return dumpCount(&d.skip)(text)
	})
	f.Func("-o N", "add N to the offsets shown", dumpCount(&d.shift))
	f.String(&d.name, "-n NAME", "with -i, the array's name")
	f.Bool(&d.capital, "-C", "with -i, a name in capitals")
	f.Refuse("-a", "use hexdump -C, which leaves out repeated lines")
	f.Refuse("-E", "EBCDIC is not known here")
	return f
}

func (d *xxdDumper) settleLayout() {
	columns, group := 16, 2
	switch {
	case d.plain:
		columns = 30
	case d.include:
		columns = 12
	case d.binary:
		columns, group = 6, 1
	case d.little:
		group = 4
	}
	if d.columns < 0 || d.columns == 0 && !d.plain {
		d.columns = columns
	}
	if d.group >= 0 {
		group = cmp.Or(d.group, d.columns)
	}
	d.group = min(group, d.columns)
}

func (d *xxdDumper) seekFromEnd(c *command.Call, names []string) error {
	for _, in := range c.Inputs(names, func(string, error) {}) {
		kind, size := in.Kind()
		if !kind.IsRegular() || d.skip > size {
			return errors.New("Sorry, cannot seek.")
		}
		d.skip = size - d.skip
	}
	return nil
}

func (d *xxdDumper) dump(c *command.Call, names []string, out io.Writer) error {
	d.settleLayout()
	if d.fromEnd {
		if err := d.seekFromEnd(c, names); err != nil {
			return err
		}
	}
	var text []byte
	name, count := d.arrayName(names), 0
	if name != "" {
		text = fmt.Appendf(text, "unsigned char %s[] = {\n", name)
	}
	for row := range d.rows(c, names, cmp.Or(d.columns, 4096)) {
		text = d.appendRow(text, row, count)
		count += len(row)
		if _, err := out.Write(text); err != nil {
			return err
		}
		text = text[:0]
	}
	if c.Failed() {
		return command.Exit(2) // and OUTFILE stays as it is
	}
	if d.columns == 0 || d.include && count > 0 {
		text = append(text, '\n')
	}
	if name != "" {
		text = fmt.Appendf(text, "};\nunsigned int %s = %d;\n", d.cased(name+"_len"), count)
	}
	_, err := out.Write(text)
	return err
}

func (d *xxdDumper) arrayName(names []string) string {
	name := d.name
	if name == "" && len(names) > 0 && names[0] != "-" {
		name = names[0]
	}
	if !d.include || name == "" {
		return ""
	}
	identifier := []byte(name)
	for i, c := range identifier {
		if c-'0' > 9 && (c|0x20)-'a' >= 26 {
			identifier[i] = '_'
		}
	}
	if name[0]-'0' <= 9 {
		return d.cased("__" + string(identifier))
	}
	return d.cased(string(identifier))
}

func (d *xxdDumper) cased(name string) string {
	if d.capital {
		return strings.ToUpper(name)
	}
	return name
}

func (d *xxdDumper) appendByte(out []byte, c byte) []byte {
	digits := "0123456789abcdef"
	if d.upper {
		digits = "0123456789ABCDEF"
	}
	if d.binary && !d.plain && !d.include {
		return dumpDigits(out, uint64(c), 2, 8)
	}
	return append(out, digits[c>>4], digits[c&15])
}

// appendRow adds a row that count bytes came before.
func (d *xxdDumper) appendRow(out, row []byte, count int) []byte {
	if !d.plain && !d.include {
		return d.appendColumns(out, row)
	}
	prefix := "0x"
	if d.upper {
		prefix = "0X"
	}
	for i, c := range row {
		switch {
		case !d.include:
		case i > 0:
			out = append(out, ", "+prefix...)
		case count > 0:
			out = append(out, ",\n  "+prefix...)
		default:
			out = append(out, "  "+prefix...)
		}
		out = d.appendByte(out, c)
	}
	if !d.include && d.columns > 0 {
		out = append(out, '\n')
	}
	return out
}

func (d *xxdDumper) appendColumns(out, row []byte) []byte {
	base, digits := 16, 2
	if d.decimal {
		base = 10
	}
	if d.binary {
		digits = 8
	}
	out = append(dumpDigits(out, uint64(d.offset+d.shift), base, 8), ':')
	for start := 0; start < d.columns; start += d.group {
		out = append(out, ' ')
		end := min(start+d.group, d.columns)
		for i := start; i < end; i++ {
			at := i
			if d.little {
				at = end - 1 - (i - start)
			}
			if at < len(row) {
				out = d.appendByte(out, row[at])
			} else {
				out = dumpRepeat(out, ' ', digits)
			}
		}
	}
	out = append(out, "  "...)
	for _, c := range row {
		out = append(out, dumpPrintable(c))
	}
	return append(out, '\n')
}
