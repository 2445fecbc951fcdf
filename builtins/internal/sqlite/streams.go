package sqlite

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/cmdline"
	"github.com/toolpipe/toolpipe/shell/command"
)

// The dot commands that name files and other commands.

func (s *session) spawn(script string, stdin io.Reader, stdout io.Writer) error {
	s.c.Stdout.Flush()
	if status := s.c.Shell.Spawn(s.c.Ctx, command.Process{Args: []string{"sh", "-c", script}, Stdin: stdin, Stdout: stdout}); status != 0 {
		return fmt.Errorf("%s: exit status %d", script, status)
	}
	return nil
}

func (s *session) system(args []string) error {
	for i, arg := range args {
		if i > 0 && strings.Contains(arg, " ") {
			args[i] = `"` + arg + `"`
		}
	}
	if err := s.spawn(strings.Join(args, " "), nil, nil); err != nil {
		s.c.Warnf("%s", err)
	}
	return nil
}

// source opens a file, or with "|" in front the output of a command.
func (s *session) source(name string) (io.ReadCloser, error) {
	script, piped := strings.CutPrefix(name, "|")
	if !piped {
		return s.c.Open(name)
	}
	var output bytes.Buffer
	err := s.spawn(script, nil, &output)
	return io.NopCloser(&output), err
}

func (s *session) read(args []string) error {
	in, err := s.source(args[0])
	if err != nil {
		return err
	}
	defer in.Close()
	return s.runScript(in, args[0])
}

func (s *session) redirect(args []string) error {
	var bom bool
	args, err := parseOptions(args, map[string]any{"bom": &bom})
	if err := cmp.Or(err, s.endRedirection()); err != nil {
		return err
	}
	name := strings.Join(args, " ")
	s.outName = name
	switch script, piped := strings.CutPrefix(name, "|"); {
	case name == "" || name == "stdout":
	case piped:
		input := new(bytes.Buffer)
		s.out, s.redirected = input, func() error { return s.spawn(script, input, nil) }
	default:
		s.c.Stdout.Flush()
		file, err := s.c.FS.Create(cmp.Or(map[string]string{"off": "/dev/null", "stderr": "/dev/stderr"}[name], name))
		if err != nil {
			return err
		}
		buffered := bufio.NewWriterSize(file, 32<<10)
		s.out, s.redirected = buffered, func() error { return cmp.Or(buffered.Flush(), file.Close()) }
	}
	if bom {
		s.out.WriteString("\ufeff")
	}
	return nil
}

func (s *session) endRedirection() error {
	end := s.redirected
	s.out, s.outName, s.redirected = s.c.Stdout, "", nil
	if end == nil {
		return nil
	}
	return end()
}

func (s *session) open(args []string) error {
	var fresh, readOnly bool
	args, err := parseOptions(args, map[string]any{"new": &fresh, "readonly": &readOnly})
	if err := cmp.Or(err, s.disconnect()); err != nil {
		return err
	}
	s.path, s.readOnly = cmdline.Operand(args, 0, ":memory:"), readOnly
	if fresh {
		if err := s.c.FS.Remove(s.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return s.connect()
}

func (s *session) copyDatabase(args []string, restore bool) error {
	schema, name := cmdline.Operand(args[:len(args)-1], 0, "main"), args[len(args)-1]
	uri, err := s.uri(name, restore)
	if err := cmp.Or(err, s.connect()); err != nil {
		return err
	}
	if err := s.hold(); err != nil { // either may be in WAL mode
		return err
	}
	uri += fmt.Sprintf("&_pragma=locking_mode(exclusive)&_pragma=busy_timeout(%d)", s.timeout.Milliseconds())
	if restore {
		return s.db.Restore(schema, uri)
	}
	return cmp.Or(s.db.Backup(schema, uri), s.storage.verify())
}
