package sed

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/lines"
	"github.com/toolpipe/toolpipe/internal/text/regex"
	"github.com/toolpipe/toolpipe/shell/command"
)

// A space is the pattern space or the hold space.
type space struct {
	text    []byte
	unended bool // it came from a last line that had no delimiter
}

func (s *space) set(from space) { s.text, s.unended = append(s.text[:0], from.text...), from.unended }

func (s *space) add(delim byte, more space) {
	s.text, s.unended = append(append(s.text, delim), more.text...), more.unended
}

// An ending is how a pass through the script ended.
type ending int

const (
	goOn      ending = iota // it has not
	endPrint                // print the pattern space, and start the next cycle
	endSilent               // start the next cycle
	endAgain                // start the next cycle without reading
)

type machine struct {
	*Script
	c           *command.Call
	in          input
	out, stdout *output
	writers     map[string]*output
	readers     map[string]*lines.Reader // nil for a file that does not open
	open        []io.Closer

	pattern, hold  space
	spare, scratch []byte
	appended       []*step
	lastRegexp     *regex.Regexp
	replaced       bool

	refused bool // -i could not replace some file
	quit    bool
	status  int
	err     error
}

// Run edits the files, or stdin if there are none.
func (s *Script) Run(c *command.Call, names []string) error {
	m := &machine{Script: s, c: c, stdout: &output{to: c.Stdout, delim: s.opts.Delim}}
	m.out, m.in = m.stdout, input{machine: m, reader: lines.NewReader(nil, s.opts.Delim)}
	m.writers, m.readers = map[string]*output{}, map[string]*lines.Reader{}
	m.edit(names)
	switch {
	case m.err != nil:
		return m.err
	case m.refused:
		return command.Exit(StatusFatal)
	case m.in.unreadable:
		return command.Exit(statusUnreadable)
	}
	return command.Exit(m.status & 0xff)
}

func (m *machine) edit(names []string) {
	defer m.closeFiles()
	m.openWriters()
	switch {
	case m.err != nil:
	case m.opts.InPlace:
		m.editInPlace(names)
	case m.opts.Separate && len(names) > 1:
		for i := 0; i < len(names) && !m.quit; i++ {
			m.process(names[i : i+1])
		}
	case len(names) == 0:
		m.process([]string{"-"})
	default:
		m.process(names)
	}
}

// check ends the run if there is an error.
func (m *machine) check(err error) {
	if err != nil && m.err == nil {
		m.err, m.quit = err, true
	}
}

// process runs the script over files as one stream.
func (m *machine) process(names []string) {
	m.in.start(names)
	defer m.in.close()
	m.hold.text = m.hold.text[:0]
	clear(m.readers)
	for i := range m.steps {
		m.steps[i].state = rangeWaiting
		if m.steps[i].startsAtZero() {
			m.steps[i].state = rangeOpen
		}
	}
	for end := goOn; !m.quit; {
		if end != endAgain {
			line, ok := m.read()
			if !ok {
				break
			}
			m.pattern.set(line)
		}
		end = m.pass()
		if end == endPrint && !m.opts.Quiet && m.err == nil {
			m.out.line(m.pattern)
		}
	}
	m.flushAppended()
}

func (m *machine) read() (space, bool) {
	if len(m.appended) > 0 {
		m.flushAppended()
	}
	m.replaced = false
	return m.in.next()
}

// pass goes through the script once.
func (m *machine) pass() ending {
	for at := 0; at < len(m.steps) && m.err == nil; {
		s := &m.steps[at]
		at++
		if (s.first == nil || m.selects(s)) == s.negated {
			if s.name == '{' {
				at = s.number
			}
			continue
		}
		switch s.name {
		case '{':
		case 's':
			m.substitute(s.subst)
		case 'b', 't', 'T':
			if s.name == 'b' || m.replaced == (s.name == 't') {
				at = s.number
				m.check(m.c.Ctx.Err())
			}
			m.replaced = m.replaced && s.name == 'b'
		default:
			if end := m.execute(s); end != goOn {
				return end
			}
		}
	}
	return endPrint
}

// execute runs the commands that may end a pass, and hands on the others.
func (m *machine) execute(s *step) ending {
	switch s.name {
	case 'd':
		return endSilent
	case 'D':
		_, rest, found := bytes.Cut(m.pattern.text, []byte{m.opts.Delim})
		if !found {
			return endSilent
		}
		m.pattern.text = rest
		m.check(m.c.Ctx.Err())
		return endAgain
	case 'c':
		if s.state != rangeOpen {
			m.insert(s.text)
		}
		return endSilent
	case 'n', 'N':
		return m.advance(s.name == 'N')
	case 'q':
		m.quit, m.status = true, s.number
		if !m.opts.Quiet {
			m.out.line(m.pattern)
		}
		m.out.finishLine()
		return endSilent
	case 'Q':
		m.quit, m.status, m.appended = true, s.number, nil
		return endSilent
	case 'g', 'G', 'h', 'H', 'x', 'y', 'z':
		m.rearrange(s)
	default:
		m.write(s)
	}
	return goOn
}

func (m *machine) advance(joining bool) ending {
	if m.in.atEnd() {
		if joining && m.opts.POSIX {
			return endSilent
		}
		return endPrint
	}
	if !joining && !m.opts.Quiet {
		m.out.line(m.pattern)
	}
	line, _ := m.read()
	if joining {
		m.pattern.add(m.opts.Delim, line)
	} else {
		m.pattern.set(line)
	}
	return goOn
}

func (m *machine) rearrange(s *step) {
	switch s.name {
	case 'g':
		m.pattern.set(m.hold)
	case 'G':
		m.pattern.add(m.opts.Delim, m.hold)
	case 'h':
		m.hold.set(m.pattern)
	case 'H':
		m.hold.add(m.opts.Delim, m.pattern)
	case 'x':
		m.pattern, m.hold = m.hold, m.pattern
	case 'y':
		m.translate(s.chars)
	case 'z':
		m.pattern.text = m.pattern.text[:0]
	}
}

func (m *machine) write(s *step) {
	switch s.name {
	case 'p':
		m.out.line(m.pattern)
	case 'P':
		m.out.line(m.firstLine())
	case 'w':
		m.writers[s.text].line(m.pattern)
	case 'W':
		m.writers[s.text].line(m.firstLine())
	case '=':
		m.scratch = strconv.AppendInt(m.scratch[:0], int64(m.in.number), 10)
		m.out.line(space{text: m.scratch})
	case 'F':
		m.out.line(space{text: []byte(m.in.name)})
	case 'l':
		m.list(s.number)
	case 'i':
		m.insert(s.text)
	case 'e':
		if s.text == "" {
			m.evaluate()
		} else {
			m.out.raw(m.shell(s.text))
		}
	case 'a', 'r', 'R':
		if s.last == nil && s.startsAtZero() {
			m.copyFile(s.text)
		} else {
			m.appended = append(m.appended, s)
		}
	}
}

func (m *machine) firstLine() space {
	first, _, more := bytes.Cut(m.pattern.text, []byte{m.opts.Delim})
	return space{first, m.pattern.unended && !more}
}

func (m *machine) insert(text string) {
	if text != "" {
		m.scratch = append(m.scratch[:0], strings.TrimSuffix(text, "\n")...)
		m.out.line(space{text: m.scratch})
	}
}

func (m *machine) flushAppended() {
	for _, s := range m.appended {
		switch s.name {
		case 'a':
			m.scratch = append(m.scratch[:0], s.text...)
			m.out.raw(m.scratch)
		case 'r':
			m.copyFile(s.text)
		case 'R':
			m.copyLine(s.text)
		}
	}
	m.appended = m.appended[:0]
}

func (m *machine) shell(commandLine string) []byte {
	var out bytes.Buffer
	m.c.Stdout.Flush()
	m.c.Shell.Spawn(m.c.Ctx, command.Process{Args: []string{"sh", "-c", commandLine}, Stdout: &out})
	return out.Bytes()
}

func (m *machine) evaluate() {
	m.pattern.text = bytes.TrimSuffix(m.shell(string(m.pattern.text)), []byte{m.opts.Delim})
}

// regexp notes the use of a pattern, and gives the empty one its meaning.
func (m *machine) regexp(re *regex.Regexp) *regex.Regexp {
	if re != nil {
		m.lastRegexp = re
	} else if m.lastRegexp == nil {
		m.check(errors.New("-e expression #1, char 0: no previous regular expression"))
	}
	return m.lastRegexp
}
