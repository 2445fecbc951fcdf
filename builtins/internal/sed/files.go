package sed

import (
	"errors"
	"io"
	"os"

	"github.com/toolpipe/toolpipe/builtins/internal/lines"
	"github.com/toolpipe/toolpipe/shell/command"
)

// An output leaves a last line without its delimiter if the input did, unless more follows.
type output struct {
	to      io.Writer
	delim   byte
	unended bool
	err     error
}

func (o *output) write(p []byte) {
	if _, err := o.to.Write(p); err != nil {
		o.err = err
	}
}

func (o *output) finishLine() {
	if o.unended {
		o.unended = false
		o.write([]byte{o.delim})
	}
}

func (o *output) raw(p []byte) {
	o.finishLine()
	o.write(p)
}

// line may use the spare capacity of the text.
func (o *output) line(s space) {
	if !s.unended {
		s.text = append(s.text, o.delim)
	}
	o.raw(s.text)
	o.unended = s.unended
}

// openWriters creates the files of all the w commands, whether they are reached or not.
func (m *machine) openWriters() {
	for _, s := range m.steps {
		name := s.text
		if s.subst != nil {
			name = s.subst.file
		} else if s.name != 'w' && s.name != 'W' {
			continue
		}
		if name == "" || m.writers[name] != nil || m.err != nil {
			continue
		}
		m.writers[name] = &output{to: m.create(name), delim: m.opts.Delim}
	}
}

func (m *machine) create(name string) io.Writer {
	switch name {
	case "/dev/stdout":
		return m.c.Stdout
	case "/dev/stderr":
		return m.c.Stderr
	}
	file, err := m.c.FS.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	if err != nil {
		m.check(fatalf("couldn't open file %s: %s", name, command.Reason(err)))
		return nil
	}
	m.open = append(m.open, file)
	return file
}

func (m *machine) closeFiles() {
	var errs []error
	for _, writer := range m.writers {
		errs = append(errs, writer.err)
	}
	for _, file := range m.open {
		errs = append(errs, file.Close())
	}
	if err := errors.Join(errs...); err != nil {
		m.check(fatalf("couldn't write: %s", command.Reason(err)))
	}
}

// copyFile is the r command, to which a file that does not open is an empty one.
func (m *machine) copyFile(name string) {
	m.out.finishLine()
	if file, err := m.c.Open(name); err == nil {
		defer file.Close()
		_, err = io.Copy(m.out.to, file)
		m.check(err)
	}
}

// copyLine is the R command.
func (m *machine) copyLine(name string) {
	reader, known := m.readers[name]
	if !known {
		if file, err := m.c.Open(name); err == nil {
			reader, m.open = lines.NewReader(file, m.opts.Delim), append(m.open, file)
		}
		m.readers[name] = reader
	}
	if reader == nil {
		return
	}
	if line, ok := reader.Next(); ok {
		m.out.line(space{line, !reader.Terminated()})
		m.out.unended = false
	}
	m.check(reader.Err())
}
