package sed

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/afero"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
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
		if m.writers == nil {
			m.writers = map[string]*output{}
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
		if m.readers == nil {
			m.readers = map[string]*lines.Reader{}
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

// editInPlace touches a file only once the script has finished with it.
func (m *machine) editInPlace(names []string) {
	if len(names) == 0 {
		m.check(Fatal("no input files"))
	}
	var edited bytes.Buffer
	for i := 0; i < len(names) && !m.quit; i++ {
		name := names[i]
		info, err := m.c.FS.Stat(name)
		if err == nil && m.opts.FollowLinks {
			name, err = m.c.FS.EvalSymlinks(name)
		}
		if err != nil {
			m.in.skip(names[i], err)
			continue
		}
		if !info.Mode().IsRegular() {
			m.check(fatalf("couldn't edit %s: not a regular file", name))
			return
		}
		edited.Reset()
		m.out = &output{to: &edited, delim: m.opts.Delim}
		if m.processFile(names[i]) && m.err == nil {
			m.save(name, info, edited.Bytes())
		}
	}
}

// processFile reports whether the file could be read.
func (m *machine) processFile(name string) bool {
	if name == "-" {
		name = "./-"
	}
	earlier := m.in.unreadable
	m.in.unreadable = false
	m.process([]string{name})
	readable := !m.in.unreadable
	m.in.unreadable = earlier || !readable
	return readable
}

func (m *machine) save(name string, info fs.FileInfo, content []byte) {
	if backup := backupName(name, m.opts.Backup); backup != name {
		// A copy, not a rename, so that the file is never missing.
		old, err := afero.ReadFile(m.c.FS, name)
		if err == nil {
			err = files.ReplaceName(m.c, backup, info.Mode(), old)
		}
		if err == nil {
			err = m.c.FS.Chtimes(backup, info.ModTime(), info.ModTime())
		}
		if err != nil {
			m.notSaved("cannot back up", name, err)
			return
		}
	}
	if err := files.ReplaceName(m.c, name, info.Mode(), content); err != nil {
		m.notSaved("couldn't write", name, err)
	}
}

func backupName(name, pattern string) string {
	if strings.Contains(pattern, "*") {
		return strings.ReplaceAll(pattern, "*", name)
	}
	return name + pattern
}

// notSaved ends sed, unless the refusal is for this file alone, as a mount's guard's is.
func (m *machine) notSaved(what, name string, err error) {
	failure := fatalf("%s %s: %s", what, name, command.Reason(err))
	if errors.Is(err, fs.ErrPermission) {
		m.c.Warnf("%s", failure)
		m.refused = true
	} else {
		m.check(failure)
	}
}
