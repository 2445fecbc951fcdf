package command_test

import (
	"bytes"
	"context"
	"io"
	"strings"

	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/vfs"
)

// standIn is as much of a shell as a command that spawns nothing needs.
type standIn struct {
	command.Shell
	files command.FS
	notes []string
}

func (s *standIn) FS() command.FS   { return s.files }
func (s *standIn) Note(text string) { s.notes = append(s.notes, text) }

func newStandIn() *standIn { return &standIn{files: vfs.New(8 << 20)} }

type outcome struct {
	stdout, stderr string
	status         int
	notes          []string
}

// A trial runs a command named demo. Its zero values are an empty stdin and no files.
type trial struct {
	ctx        context.Context
	shell      *standIn
	stdin      io.Reader
	stdout     io.Writer
	failStatus int
}

func (t trial) run(body func(*command.Call) error, args ...string) outcome {
	var stdout, stderr bytes.Buffer
	p := command.Process{Args: append([]string{"demo"}, args...), Stdin: t.stdin, Stdout: t.stdout, Stderr: &stderr}
	if p.Stdin == nil {
		p.Stdin = strings.NewReader("")
	}
	if p.Stdout == nil {
		p.Stdout = &stdout
	}
	if t.ctx == nil {
		t.ctx = context.Background()
	}
	if t.shell == nil {
		t.shell = newStandIn()
	}
	cmd := command.Command{
		Name: "demo", Usage: "[FILE]...", Summary: "Show things.", Help: "More words.",
		Differences: []string{"It is made up."}, FailStatus: t.failStatus, Run: body,
	}
	status := cmd.Invoke(t.ctx, p, t.shell)
	return outcome{stdout.String(), stderr.String(), status, t.shell.notes}
}
