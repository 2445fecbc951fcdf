package engine

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/vfs"
)

// These are for an engine that runs one script of the person's. Call them before that run.

// AddSecret is [capabilities.Broker.AddSecret].
func (e *Engine) AddSecret(name, value string) (token string, err error) {
	return e.broker.AddSecret(name, value)
}

// AllowSource lets source read what a mount of the host's folder dir would show, through decode.
// It returns what reads it.
func (e *Engine) AllowSource(dir string, decode func([]byte) (string, error)) (read func(name string) (string, error)) {
	read = func(name string) (string, error) {
		text, err := e.readBeside(dir, name)
		if refusal, refused := errors.AsType[*vfs.Refusal](err); refused {
			return "", errors.New(refusal.Why)
		} else if err != nil {
			return "", errors.New(command.Reason(err))
		}
		return decode(text)
	}
	e.broker.AllowSource(read)
	return read
}

func (e *Engine) readBeside(dir, name string) ([]byte, error) {
	const guest = "/beside"
	files := vfs.New(1 << 20)
	defer files.Close()
	if err := files.Mount(vfs.Mount{Host: dir, Guest: guest, Hide: e.config.Private, HidePatterns: e.config.Hide}); err != nil {
		return nil, err
	}
	file, err := files.OpenFile(guest+"/"+name, os.O_RDONLY, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	limit := e.config.Limits.ScriptKB
	text, err := io.ReadAll(io.LimitReader(file, int64(limit)<<10+1))
	if len(text) > limit<<10 {
		return nil, fmt.Errorf("it is too long (limits.scriptKB is %d)", limit)
	}
	return text, err
}

// WatchUnkept returns what lists the files that have since been made or changed in the default
// workspace, and not on the host or in /tmp.
func (e *Engine) WatchUnkept() (list func() []string) {
	var changes changeList
	_ = e.WithFiles("", "", func(files *vfs.FS) error { // the run reports a workspace that cannot be had
		files.Watch(func(c vfs.Change) {
			if !c.OnHost {
				changes.add(c)
			}
		})
		return nil
	})
	return func() (paths []string) {
		for _, c := range changes.take() {
			scratch := strings.HasPrefix(c.Path, "/tmp/") && !e.config.mounts(c.Path)
			if !scratch && !strings.HasSuffix(c.Path, "/") && c.Change != "removed" && c.Change != "touched" {
				paths = append(paths, Printable(c.Path))
			}
		}
		return paths
	}
}
