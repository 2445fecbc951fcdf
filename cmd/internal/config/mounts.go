package config

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/internal/engine"
	"github.com/toolpipe/toolpipe/internal/engine/folders"
	"github.com/toolpipe/toolpipe/vfs"
)

// AddProject mounts DIR[:rw] at its own path, and has runs start there. Links are resolved,
// so that every spelling of a folder leads to the same stored workspace.
func (c *Config) AddProject(text string) error {
	dir, writable := strings.CutSuffix(text, ":rw")
	host, err := filepath.EvalSymlinks(Absolute(dir))
	if missing, ok := errors.AsType[*os.PathError](err); ok {
		return missing.Err
	} else if err != nil {
		return err
	}
	home, _ := filepath.EvalSymlinks(folders.Home())
	if separator := string(filepath.Separator); host == filepath.Dir(host) || strings.HasPrefix(home+separator, host+separator) {
		return errors.New("that is too much to show to scripts; name one project's folder, and not / or your home folder")
	}
	volume := filepath.VolumeName(host)
	guest := path.Join("/", strings.ToLower(strings.TrimSuffix(filepath.ToSlash(volume), ":")), filepath.ToSlash(host[len(volume):]))
	mount := vfs.Mount{Host: host, Guest: guest, Mode: vfs.Overlay}
	if writable {
		mount.Mode = vfs.ReadWrite
	}
	c.Mounts = slices.DeleteFunc(c.Mounts, func(m vfs.Mount) bool { return m.Host == host && m.Guest == guest })
	c.Mounts, c.Workdir = append(c.Mounts, mount), guest
	return nil
}

func (c *Config) readWorkdir(doc *document, text string) error {
	e := c.vars.expander()
	switch dir := e.text(text); {
	case e.err != nil:
		return doc.errorAt("/workdir", "%v", e.err)
	case path.IsAbs(dir):
		c.Workdir = path.Clean(dir)
	case text != "":
		return doc.errorAt("/workdir", "must start with /: it is a folder as scripts see it, such as /project")
	}
	return nil
}

// ParseMount reads HOST:GUEST[:ro|overlay|rw]. A relative HOST starts at base.
func ParseMount(text, base string) (vfs.Mount, error) {
	mount := vfs.Mount{Mode: vfs.ReadOnly}
	host, guest := cutLast(text)
	if mode := slices.Index(engine.MountModes, guest); mode >= 0 {
		mount.Mode = vfs.MountMode(mode)
		host, guest = cutLast(host)
	}
	if host == "" || !path.IsAbs(guest) {
		return mount, fmt.Errorf("mount %q: write HOST:GUEST[:ro|overlay|rw], where GUEST starts with /, as in ./project:/project:overlay", text)
	}
	mount.Host, mount.Guest = absolute(host, base), path.Clean(guest)
	return mount, nil
}

// cutLast splits at the last colon, because a Windows HOST has one of its own.
func cutLast(text string) (before, after string) {
	at := strings.LastIndexByte(text, ':')
	return text[:max(at, 0)], text[at+1:]
}
