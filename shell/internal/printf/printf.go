// Package printf is Bash's printf builtin: it reads the format and the arguments, and cformat lays them out.
package printf

import (
	"cmp"
	"math"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/internal/text/cformat"
	"github.com/toolpipe/toolpipe/internal/text/dates"
	"github.com/toolpipe/toolpipe/shell/internal/escape"
)

// Host is what formatting needs from the shell.
type Host interface {
	// Poll is called in long work, and may end it by panicking.
	Poll()
	// Time returns the time for %(…)T, where -1 is now and -2 the shell's start.
	Time(seconds int64) time.Time
	// Count takes the result of %n.
	Count(name string, bytes int) error
}

// A Result is the output, and what went wrong on the way to it.
type Result struct {
	Output   []byte
	Messages []string
	Failed   bool
}

type printer struct {
	Result
	host    Host
	args    []string
	stopped bool
}

// Append formats the arguments after dst, reusing the format until none is left.
func Append(dst []byte, format string, args []string, host Host) Result {
	p := printer{Result: Result{Output: dst}, host: host, args: args}
	for {
		before := len(p.args)
		p.pass(format)
		if p.stopped || len(p.args) == 0 || len(p.args) == before {
			return p.Result
		}
		host.Poll()
	}
}

func (p *printer) pass(format string) {
	for format != "" && !p.stopped {
		switch c := format[0]; {
		case c == '\\':
			p.Output, format = escape.DecodeOne(p.Output, format, escape.Format)
		case c != '%':
			p.Output, format = append(p.Output, c), format[1:]
		case strings.HasPrefix(format, "%%"):
			p.Output, format = append(p.Output, '%'), format[2:]
		default:
			format = p.conversion(format)
		}
	}
}

func (p *printer) complain(message string) {
	p.Messages, p.Failed = append(p.Messages, message), true
}

func (p *printer) stop(message string) {
	p.complain(message)
	p.stopped = true
}

func (p *printer) nextArg() (arg string) {
	if len(p.args) > 0 {
		arg, p.args = p.args[0], p.args[1:]
	}
	return arg
}

func (p *printer) conversion(format string) (rest string) {
	s, rest := cformat.Cut(format[1:], func(rest string, _ bool) (int, string) {
		return int(max(-math.MaxInt32, min(p.integerArg(true), math.MaxInt32))), rest
	})
	s.Bytes, rest = true, strings.TrimLeft(rest, "hjlLtz")
	if max(s.Width, s.Precision) == math.MaxInt32 {
		p.stop("a width or precision is out of range")
	}
	if rest == "" {
		p.stop("`" + format + "': missing format character")
	}
	if p.stopped {
		return ""
	}
	s.Verb = rest[0]
	switch s.Verb {
	case 's':
		p.text(s, p.nextArg())
	case 'c':
		s.Precision = 1
		p.text(s, p.nextArg()+"\x00")
	case 'b':
		decoded, stopped := escape.Decode(nil, p.nextArg(), escape.Argument)
		p.text(s, string(decoded))
		p.stopped = stopped
	case 'q':
		p.text(s, escape.Backslashed(p.nextArg()))
	case 'Q':
		cut := cformat.Spec{Precision: s.Precision, Bytes: true}.AppendText(nil, p.nextArg())
		s.Precision = -1
		p.text(s, escape.Backslashed(string(cut)))
	case 'd', 'i', 'o', 'u', 'x', 'X':
		p.Output = s.AppendInt(p.Output, s.Verb, p.integerArg(s.Verb == 'd' || s.Verb == 'i'))
	case 'e', 'E', 'f', 'F', 'g', 'G', 'a', 'A':
		p.float(s)
	case 'n':
		if err := p.host.Count(p.nextArg(), len(p.Output)); err != nil {
			p.stop(err.Error())
		}
	case '(':
		return p.date(s, rest[1:])
	default:
		p.stop("`" + rest[:1] + "': invalid format character")
	}
	return rest[1:]
}

func (p *printer) text(s cformat.Spec, text string) { p.Output = s.AppendText(p.Output, text) }

func (p *printer) date(s cformat.Spec, format string) (rest string) {
	layout, rest, found := strings.Cut(format, ")T")
	if !found {
		p.stop("`(': invalid time format specification")
		return ""
	}
	seconds := int64(-1)
	if len(p.args) > 0 {
		seconds = p.integerArg(true)
	}
	p.text(s, dates.Format(p.host.Time(seconds), cmp.Or(layout, "%X")))
	return rest
}
