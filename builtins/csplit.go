package builtins

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/internal/text/cformat"
	"github.com/toolpipe/toolpipe/internal/text/regex"
	"github.com/toolpipe/toolpipe/shell/command"
)

var csplitCommand = command.Command{
	Name:    "csplit",
	Usage:   "[OPTION]... FILE PATTERN...",
	Summary: "Write a file in pieces, named xx00, xx01 and so on, and print their sizes.",
	Help: `A PATTERN is a line number, /REGEX/[OFFSET] to cut before a matching line, or
%REGEX%[OFFSET] to skip to one. {N} after it repeats it N times, and {*} for as long as it can.`,
	Run: runCsplit,
}

type csplitPattern struct {
	text    string
	re      *regex.Regexp // nil for a line number
	skip    bool
	number  int // the line number, or the offset
	repeats int // -1 for {*}
}

type csplitRun struct {
	c                                 *command.Call
	prefix                            string
	suffix                            cformat.Single
	keep, quiet, skipEmpty, dropMatch bool

	lines    [][]byte
	written  int // lines that are dealt with
	searched int // lines that a search has passed
	made     []string
}

var errCsplitDone = errors.New("no more matches")

func runCsplit(c *command.Call) error {
	s := csplitRun{c: c, prefix: "xx"}
	digits := 2
	flags := c.Flags()
	flags.Func("-b, --suffix-format=FORMAT", "number the pieces with a printf format", s.setFormat)
	flags.String(&s.prefix, "-f, --prefix=TEXT", "start the names with TEXT")
	flags.Bool(&s.keep, "-k, --keep-files", "keep the pieces after an error")
	flags.Bool(&s.dropMatch, "--suppress-matched", "leave out the lines at which it cuts")
	flags.Int(&digits, "-n, --digits=N", "number the pieces with N digits")
	flags.Bool(&s.quiet, "-s, -q, --quiet, --silent", "do not print the sizes")
	flags.Bool(&s.skipEmpty, "-z, --elide-empty-files", "make no empty pieces")
	operands := flags.AtLeast(2)
	if s.suffix.Verb == 0 {
		s.suffix.Spec = cformat.Spec{Zero: true, Width: digits, Precision: -1, Verb: 'd'}
	}
	patterns, err := csplitParse(operands[1:])
	if err != nil {
		return err
	}
	data, err := textio.ReadFile(c, operands[0])
	if err != nil {
		return fmt.Errorf("cannot open '%s' for reading: %s", operands[0], command.Reason(err))
	}
	s.lines = slices.Collect(bytes.Lines(data))
	err = s.split(patterns)
	if errors.Is(err, errCsplitDone) {
		return nil
	}
	for i := 0; err != nil && !s.keep && i < len(s.made); i++ {
		_ = c.FS.Remove(s.made[i])
	}
	return err
}

func (s *csplitRun) setFormat(format string) (err error) {
	s.suffix, err = cformat.ParseSingle(format)
	if err == nil && strings.IndexByte("diuoxX", s.suffix.Verb) < 0 {
		return fmt.Errorf("invalid conversion specifier in suffix: %s", format)
	}
	return err
}

func csplitParse(args []string) (patterns []csplitPattern, err error) {
	lastLine := 0
	for i := 0; i < len(args); i++ {
		p := csplitPattern{text: args[i], skip: strings.HasPrefix(args[i], "%")}
		if p.skip || strings.HasPrefix(p.text, "/") {
			err = p.parseRegex()
		} else if p.number, err = strconv.Atoi(p.text); err != nil || p.number < 0 {
			err = fmt.Errorf("‘%s’: invalid pattern", p.text)
		} else if p.number == 0 {
			err = errors.New("0: line number must be greater than zero")
		} else if p.number < lastLine {
			err = fmt.Errorf("line number ‘%d’ is smaller than preceding line number, %d", p.number, lastLine)
		} else {
			lastLine = p.number
		}
		if err == nil && i+1 < len(args) && strings.HasPrefix(args[i+1], "{") {
			i++
			err = p.parseRepeats(args[i])
		}
		if err != nil {
			return nil, err
		}
		patterns = append(patterns, p)
	}
	return patterns, nil
}

func (p *csplitPattern) parseRegex() (err error) {
	end := strings.LastIndexByte(p.text, p.text[0])
	if end == 0 {
		return fmt.Errorf("%s: closing delimiter '%c' missing", p.text, p.text[0])
	}
	if offset := p.text[end+1:]; offset != "" {
		p.number, err = strconv.Atoi(offset)
		if err != nil || p.number != int(int32(p.number)) {
			return fmt.Errorf("‘%s’: integer expected after delimiter", p.text)
		}
	}
	p.re, err = regex.Compile(p.text[1:end], regex.Options{})
	return err
}

func (p *csplitPattern) parseRepeats(text string) (err error) {
	if text == "{*}" {
		p.repeats = -1
		return nil
	}
	count, closed := strings.CutSuffix(text[1:], "}")
	p.repeats, err = strconv.Atoi(count)
	if err != nil || !closed || p.repeats < 0 {
		return fmt.Errorf("‘%s’: integer required between '{' and '}'", text)
	}
	return nil
}

func (s *csplitRun) split(patterns []csplitPattern) error {
	for _, p := range patterns {
		for round := 0; p.repeats < 0 || round <= p.repeats; round++ {
			end, problem := s.findCut(p, round)
			if err := s.takeUpTo(end, p.skip); err != nil {
				return err
			}
			switch {
			case errors.Is(problem, errCsplitDone):
				return problem
			case problem != nil && round > 0:
				return fmt.Errorf("‘%s’: %w on repetition %d", p.text, problem, round)
			case problem != nil:
				return fmt.Errorf("‘%s’: %w", p.text, problem)
			case s.dropMatch:
				s.written = min(s.written+1, len(s.lines))
			}
		}
	}
	return s.takeUpTo(len(s.lines), false)
}

// findCut returns the line at which the next piece ends. With an error, that is
// how far the piece gets.
func (s *csplitRun) findCut(p csplitPattern, round int) (int, error) {
	outOfRange := errors.New("line number out of range")
	if p.re == nil {
		end := max(p.number*(round+1)-1, s.written)
		if end > len(s.lines) || end == len(s.lines) && (!s.dropMatch || s.written == end) {
			return len(s.lines), outOfRange
		}
		return end, nil
	}
	for at := max(s.searched, s.written); at < len(s.lines); at++ {
		found, err := p.re.Match(bytes.TrimSuffix(s.lines[at], []byte("\n")))
		if err != nil {
			return at, err
		}
		if end := at + p.number; found && (end < s.written || end > len(s.lines)) {
			return min(max(end, s.written), len(s.lines)), outOfRange
		} else if found {
			s.searched = max(at, end) + 1
			return end, nil
		}
	}
	if p.repeats < 0 {
		return len(s.lines), errCsplitDone
	}
	return len(s.lines), errors.New("match not found")
}

func (s *csplitRun) takeUpTo(end int, skip bool) error {
	piece := bytes.Join(s.lines[s.written:end], nil)
	s.written = end
	if skip || len(piece) == 0 && s.skipEmpty {
		return s.c.Ctx.Err()
	}
	name := s.prefix + s.suffix.Before + string(s.suffix.AppendInt(nil, s.suffix.Verb, int64(len(s.made)))) + s.suffix.After
	if err := textio.Save(s.c, name, piece); err != nil {
		return err
	}
	s.made = append(s.made, name)
	if !s.quiet {
		s.c.Stdout.Printf("%d\n", len(piece))
	}
	return s.c.Ctx.Err()
}
