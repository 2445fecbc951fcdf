// Package approval puts a run's questions to the person at a terminal.
package approval

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"golang.org/x/term"

	"github.com/toolpipe/toolpipe/policy"
)

// A Terminal asks the person one question at a time.
type Terminal struct {
	in   *bufio.Reader
	out  io.Writer
	turn chan struct{}
	line chan typed // the read in progress, if a question was withdrawn during one
}

type typed struct {
	text string
	err  error
}

// ErrNoTerminal means that there is nobody to ask. A pipe does not count, because
// an agent with a real shell could write to it.
var ErrNoTerminal = errors.New("there is no terminal to ask on")

// OpenTerminal finds this process's terminal.
func OpenTerminal() (*Terminal, error) {
	in, out := os.Stdin, os.Stderr
	if !isTerminal(in) || !isTerminal(out) {
		inName, outName := "/dev/tty", "/dev/tty"
		if runtime.GOOS == "windows" {
			inName, outName = "CONIN$", "CONOUT$"
		}
		ttyIn, inErr := os.OpenFile(inName, os.O_RDWR, 0)
		ttyOut, outErr := os.OpenFile(outName, os.O_WRONLY, 0)
		if inErr == nil && outErr == nil {
			in, out = ttyIn, ttyOut
		} else if !isTerminal(in) {
			return nil, ErrNoTerminal
		}
	}
	return NewTerminal(in, out), nil
}

// NewTerminal asks on streams that the caller knows to be a terminal's.
func NewTerminal(in io.Reader, out io.Writer) *Terminal {
	return &Terminal{in: bufio.NewReader(in), out: out, turn: make(chan struct{}, 1)}
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// Ask shows a call and reads the decision. Anything but yes or all refuses it.
func (t *Terminal) Ask(ctx context.Context, q policy.Question) (policy.Answer, error) {
	line, err := t.Prompt(ctx, "\n"+strings.TrimSpace(q.Text())+"\n[y] allow this call  [a] allow this tool for the rest of the run  [q] refuse and end the run  [N] refuse: ")
	switch strings.ToLower(line) {
	case "y", "yes":
		return policy.AllowOnce, err
	case "a", "all":
		return policy.AllowForRun, err
	case "q", "quit":
		return policy.RefuseAndEnd, err
	}
	return policy.Refuse, err
}

// Prompt writes text and reads one line.
func (t *Terminal) Prompt(ctx context.Context, text string) (string, error) {
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	if t.line == nil || len(t.line) > 0 { // an answer to a withdrawn question is no answer to this one
		line := make(chan typed, 1)
		t.line = line
		go func() {
			text, err := t.in.ReadString('\n')
			line <- typed{text, err}
		}()
	}
	fmt.Fprint(t.out, text)
	select {
	case line := <-t.line:
		t.line = nil
		if line.err != nil {
			return "", fmt.Errorf("no answer came from the terminal: %w", line.err)
		}
		return strings.TrimSpace(line.text), nil
	case <-ctx.Done():
		fmt.Fprintln(t.out, "(no longer needed)")
		return "", ctx.Err()
	}
}
