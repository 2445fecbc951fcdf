package builtins

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/charset"
	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/shell/command"
)

var iconvCommand = command.Command{
	Name:    "iconv",
	Usage:   "[-f ENCODING] [-t ENCODING] [FILE]...",
	Summary: "Convert text from one encoding to another; both are UTF-8 by default.",
	Help:    "After the -t ENCODING, //TRANSLIT spells out what it lacks, and //IGNORE drops that.",
	Differences: []string{
		"Only the encodings that -l lists are known, and the East Asian ones follow their Windows variants.",
		"//TRANSLIT knows Latin letters, punctuation and common symbols, and writes ? for the rest.",
	},
	Run: runIconv,
}

type iconvRun struct {
	c                 *command.Call
	source            string
	to                charset.Codec
	transliterate     bool
	tolerant          bool // -c
	ignoring, dropped bool // //IGNORE drops characters too, but then fails
}

func runIconv(c *command.Call) error {
	v := iconvRun{c: c}
	var target, output string
	var list bool
	flags := c.Flags()
	flags.String(&v.source, "-f, --from-code=ENCODING", "the input's encoding")
	flags.String(&target, "-t, --to-code=ENCODING", "the output's encoding")
	flags.Bool(&v.tolerant, "-c", "drop what cannot be converted")
	flags.String(&output, "-o, --output=FILE", "write to FILE")
	flags.Bool(&list, "-l, --list", "list the encodings")
	flags.Accept("-s, --silent", "there are no warnings")
	names := flags.Operands()
	if list {
		c.Stdout.WriteString(strings.Join(charset.Names(), "//\n") + "//\n")
		return nil
	}
	v.source, _, _ = strings.Cut(v.source, "//")
	target, extras, _ := strings.Cut(strings.ToUpper(target), "//")
	v.source, v.to = cmp.Or(v.source, "UTF-8"), charset.Lookup(cmp.Or(target, "UTF-8"))
	v.transliterate, v.ignoring = strings.Contains(extras, "TRANSLIT"), strings.Contains(extras, "IGNORE")
	if charset.Lookup(v.source) == nil {
		return command.Unsupported("conversion from `"+v.source+"'", "see iconv -l")
	} else if v.to == nil {
		return command.Unsupported("conversion to `"+target+"'", "see iconv -l")
	}
	var failure error
	err := textio.WriteOperand(c, output, func(out textio.Writer) error {
		failure = v.convertAll(names, out)
		if v.ignoring && v.dropped {
			return nil // the output is whole, though the status is 1
		}
		return failure
	})
	return cmp.Or(err, failure)
}

func (v *iconvRun) convertAll(names []string, out textio.Writer) error {
	failed := func(name string, err error) { v.c.Errorf("cannot open input file `%s': %s", name, command.Reason(err)) }
	opened := false
	for _, in := range v.c.Inputs(names, failed) {
		opened = true
		if err := v.convertFile(in, out); err != nil {
			return err
		}
	}
	return command.ExitIf(!opened) // which leaves the file of -o as it is
}

func (v *iconvRun) convertFile(in *command.Input, out textio.Writer) error {
	from := charset.Lookup(v.source)
	buf := textio.Chunks.Get().(*[textio.ChunkSize]byte)
	defer textio.Chunks.Put(buf)
	var converted []byte
	for held, position := 0, 0; ; {
		n, err := in.Read(buf[held:])
		var used int
		var valid bool
		converted, used, valid = v.convert(converted[:0], buf[:held+n], from)
		out.Write(converted)
		held, position = copy(buf[:], buf[used:held+n]), position+used
		switch {
		case !valid || err != nil && v.dropped:
			return fmt.Errorf("illegal input sequence at position %d", position)
		case err != nil && held > 0:
			return cmp.Or(textio.UnlessEOF(err), errors.New("incomplete character or shift sequence at end of buffer"))
		case err != nil:
			return textio.UnlessEOF(err)
		}
	}
}

// convert goes as far as the whole characters do, or to the first that it must refuse.
func (v *iconvRun) convert(to, text []byte, from charset.Codec) (_ []byte, used int, valid bool) {
	for used < len(text) {
		r, size := from.Decode(text[used:])
		if r == charset.Incomplete {
			break
		}
		ok := r == charset.Nothing
		if r >= 0 {
			to, ok = v.to.Append(to, r)
			if !ok && v.transliterate {
				for _, part := range charset.Similar(r) {
					to, _ = v.to.Append(to, part)
				}
				ok = true
			}
		}
		if !ok && !v.tolerant {
			v.dropped = true
			if !v.ignoring {
				return to, used, false
			}
		}
		used += size
	}
	return to, used, true
}
