// Package archive is tar(1), and the gzip streams that it shares with gzip(1).
package archive

import (
	"archive/tar"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/internal/text/dates"
	"github.com/toolpipe/toolpipe/shell/command"
)

// A job is one command line of tar.
type job struct {
	c    *command.Call
	mode byte // c, x, t, r or u
	file string

	gzip, otherCompression, byName bool
	verbose                        int
	absolute, follow, flat         bool
	removeFiles, ignoreFailed      bool
	exclude                        []string
	renames                        []func(name string) string
	strip                          int

	toStdout, keepOld, skipOld, overwrite, keepMode, touch bool
	wildcards, numeric, fullTime                           bool

	format       tar.Format
	owner, group *account
	modified     *time.Time
	modeChange   files.ModeChange

	dir      string // of the last -C
	operands []operand
	lists    []operand // of -T
	nameEnd  byte      // in those

	listing    io.Writer
	ownerWidth int
	warned     map[string]bool
}

// An operand is a name, with the folder that -C had chosen where it stood.
type operand struct {
	dir, name string
	found     bool
}

// in returns the path that a name has from the folder dir.
func in(dir, name string) string {
	if path.IsAbs(name) {
		return name
	}
	return files.Join(dir, name)
}

// Tar carries out a command line.
func Tar(c *command.Call) error {
	j := &job{c: c, file: "-", nameEnd: '\n', format: tar.FormatGNU, listing: c.Stdout, ownerWidth: 19, warned: map[string]bool{}}
	err := j.parse()
	if err != nil {
		return err
	}
	switch j.mode {
	case 'c', 'r', 'u':
		err = j.create()
	case 'x', 't':
		err = j.read()
	default:
		return errors.New("You must specify one of the '-ctxru' options")
	}
	if err == nil && c.Failed() {
		c.Warnf("Exiting with failure status due to previous errors")
	}
	return err
}

func (j *job) fail(name, what string, err error) {
	if err != nil {
		j.c.Errorf("%s: Cannot %s: %s", name, what, command.Reason(err))
	}
}

// safeName takes from a name the start that would lead out of the folder it is unpacked in.
func (j *job) safeName(name string) string {
	if j.absolute {
		return name
	}
	safe := name
	if last := strings.LastIndex("/"+name+"/", "/../"); last >= 0 {
		safe = name[last+2:]
	}
	safe = strings.TrimLeft(safe, "/")
	if prefix := name[:len(name)-len(safe)]; prefix != "" && !j.warned[prefix] {
		j.warned[prefix] = true
		j.c.Warnf("Removing leading `%s' from member names", prefix)
	}
	return cmp.Or(safe, ".")
}

// announce lists a member in as much detail as was asked for.
func (j *job) announce(h *tar.Header, detail int) {
	name := files.Escape(h.Name, "")
	if detail > 1 {
		name = j.details(h) + name
		switch h.Typeflag {
		case tar.TypeSymlink:
			name += " -> " + files.Escape(h.Linkname, "")
		case tar.TypeLink:
			name += " link to " + files.Escape(h.Linkname, "")
		}
	}
	if detail > 0 {
		_, _ = io.WriteString(j.listing, name+"\n")
	}
}

func (j *job) details(h *tar.Header) string {
	mode := files.ModeString(h.FileInfo().Mode())
	if h.Typeflag == tar.TypeLink {
		mode = "h" + mode[1:]
	}
	user, group := strconv.Itoa(h.Uid), strconv.Itoa(h.Gid)
	if !j.numeric {
		user, group = cmp.Or(h.Uname, user), cmp.Or(h.Gname, group)
	}
	layout := "2006-01-02 15:04"
	if j.fullTime {
		layout += ":05"
	}
	owner, size := user+"/"+group+" ", strconv.FormatInt(h.Size, 10)
	j.ownerWidth = max(j.ownerWidth, len(owner)+len(size))
	when := h.ModTime.In(dates.Now(j.c.Shell.LookupEnv).Location()).Format(layout)
	return fmt.Sprintf("%s %s%*s %s ", mode, owner, j.ownerWidth-len(owner), size, when)
}
