package command_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/spf13/afero"

	"github.com/toolpipe/toolpipe/shell/command"
)

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestStatus(t *testing.T) {
	missing := &fs.PathError{Op: "open", Path: "f", Err: syscall.EISDIR}
	for name, test := range map[string]struct {
		run    func(*command.Call) error
		status int
		stderr string
	}{
		"success":    {func(*command.Call) error { return nil }, 0, ""},
		"exit":       {func(*command.Call) error { return command.Exit(7) }, 7, ""},
		"file error": {func(*command.Call) error { return missing }, 2, "demo: f: Is a directory\n"},
		"warning":    {func(c *command.Call) error { c.Warnf("odd"); return nil }, 0, "demo: odd\n"},
		"reported":   {func(c *command.Call) error { c.Errorf("no %d", 1); return nil }, 2, "demo: no 1\n"},
		"exit wins":  {func(c *command.Call) error { c.Errorf("no"); return command.Exit(0) }, 0, "demo: no\n"},
	} {
		if got := (trial{failStatus: 2}).run(test.run); got.status != test.status || got.stderr != test.stderr {
			t.Errorf("%s: got %+v, want status %d and %q", name, got, test.status, test.stderr)
		}
	}
}

func TestOutputKeepsOrderAtAnySize(t *testing.T) {
	var want bytes.Buffer
	got := trial{}.run(func(c *command.Call) error {
		for i, size := range []int{0, 1, 65534, 1, 65536, 3, 200000, 65535, 2} {
			piece := strings.Repeat(string(rune('a'+i)), size)
			c.Stdout.WriteString(piece)
			c.Stdout.WriteByte('|')
			c.Stdout.Write([]byte(piece))
			want.WriteString(piece + "|" + piece)
		}
		return nil
	})
	if got.stdout != want.String() {
		t.Errorf("got %d bytes that are not the %d written", len(got.stdout), want.Len())
	}
}

func TestFailedWriteEndsTheCommand(t *testing.T) {
	for cause, want := range map[error]outcome{
		syscall.EPIPE:  {status: 141},
		syscall.ENOSPC: {status: 1, stderr: "demo: write error: No space left on device\n"},
	} {
		broken := writerFunc(func([]byte) (int, error) { return 0, cause })
		got := trial{stdout: broken}.run(func(c *command.Call) error {
			for range 1 << 20 {
				c.Stdout.WriteString("y\n")
			}
			return command.Exit(99)
		})
		if got.status != want.status || got.stderr != want.stderr {
			t.Errorf("%v: got %+v, want %+v", cause, got, want)
		}
	}
}

func TestOutputIsFlushedBeforeReadsAndMessages(t *testing.T) {
	var sent bytes.Buffer
	var seen []string
	stdin := readerFunc(func([]byte) (int, error) { seen = append(seen, sent.String()); return 0, io.EOF })
	trial{stdin: stdin, stdout: &sent}.run(func(c *command.Call) error {
		c.Stdout.WriteString("a")
		seen = append(seen, sent.String())
		_, _ = c.Stdin.Read(make([]byte, 1))
		c.Stdout.WriteString("b")
		c.Warnf("hello")
		seen = append(seen, sent.String())
		return nil
	})
	if want := []string{"", "a", "ab"}; !slices.Equal(seen, want) {
		t.Errorf("sent %q, want %q", seen, want)
	}
}

func TestKilledCommandIsSilent(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	got := trial{ctx: ctx, stdin: strings.NewReader("x")}.run(func(c *command.Call) error {
		_, err := io.ReadAll(c.Stdin)
		return err
	})
	if got.status != 143 || got.stderr != "" {
		t.Errorf("got %+v, want a silent 143", got)
	}
}

func TestInputs(t *testing.T) {
	shell := newStandIn()
	for name, size := range map[string]int{"/tmp/small": 3, "/tmp/empty": 0, "/tmp/large": 1 << 20} {
		if err := afero.WriteFile(shell.files, name, make([]byte, size), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	measure := func(c *command.Call) error {
		for name, in := range c.Inputs(c.Args, nil) {
			kind, size := in.Kind()
			n, err := io.Copy(io.Discard, in)
			_, seekErr := in.Seek(0, io.SeekStart)
			c.Stdout.Printf("%s %v %d %d %v %v\n", name, kind.IsRegular(), size, n, err, errors.Is(seekErr, syscall.ESPIPE))
		}
		return nil
	}
	pipe := func() io.Reader { return bytes.NewBufferString("piped") }
	got := trial{shell: shell, stdin: pipe()}.run(measure, "/tmp/small", "/tmp", "-", "/tmp/large", "/tmp/empty")
	want := "/tmp/small true 3 3 <nil> false\n- false 0 5 <nil> true\n" +
		fmt.Sprintf("/tmp/large true %d %[1]d <nil> false\n", 1<<20) + "/tmp/empty true 0 0 <nil> false\n"
	if got.stdout != want || got.stderr != "demo: /tmp: Is a directory\n" || got.status != 1 {
		t.Errorf("got %+v, want %q and an error for the folder", got, want)
	}
	if got := (trial{stdin: pipe()}).run(measure); got.stdout != "- false 0 5 <nil> true\n" {
		t.Errorf("without operands, got %+v", got)
	}
}
