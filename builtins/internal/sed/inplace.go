package sed

import (
	"bytes"
	"errors"
	"io/fs"
	"strings"

	"github.com/spf13/afero"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/shell/command"
)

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
	earlier := m.in.unreadable
	m.in.unreadable = false
	m.process([]string{files.NotStdin(name)})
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
