package builtins

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/toolpipe/toolpipe/builtins/internal/cmdline"
	"github.com/toolpipe/toolpipe/builtins/internal/lines"
	"github.com/toolpipe/toolpipe/builtins/internal/order"
	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/internal/text/lazy"
	"github.com/toolpipe/toolpipe/shell/command"
)

var sortCommand = command.Command{
	Name:    "sort",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "Print the lines of all files in order.",
	Help: `A KEY is F[.C][LETTERS][,F[.C][LETTERS]]: the field and byte at which it starts and
ends, from 1, and any of the letters bdfgiMhnRrV. Without an end it runs to the end of the line.`,
	Differences: []string{
		"Text compares byte by byte, as in the C.UTF-8 locale, whatever LC_ALL says.",
		"-g compares all digits, not only the 19 or so of a long double.",
	},
	FailStatus: 2,
	Run:        runSort,
}

type sortRun struct {
	order.Options
	c            *command.Call
	order        *order.Order
	delim        *byte
	check        string // "", "quiet" or "diagnose-first"
	merge        bool
	output, list string
}

func (s *sortRun) declare(flags *command.Flags) {
	style := &s.Style
	flags.On("-b, --ignore-leading-blanks", "skip blanks at the start of a key", func() { style.StartBlanks, style.EndBlanks = true, true })
	flags.Bool(&style.Dictionary, "-d, --dictionary-order", "compare only blanks, letters and digits")
	flags.Bool(&style.Fold, "-f, --ignore-case", "take small letters as capitals")
	flags.Bool(&style.General, "-g, --general-numeric-sort", "compare floating-point numbers, such as 1e3")
	flags.Bool(&style.Human, "-h, --human-numeric-sort", "compare sizes, such as 2K and 1G")
	flags.Bool(&style.Printable, "-i, --ignore-nonprinting", "compare only printable ASCII")
	flags.Bool(&style.Month, "-M, --month-sort", "compare month names")
	flags.Bool(&style.Numeric, "-n, --numeric-sort", "compare decimal numbers")
	flags.Bool(&style.Random, "-R, --random-sort", "shuffle, keeping equal keys together")
	flags.Bool(&style.Reverse, "-r, --reverse", "reverse the order")
	flags.Bool(&style.Version, "-V, --version-sort", "compare version numbers within text")
	flags.Func("--sort=WORD", "general-numeric, human-numeric, month, numeric, random or version", s.setKind)
	flags.Func("-k, --key=KEY", "compare by KEY; may be repeated", func(spec string) error {
		key, err := order.ParseKey(spec)
		s.Keys = append(s.Keys, key)
		return err
	})
	flags.Func("-t, --field-separator=BYTE", "what separates fields; by default they start at blanks", s.setSeparator)
	flags.Bool(&s.Stable, "-s, --stable", "keep lines with equal keys in input order")
	flags.Bool(&s.Unique, "-u, --unique", "print only the first of lines with equal keys")
	flags.On("-c", "only check the order, and name the first line out of it", func() { s.check = "diagnose-first" })
	flags.On("-C", "only check the order", func() { s.check = "quiet" })
	flags.Func("--check[=HOW]", "-c, or -C if HOW is quiet", cmdline.Choose(&s.check, "--check", "diagnose-first", "quiet", "silent", "diagnose-first"))
	flags.Bool(&s.merge, "-m, --merge", "merge files that are already in order")
	flags.String(&s.output, "-o, --output=FILE", "write to FILE, which may be an input")
	flags.String(&s.list, "--files0-from=FILE", "read the files' names, NUL-ended, from FILE")
	s.delim = cmdline.ZeroFlag(flags)
	for _, spec := range []string{"-S, --buffer-size=SIZE", "-T, --temporary-directory=DIR", "--parallel=N", "--batch-size=N", "--compress-program=PROG"} {
		flags.Accept(spec, "sorting is done in memory")
	}
	flags.Refuse("--debug", "print the key with cut or awk")
	flags.Refuse("--random-source=FILE", "for a repeatable order, use shuf --random-source")
}

func (s *sortRun) setKind(word string) error {
	kinds := []string{"general-numeric", "human-numeric", "month", "numeric", "random", "version"}
	kind, err := cmdline.Choice("--sort", word, kinds...)
	if err == nil {
		s.Style.Set("ghMnRV"[slices.Index(kinds, kind)])
	}
	return err
}

func (s *sortRun) setSeparator(text string) error {
	text, err := cmdline.Tab(text)
	switch {
	case err != nil:
		return err
	case text == "":
		return errors.New("empty tab")
	case s.Separator != order.Blanks && s.Separator != int(text[0]):
		return errors.New("incompatible tabs")
	}
	s.Separator = int(text[0])
	return nil
}

var sortOldKey = lazy.Regexp(`^\+\d+(\.\d+)?[bdfgiMhnRrV]*$`)

func runSort(c *command.Call) (err error) {
	s := sortRun{c: c, Options: order.Options{Separator: order.Blanks}}
	flags := c.Flags()
	s.declare(flags)
	flags.OnOperand = cmdline.RefuseOldForm(c, sortOldKey, "use -k, which counts from 1, as in -k2,2 for +1 -2")
	names := flags.Operands()
	if s.list != "" {
		names, err = cmdline.NamesFrom(c, s.list, names)
		if len(names) == 0 {
			return cmp.Or(err, fmt.Errorf("no input from '%s'", s.list))
		}
	}
	if s.order, err = order.New(s.Options); err != nil {
		return err
	}
	switch {
	case s.check != "" && len(names) > 1:
		return fmt.Errorf("extra operand '%s' not allowed with -c", names[1])
	case s.check != "" && s.output != "":
		return errors.New("options '-co' are incompatible")
	case s.check != "":
		return s.checkOrder(cmdline.Operand(names, 0, "-"))
	case s.merge:
		return s.mergeAll(names)
	}
	return s.sortAll(names)
}

func sortReadError(name string, err error) error {
	if errors.Is(err, syscall.EISDIR) {
		return fmt.Errorf("read failed: %s: %s", name, command.Reason(err))
	}
	return fmt.Errorf("cannot read: %s: %s", name, command.Reason(err))
}

func (s *sortRun) sortAll(names []string) error {
	var data []byte
	var failure error
	failed := func(name string, err error) { failure = cmp.Or(failure, sortReadError(name, err)) }
	for name, in := range s.c.Inputs(names, failed) {
		var err error
		if data, err = textio.AppendAll(data, in); err != nil {
			failed(name, err)
		}
		if len(data) > 0 && data[len(data)-1] != *s.delim {
			data = append(data, *s.delim)
		}
	}
	if failure != nil {
		return failure
	}
	return textio.WriteTo(s.c, s.output, func(out textio.Writer) error {
		for line := range s.order.Sort(data, *s.delim) {
			out.Write(line)
		}
		return nil
	})
}

func (s *sortRun) checkOrder(name string) error {
	in, err := s.c.Open(name)
	if err != nil {
		return sortReadError(name, err)
	}
	defer in.Close()
	source := sortSource{reader: lines.NewReader(in, *s.delim)}
	var previous order.Line
	for number := 1; source.advance(s.order); number++ {
		if sign := s.order.Compare(&previous, &source.line); number > 1 && (sign > 0 || sign == 0 && s.Unique) {
			if s.check == "diagnose-first" {
				s.c.Warnf("%s:%d: disorder: %s", name, number, source.line.Text)
			}
			return command.Exit(1)
		}
		previous, source.line = source.line, previous
	}
	return source.reader.Err()
}

// A sortSource is an input and its next line.
type sortSource struct {
	reader *lines.Reader
	line   order.Line
}

func (s *sortSource) advance(o *order.Order) bool {
	text, ok := s.reader.Next()
	o.Load(&s.line, text)
	return ok
}

func (s *sortRun) mergeAll(names []string) error {
	if len(names) == 0 {
		names = []string{"-"}
	}
	var sources []*sortSource
	for _, name := range names {
		in, err := s.c.Open(name)
		if err != nil {
			return sortReadError(name, err)
		}
		defer in.Close()
		if source := (&sortSource{reader: lines.NewReader(in, *s.delim)}); source.advance(s.order) {
			sources = append(sources, source)
		} else if err := source.reader.Err(); err != nil {
			return sortReadError(name, err)
		}
	}
	return textio.WriteTo(s.c, s.output, func(out textio.Writer) error { return s.mergeTo(out, sources) })
}

func (s *sortRun) mergeTo(out textio.Writer, sources []*sortSource) error {
	var last order.Line
	for first := true; len(sources) > 0; first = false {
		next := slices.MinFunc(sources, func(a, b *sortSource) int { return s.order.Compare(&a.line, &b.line) })
		if first || !s.Unique || s.order.Compare(&last, &next.line) != 0 {
			out.Write(next.line.Text)
			out.WriteByte(*s.delim)
			last, next.line = next.line, last
		}
		if !next.advance(s.order) {
			if err := next.reader.Err(); err != nil {
				return err
			}
			sources = slices.DeleteFunc(sources, func(source *sortSource) bool { return source == next })
		}
	}
	return nil
}
