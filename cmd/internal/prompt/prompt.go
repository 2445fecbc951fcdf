// Package prompt is `toolpipe shell`: lines typed at a terminal, run in one shell
// whose variables and current folder last.
package prompt

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"

	"github.com/peterh/liner"
	"golang.org/x/term"

	"github.com/toolpipe/toolpipe/cmd/internal/approval"
	"github.com/toolpipe/toolpipe/cmd/internal/config"
	"github.com/toolpipe/toolpipe/internal/engine"
	"github.com/toolpipe/toolpipe/shell"
)

const home = "/home/agent"

// A session is the shell that outlasts each line.
type session struct {
	engine  *engine.Engine
	config  *config.Config
	request engine.Request // what every line's has in common
	dir     string
	status  int
}

// Run reads and runs lines until exit or the end of input, and returns the last status.
func Run(e *engine.Engine, c *config.Config) int {
	s := &session{engine: e, config: c, dir: cmp.Or(c.Workdir, home),
		request: engine.Request{Timeout: -1, Script: shell.Script{Interactive: true, Stdout: os.Stdout, Stderr: os.Stderr}}}
	if term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd())) {
		t := openTerminal(s)
		defer t.editor.Close()
		return s.loop(t.readCommand, t.run)
	}
	if asker, err := approval.OpenTerminal(); err == nil {
		s.request.Ask, s.request.Elicit = asker.Ask, asker.Elicit
	}
	input := bufio.NewReader(os.Stdin)
	nextLine := func(string) (string, error) { return input.ReadString('\n') }
	return s.loop(func() (string, error) { return wholeCommand(nextLine) },
		func(source string) bool { return s.run(context.Background(), source) })
}

func (s *session) loop(read func() (string, error), run func(source string) (exited bool)) int {
	for {
		source, err := read()
		switch {
		case errors.Is(err, liner.ErrPromptAborted):
		case err != nil && source == "":
			run("exit") // for the EXIT trap
			return s.status
		case run(source):
			return s.status
		}
	}
}

// wholeCommand takes lines, each with its newline, until no construct is left open.
func wholeCommand(nextLine func(soFar string) (string, error)) (source string, err error) {
	for err == nil && (source == "" || shell.Incomplete(source) || inHereDocument(source)) {
		var line string
		line, err = nextLine(source)
		source += line
	}
	return source, err
}

func (s *session) run(ctx context.Context, source string) (exited bool) {
	req := s.request
	req.Source = source
	outcome := s.engine.Stream(ctx, req)
	s.status, s.dir = outcome.Status, outcome.Dir
	if s.dir == "" {
		s.dir = cmp.Or(s.config.Workdir, home)
		fmt.Fprintln(req.Stderr, "toolpipe: this is a new shell, so variables and functions are gone; the files are still there")
	}
	return outcome.Exited
}

func (s *session) label() string {
	dir := s.dir
	if rest, ok := strings.CutPrefix(dir+"/", home+"/"); ok {
		dir = strings.TrimSuffix("~/"+rest, "/")
	}
	label := "toolpipe:" + engine.Printable(dir)
	if s.status != 0 {
		label += fmt.Sprintf(" [%d]", s.status)
	}
	return label + "$ "
}

// untilInterrupt returns a context that Ctrl-C ends. Stopping leaves it alive, for
// the jobs that a line has put in the background.
func untilInterrupt() (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	go func() {
		for range interrupts {
			cancel()
		}
	}()
	return ctx, func() { signal.Stop(interrupts); close(interrupts) }
}
