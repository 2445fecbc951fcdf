// Package bc runs programs in the calculator language of GNU bc.
package bc

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/toolpipe/toolpipe/shell/command"
)

// A Machine holds the variables and functions that last from one file to the next.
type Machine struct {
	call  *command.Call
	stdin *bufio.Reader

	scale, inputBase, outputBase int
	mathLibrary                  bool
	variables                    map[string]number
	arrays                       map[string]array
	functions                    map[string]*function

	running     string // the function's name
	literalBase int    // ibase as it stood when that function was called
	result      number

	lineLength, column int
}

type array map[int]number

// New returns a machine that breaks lines longer than lineLength, unless that is 0.
func New(call *command.Call, mathLibrary bool, lineLength int) *Machine {
	m := &Machine{
		call: call, stdin: bufio.NewReader(call.Stdin), mathLibrary: mathLibrary, lineLength: lineLength,
		inputBase: 10, outputBase: 10,
		variables: map[string]number{}, arrays: map[string]array{}, functions: map[string]*function{},
	}
	if mathLibrary {
		m.scale = 20
	}
	return m
}

// RunStdin is Run for stdin, which read() shares.
func (m *Machine) RunStdin() error { return m.Run("(standard_in)", m.stdin) }

// Run carries out source a line at a time. As in bc, an error in a line is
// reported and ends only that line. quit and halt return command.Exit(0).
func (m *Machine) Run(name string, source io.Reader) error {
	p := &parser{lexer: lexer{in: bufio.NewReader(source), line: 1}}
	for p.err == nil {
		if ended := m.runLine(name, p); ended != nil {
			return ended
		}
	}
	if errors.Is(p.err, io.EOF) {
		return nil
	}
	return p.err
}

// A runtimeError unwinds the line that is running.
type runtimeError string

func (m *Machine) runLine(name string, p *parser) (ended error) {
	line := p.line
	defer func() {
		switch r := recover().(type) {
		case nil:
		case quit:
			ended = cmp.Or[error](m.call.Ctx.Err(), command.Exit(0))
		case tooLarge:
			ended = r.error
		case runtimeError:
			_, _ = fmt.Fprintln(m.call.Stderr, r)
		case syntaxError:
			_, _ = fmt.Fprintf(m.call.Stderr, "%s %d: %s\n", name, line, r)
			p.abandonLine()
		default:
			panic(r)
		}
	}()
	switch {
	case p.look().kind == endToken:
	case p.accept("define"):
		name, f := p.definition()
		m.functions[name] = f
	default:
		m.running = mainProgram
		m.execute(p.statements("\n", ";"))
	}
	return nil
}

// One operation cannot be interrupted, so its operands are bounded.
const (
	maxDigits = 1_000_000
	maxScale  = 100_000
)

// tooLarge ends the run, with a status that is not 0.
type tooLarge struct{ error }

func checkDigits(digits float64) {
	if digits > maxDigits {
		panic(tooLarge{command.Unsupported(fmt.Sprintf("a number of more than %d digits", maxDigits), "work with its logarithm")})
	}
}

func checkScale(places int) {
	if places > maxScale {
		panic(tooLarge{command.Unsupported(fmt.Sprintf("working to more than %d places", maxScale), "use a smaller scale or argument")})
	}
}

const mainProgram = "(main)"

func (p *parser) abandonLine() {
	if p.ahead == nil || *p.ahead != (token{symbolToken, "\n"}) {
		for b, ok := p.next(); ok && b != '\n'; b, ok = p.next() {
		}
	}
	p.ahead, p.inFunction = nil, false
}

func (m *Machine) fail(format string, args ...any) {
	panic(runtimeError(fmt.Sprintf("Runtime error (func=%s): %s", m.running, fmt.Sprintf(format, args...))))
}

func (m *Machine) warn(text string) {
	_, _ = fmt.Fprintf(m.call.Stderr, "Runtime warning (func=%s): %s\n", m.running, text)
}

func (m *Machine) checkContext() {
	if m.call.Ctx.Err() != nil {
		panic(quit{})
	}
}

func (m *Machine) write(text string) {
	for i := range len(text) {
		m.column++
		if text[i] == '\n' {
			m.column = 0
		} else if m.column == m.lineLength-1 {
			m.call.Stdout.WriteString("\\\n")
			m.column = 1
		}
		m.call.Stdout.WriteByte(text[i])
	}
}

func (m *Machine) show(x number) {
	m.variables["last"] = x
	m.write(x.text(m.outputBase))
}

func (m *Machine) read() number {
	var text string
	if _, err := fmt.Fscan(m.stdin, &text); err != nil {
		m.fail("read() found no number")
	}
	digits, negative := strings.CutPrefix(text, "-")
	if strings.Count(digits, ".") > 1 || strings.TrimLeft(digits, ".0123456789ABCDEF") != "" {
		m.fail("read() found no number")
	}
	if negative {
		return parseNumber(digits, m.inputBase).negated()
	}
	return parseNumber(digits, m.inputBase)
}
