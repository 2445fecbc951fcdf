// Package prompt is `toolpipe shell`: lines typed at a terminal, run in one shell
// whose variables and current folder last.
package prompt

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"

	"github.com/peterh/liner"
	"golang.org/x/term"

	"github.com/toolpipe/toolpipe/cmd/internal/approval"
	"github.com/toolpipe/toolpipe/cmd/internal/engine"
	"github.com/toolpipe/toolpipe/shell"
)

const home = "/home/agent"

type session struct {
	engine *engine.Engine
	editor *liner.State
	asker  *approval.Terminal // nil with no terminal
	screen *screen
	dir    string
	status int

	// The editor needs the terminal raw. Ctrl-C and approvals need it as it was.
	onTerminal     bool
	editing, usual liner.ModeApplier
}

// Run reads and runs lines until exit or the end of input, and returns the last status.
func Run(e *engine.Engine) int {
	s := &session{engine: e, dir: home, screen: &screen{}}
	s.onTerminal = term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd()))
	s.asker, _ = approval.OpenTerminal()
	s.usual, _ = liner.TerminalMode()
	s.editor = liner.NewLiner()
	defer s.editor.Close()
	s.editing, _ = liner.TerminalMode()
	s.editor.SetCtrlCAborts(true)
	s.editor.SetMultiLineMode(true)
	s.editor.SetTabCompletionStyle(liner.TabPrints)
	s.editor.SetWordCompleter(s.complete)
	if s.onTerminal {
		defer s.keepHistory(filepath.Join(e.Config.Folders.State, "history"))()
		fmt.Println("This is toolpipe's virtual Bash. 'tools' lists the tools, 'help' the commands, and Tab completes. Ctrl-D leaves.")
	}
	for {
		source, err := s.read()
		switch {
		case errors.Is(err, liner.ErrPromptAborted):
			continue
		case err != nil && source == "":
			s.run("exit") // for the EXIT trap
			return s.status
		}
		if exited := s.run(source); exited {
			return s.status
		}
	}
}

func (s *session) keepHistory(path string) (save func()) {
	if text, err := os.ReadFile(path); err == nil {
		_, _ = s.editor.ReadHistory(bytes.NewReader(text))
	}
	return func() {
		var text bytes.Buffer
		_, _ = s.editor.WriteHistory(&text)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, text.Bytes(), 0o600)); err != nil {
			fmt.Fprintf(os.Stderr, "toolpipe: the history was not saved: %v\n", err)
		}
	}
}

// read takes lines until they make a whole command.
func (s *session) read() (source string, err error) {
	label := s.label()
	for source == "" || shell.Incomplete(source) {
		if !s.onTerminal {
			label = ""
		}
		line, err := s.editor.Prompt(label)
		if err != nil {
			if s.onTerminal && errors.Is(err, io.EOF) {
				fmt.Println()
			}
			return source, err
		}
		if strings.TrimSpace(line) != "" {
			s.editor.AppendHistory(line)
		}
		source, label = source+line+"\n", "> "
	}
	return source, nil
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

func (s *session) run(source string) (exited bool) {
	if s.onTerminal {
		_ = s.usual.ApplyMode()
		defer s.editing.ApplyMode() //nolint:errcheck // the next prompt reports a lost terminal
	}
	ctx, stopWatching := untilInterrupt()
	defer stopWatching()
	req := engine.Request{Timeout: -1, Script: shell.Script{Source: source, Interactive: true,
		Stdout: s.screen.through(os.Stdout), Stderr: s.screen.through(os.Stderr)}}
	if s.asker != nil {
		req.Ask, req.Elicit = s.asker.Ask, s.asker.Elicit
	}
	outcome := s.engine.Stream(ctx, req)
	if s.onTerminal && (s.screen.midLine.Swap(false) || ctx.Err() != nil) {
		fmt.Println() // the editor would write over an unfinished line
	}
	s.status, s.dir = outcome.Status, outcome.Dir
	if s.dir == "" {
		s.dir = home
		fmt.Fprintln(os.Stderr, "toolpipe: this is a new shell, so variables and functions are gone; the files are still there")
	}
	return outcome.Exited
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
