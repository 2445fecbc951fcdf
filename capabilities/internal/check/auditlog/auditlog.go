// Package auditlog writes the log that [policy.ReadAudit] reads.
package auditlog

import (
	"errors"
	"os"
	"path/filepath"
	"sync"

	"github.com/toolpipe/toolpipe/capabilities/internal/jsontree"
	"github.com/toolpipe/toolpipe/policy"
)

const version = 1

// A Log appends to the file at Path, which it makes when first needed, for its
// owner alone. Several processes may share the file, and it may be rotated at any time.
type Log struct {
	Path string

	mu    sync.Mutex
	whole bool // the file is known to end at the end of a line
}

// Line returns an entry as the log holds it, with its Version set, less the newline.
func Line(entry policy.AuditEntry) ([]byte, error) {
	entry.Version = version
	return jsontree.Marshal(entry)
}

// Append adds an entry to the file in a single write.
func (l *Log) Append(entry policy.AuditEntry) error {
	line, err := Line(entry)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	err = l.write(append(line, '\n'))
	l.whole = err == nil
	return err
}

func (l *Log) write(line []byte) error {
	if !l.whole {
		if err := os.MkdirAll(filepath.Dir(l.Path), 0o700); err != nil {
			return err
		}
		if endsInTornLine(l.Path) {
			line = append([]byte{'\n'}, line...)
		}
	}
	file, err := os.OpenFile(l.Path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if !l.whole {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Mode().Perm() != 0o600 {
			_ = file.Chmod(0o600) // fails on a log that another user owns and shares on purpose
		}
	}
	_, err = file.Write(line)
	return errors.Join(err, file.Close())
}

func endsInTornLine(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var last [1]byte
	_, err = file.ReadAt(last[:], info.Size()-1)
	return err == nil && last[0] != '\n'
}
