package prompt

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/peterh/liner"
)

// A terminal edits a session's commands, and runs them in the foreground.
type terminal struct {
	session  *session
	editor   *liner.State
	history  *history
	keyboard *keyboard
	midLine  atomic.Bool // the cursor stands in the middle of a line

	// The editor needs the terminal raw. Ctrl-C and questions need it as it was.
	editing, usual liner.ModeApplier
}

func openTerminal(s *session) *terminal {
	t := &terminal{session: s, keyboard: newKeyboard()}
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // Ctrl-C between two lines must not end us
	t.usual, _ = liner.TerminalMode()
	t.editor = liner.NewLiner()
	t.editing, _ = liner.TerminalMode()
	t.editor.SetCtrlCAborts(true)
	t.editor.SetMultiLineMode(true)
	t.editor.SetTabCompletionStyle(liner.TabPrints)
	t.history = loadHistory(filepath.Join(s.config.StateDir, "history"), t.editor)
	s.request.Stdout, s.request.Stderr = screen{os.Stdout, &t.midLine}, screen{os.Stderr, &t.midLine}
	s.request.Ask, s.request.Elicit = t.keyboard.ask, t.keyboard.elicit

	fmt.Println("toolpipe's virtual Bash. 'tools' lists the tools, and 'help' the commands.\nTab completes, and Ctrl-D leaves.")
	for _, problem := range s.config.Problems {
		fmt.Fprintln(os.Stderr, "toolpipe:", problem)
	}
	if s.config.Path == "" && len(s.config.Servers) == 0 {
		fmt.Println("There is no config, so there are no tools; 'toolpipe shell --demo' has some.")
	}
	return t
}

// A screen notes where each write leaves the cursor.
type screen struct {
	to      io.Writer
	midLine *atomic.Bool
}

func (s screen) Write(p []byte) (int, error) {
	if len(p) > 0 {
		s.midLine.Store(p[len(p)-1] != '\n')
	}
	return s.to.Write(p)
}

func (t *terminal) readCommand() (string, error) {
	source, err := wholeCommand(t.readLine)
	t.history.add(source)
	return source, err
}

func (t *terminal) readLine(soFar string) (string, error) {
	label := "> "
	if soFar == "" {
		label = t.session.label()
	}
	t.editor.SetWordCompleter(func(line string, cursor int) (head string, choices []string, tail string) {
		before, tail := string([]rune(line)[:cursor]), string([]rune(line)[cursor:])
		head, choices = t.session.complete(soFar, before)
		return head, choices, tail
	})
	line, err := t.editor.Prompt(label)
	if errors.Is(err, io.EOF) {
		fmt.Println()
	}
	if err != nil {
		return "", err
	}
	return unfold(line) + "\n", nil
}

func (t *terminal) run(source string) (exited bool) {
	switch strings.TrimSpace(source) { // the shell knows of no terminal
	case "history":
		t.history.print()
		return false
	case "clear":
		fmt.Print("\x1b[H\x1b[2J")
		return false
	}
	ctx, stopWatching := untilInterrupt()
	defer stopWatching()
	_ = t.usual.ApplyMode()
	t.keyboard.lend(ctx, func() { exited = t.session.run(ctx, source) })
	_ = t.editing.ApplyMode()
	if t.midLine.Swap(false) || ctx.Err() != nil {
		fmt.Println() // the editor would write over an unfinished line
	}
	return exited
}
