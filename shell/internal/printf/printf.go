// Package printf formats text as Bash's printf builtin does.
package printf

import (
	"math"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"

	"github.com/toolpipe/toolpipe/shell/internal/escape"
)

// Host is what formatting needs from the shell.
type Host interface {
	// Poll is called in long work, and may end it by panicking.
	Poll()
	// Time returns the time for %(…)T, where -1 is now and -2 the shell's start.
	Time(seconds int64) (time.Time, error)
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

// A spec is one conversion's flags, width and precision.
type spec struct {
	left, plus, space, alternate, zero bool
	width, precision                   int // precision is negative if there is none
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
	s, rest := p.readSpec(format[1:])
	if rest == "" {
		p.stop("`" + format + "': missing format character")
	}
	if p.stopped {
		return ""
	}
	switch verb := rest[0]; verb {
	case 's':
		p.text(s, p.nextArg())
	case 'c':
		s.precision = 1
		p.text(s, p.nextArg()+"\x00")
	case 'b':
		decoded, stopped := escape.Decode(nil, p.nextArg(), escape.Argument)
		p.text(s, string(decoded))
		p.stopped = stopped
	case 'q':
		p.text(s, escape.Backslashed(p.nextArg()))
	case 'Q':
		p.pad(s, "", 0, escape.Backslashed(s.cut(p.nextArg())))
	case 'd', 'i', 'o', 'u', 'x', 'X':
		p.integer(s, verb)
	case 'e', 'E', 'f', 'F', 'g', 'G', 'a', 'A':
		p.float(s, verb)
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

func (p *printer) readSpec(format string) (s spec, rest string) {
	rest = strings.TrimLeft(format, "-+ #0'")
	for _, flag := range format[:len(format)-len(rest)] {
		s.left = s.left || flag == '-'
		s.plus = s.plus || flag == '+'
		s.space = s.space || flag == ' '
		s.alternate = s.alternate || flag == '#'
		s.zero = s.zero || flag == '0'
	}
	if s.width, rest = p.readSize(rest); s.width < 0 {
		s.left, s.width = true, -s.width
	}
	if s.precision = -1; strings.HasPrefix(rest, ".") {
		s.precision, rest = p.readSize(rest[1:])
	}
	return s, strings.TrimLeft(rest, "hjlLtz")
}

func (p *printer) readSize(format string) (size int, rest string) {
	var n int64
	if rest = format; strings.HasPrefix(format, "*") {
		n, rest = p.signedArg(), format[1:]
	} else {
		for ; rest != "" && '0' <= rest[0] && rest[0] <= '9'; rest = rest[1:] {
			n = min(n*10+int64(rest[0]-'0'), math.MaxInt32+1)
		}
	}
	if n > math.MaxInt32 || n < -math.MaxInt32 {
		p.stop("a width or precision is out of range")
		return 0, rest
	}
	return int(n), rest
}

func (s spec) cut(text string) string {
	if s.precision >= 0 && s.precision < len(text) {
		return text[:s.precision]
	}
	return text
}

func (p *printer) text(s spec, text string) {
	s.zero = false
	p.pad(s, "", 0, s.cut(text))
}

// pad writes a sign or prefix, leading zeros and a body, filled to the width.
func (p *printer) pad(s spec, prefix string, zeros int, body string) {
	fill := max(s.width-len(prefix)-zeros-len(body), 0)
	if s.zero && !s.left {
		zeros, fill = zeros+fill, 0
	}
	if !s.left {
		p.repeat(' ', fill)
	}
	p.Output = append(p.Output, prefix...)
	p.repeat('0', zeros)
	p.Output = append(p.Output, body...)
	if s.left {
		p.repeat(' ', fill)
	}
}

func (p *printer) repeat(c byte, count int) {
	for ; count > 0; count-- {
		if p.Output = append(p.Output, c); count%(1<<20) == 0 {
			p.host.Poll()
		}
	}
}

func (p *printer) date(s spec, format string) (rest string) {
	layout, rest, found := strings.Cut(format, ")T")
	if !found {
		p.stop("`(': invalid time format specification")
		return ""
	}
	if layout == "" {
		layout = "%X"
	}
	seconds := int64(-1)
	if len(p.args) > 0 {
		seconds = p.signedArg()
	}
	at, err := p.host.Time(seconds)
	if err != nil {
		p.stop(err.Error())
		return ""
	}
	p.text(s, timefmt.Format(at, layout))
	return rest
}
