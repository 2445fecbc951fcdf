package builtins

import (
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/toolpipe/toolpipe/builtins/internal/cmdline"
	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/shell/command"
)

var teeCommand = command.Command{
	Name:    "tee",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "Copy stdin to each file and to stdout.",
	Run:     runTee,
}

type teeTarget struct {
	name string
	file io.WriteCloser
}

type teeRun struct {
	c       *command.Call
	onError string // the mode of --output-error; without one, a closed pipe ends tee
	targets []teeTarget
}

func runTee(c *command.Call) error {
	t := teeRun{c: c}
	how := os.O_TRUNC
	flags := c.Flags()
	flags.On("-a, --append", "add to the files", func() { how = os.O_APPEND })
	flags.Accept("-i, --ignore-interrupts", "there is no terminal to interrupt it")
	flags.On("-p", "go on when a pipe is closed", func() { t.onError = "warn-nopipe" })
	flags.Func("--output-error[=MODE]", "warn, warn-nopipe, exit or exit-nopipe", cmdline.Choose(&t.onError, "--output-error", "warn-nopipe", "warn", "warn-nopipe", "exit", "exit-nopipe"))
	names := flags.Operands()
	defer t.closeAll()
	if t.onError != "" {
		// c.Stdout would end the command at the first failed write.
		t.open("/dev/stdout", os.O_APPEND)
	}
	for _, name := range names {
		t.open(name, how)
		if t.mustExit() {
			return nil
		}
	}
	return t.copy()
}

func (t *teeRun) mustExit() bool { return t.c.Failed() && strings.HasPrefix(t.onError, "exit") }

func (t *teeRun) open(name string, how int) {
	file, err := t.c.FS.OpenFile(name, os.O_WRONLY|os.O_CREATE|how, 0o666)
	if err != nil {
		t.c.Report(name, err)
		return
	}
	t.targets = append(t.targets, teeTarget{name, file})
}

func (t *teeRun) copy() error {
	buf := textio.Chunks.Get().(*[textio.ChunkSize]byte)
	defer textio.Chunks.Put(buf)
	for t.onError == "" || len(t.targets) > 0 && !t.mustExit() {
		n, err := t.c.Stdin.Read(buf[:])
		if n > 0 && !t.write(buf[:n]) {
			return command.Exit(128 + int(syscall.SIGPIPE))
		}
		if err != nil {
			return textio.UnlessEOF(err)
		}
	}
	return nil
}

// write hands a chunk to every target, and returns false if a closed pipe ends tee.
func (t *teeRun) write(chunk []byte) bool {
	alive := true
	t.targets = slices.DeleteFunc(t.targets, func(target teeTarget) bool {
		_, err := target.file.Write(chunk)
		switch closed := errors.Is(err, syscall.EPIPE); {
		case err == nil:
			return false
		case closed && t.onError == "":
			alive = false
		case !closed || !strings.HasSuffix(t.onError, "nopipe"):
			t.c.Report(target.name, err)
		}
		_ = target.file.Close()
		return true
	})
	if t.onError == "" {
		t.c.Stdout.Write(chunk)
	}
	return alive
}

func (t *teeRun) closeAll() {
	for _, target := range t.targets {
		t.c.Report(target.name, target.file.Close())
	}
}
