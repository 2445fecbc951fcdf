package zipfile

import (
	"archive/zip"
	"cmp"
	"compress/flate"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/builtins/internal/cmdline"
	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/builtins/internal/search"
	"github.com/toolpipe/toolpipe/internal/text/dates"
	"github.com/toolpipe/toolpipe/shell/command"
)

const (
	statusBadArchive  = 3
	statusNothingToDo = 12
	statusUnreadable  = 18
)

type packer struct {
	c                  *command.Call
	name, output       string
	now                time.Time
	level              int
	included, excluded patterns
	stored             string // suffixes

	recurse, quiet, flat, noFolders, links, move, test, show bool
	remove, update, freshen, sync, fromStdin, comment        bool

	old        *archive
	self       fs.FileInfo // the archive, which must not come to hold itself
	members    []*member
	byName     map[string]*member
	compressor *flate.Writer
	status     int
}

// A member is an entry of the archive that is being written: an old one, a file, or a file in the place of an old one.
type member struct {
	name    string
	old     *zip.File
	file    *files.Entry
	source  string // the path that was found for it, even if that is no newer
	deleted bool
}

// Zip runs zip.
func Zip(c *command.Call) error {
	p := &packer{c: c, now: dates.Now(c.Shell.LookupEnv), level: 6, byName: map[string]*member{}, stored: ".Z:.zip:.zoo:.arc:.lzh:.arj"}
	names, err := p.parse()
	if err == nil {
		err = p.open()
	}
	if err == nil {
		err = p.choose(names)
	}
	switch {
	case err != nil:
		return err
	case p.show:
		p.list(len(names) > 0)
		return nil
	case p.comment || slices.ContainsFunc(p.members, func(m *member) bool { return m.file != nil || m.deleted }):
		err = p.save()
	case p.sync && len(p.members) > 0:
		p.say("Archive is current\n")
	case p.update || p.freshen:
		return command.Exit(statusNothingToDo)
	case !p.test || len(p.members) == 0:
		return p.fail(statusNothingToDo, "Nothing to do!")
	}
	if err != nil {
		return err
	}
	return p.finish()
}

func (p *packer) parse() ([]string, error) {
	f, byPattern := p.c.Flags(), false
	p.excluded.list(p.c, f, "-x", "--exclude", "leave out the names that match")
	p.included.list(p.c, f, "-i", "--include", "take only the names that match")
	for i, arg := range p.c.Args {
		p.c.Args[i] = cmp.Or(map[string]string{"-sf": "--show-files", "-FS": "--filesync"}[arg], arg)
	}
	f.Bool(&p.recurse, "-r, --recurse-paths", "take what folders hold")
	f.Bool(&p.quiet, "-q, --quiet", "print nothing")
	f.Bool(&p.flat, "-j, --junk-paths", "store names without their folders")
	f.Bool(&p.noFolders, "-D, --no-dir-entries", "make no entries for folders")
	f.Bool(&p.links, "-y, --symlinks", "store symbolic links as links")
	f.Bool(&p.move, "-m, --move", "remove the files afterwards")
	f.Bool(&p.remove, "-d, --delete", "remove the entries that match")
	f.Bool(&p.update, "-u, --update", "take only the files that are new or newer")
	f.Bool(&p.freshen, "-f, --freshen", "take only the files that are newer")
	f.Bool(&p.sync, "--filesync", "or -FS: make the archive hold just these files")
	f.Bool(&p.fromStdin, "-@, --names-stdin", "read the names from stdin")
	f.Bool(&p.comment, "-z, --archive-comment", "read the archive's comment from stdin")
	f.Bool(&p.test, "-T, --test", "test the archive")
	f.Bool(&p.show, "--show-files", "or -sf: only list the files")
	f.Each("-NUM", "0 stores, 1 is fastest, 9 smallest", func(level string) { p.level = int(level[0] - '0') })
	f.String(&p.stored, "-n, --suffixes=LIST", "store files with these suffixes, as in .jpg:.png")
	f.Func("-Z, --compression-method=METHOD", "store or deflate", func(method string) error {
		method, err := cmdline.Choice("-Z", method, "store", "deflate")
		if method == "store" {
			p.level = 0
		}
		return err
	})
	f.String(&p.output, "-O, --out, --output-file=ARCHIVE", "leave the first archive as it is, and write this one")
	f.Bool(&byPattern, "-R, --recurse-patterns", "take the files below the current folder whose names match")
	f.Accept("-X, --strip-extra, -g, --grow", "only times are stored, and the archive is always written anew")
	f.Refuse("-e, --encrypt, -P, --password", "leave it out; zip's encryption is weak")
	f.Refuse("-t, --from-date", "choose the files with find, and use -@")
	f.Refuse("-s, -F, -l, -c, -o, -v, -U, -b", "leave it out")
	names := f.AtLeast(1)
	p.name, names = names[0], names[1:]
	if p.name != "-" && !strings.Contains(path.Base(p.name), ".") {
		p.name += ".zip"
	}
	if byPattern {
		for _, pattern := range names {
			p.included.globs = append(p.included.globs, pattern, "*/"+pattern)
		}
		p.recurse, names = true, []string{"."}
	}
	if p.fromStdin {
		more, err := search.ReadLines(p.c, "-")
		return append(names, more...), err
	}
	return names, nil
}

func (p *packer) say(format string, args ...any) {
	switch {
	case p.quiet:
	case p.name == "-":
		fmt.Fprintf(p.c.Stderr, format, args...)
	default:
		p.c.Stdout.Printf(format, args...)
	}
}

func (p *packer) fail(status int, cause string) error {
	p.quiet = false
	p.say("\nzip error: %s (%s)\n", cause, p.name)
	return command.Exit(status)
}

func (p *packer) open() (err error) {
	p.old = &archive{Reader: &zip.Reader{}}
	if p.name == "-" {
		p.self = search.OutputFile(p.c)
		return nil
	}
	p.self, err = p.c.FS.Stat(p.name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	p.old, err = readArchive(p.c, p.name)
	if errors.Is(err, zip.ErrFormat) {
		return p.fail(statusBadArchive, "Zip file structure invalid")
	} else if err != nil {
		return err
	}
	for _, entry := range p.old.File {
		m := &member{name: nameOf(&entry.FileHeader), old: entry}
		p.members, p.byName[m.name] = append(p.members, m), m
	}
	return nil
}

func (p *packer) wanted(name string) bool {
	return !p.excluded.match(name, false) && (len(p.included.globs) == 0 || p.included.match(name, false))
}

// choose decides what the new archive holds.
func (p *packer) choose(names []string) (err error) {
	if p.remove {
		doomed := patterns{globs: names}
		for _, m := range p.members {
			m.deleted = doomed.match(m.name, false) && p.wanted(m.name)
		}
		for _, name := range doomed.unmatched() {
			p.say("\tzip warning: name not matched: %s\n", name)
		}
		return nil
	}
	if len(names) == 0 && (p.update || p.freshen) {
		for _, m := range p.members {
			names = append(names, m.name)
		}
	}
	for _, name := range names {
		info, missing := p.c.FS.Lstat(cmp.Or(map[string]string{"-": "/dev/stdin"}[name], name))
		if missing != nil {
			p.notMatched(name)
			continue
		}
		if p.recurse {
			files.NoteHidden(p.c, name, info)
		}
		files.Walk(p.c, &files.Entry{Path: name, Info: info}, func(e *files.Entry) bool {
			if !p.links && e.Follow(p.c.FS) != nil || e.Loop() != nil {
				p.notMatched(e.Path)
				return false
			}
			err = cmp.Or(err, p.take(e))
			return p.recurse
		})
	}
	for _, m := range p.members {
		m.deleted = p.sync && m.source == "" && len(names) > 0
	}
	return err
}

// notMatched warns even under -q, since the archive then lacks what was asked for.
func (p *packer) notMatched(name string) {
	if p.quiet {
		p.c.Warnf("name not matched: %s", name)
	}
	p.say("\tzip warning: name not matched: %s\n", name)
}

func (p *packer) take(e *files.Entry) error {
	name, isDir := strings.TrimLeft(path.Clean(e.Path), "/"), e.Info.IsDir()
	if isDir {
		name += "/"
	}
	isSpecial := e.Info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 && e.Path != "-"
	if isSpecial || isDir && (p.flat || p.noFolders || name == "./" || name == "/") || p.self != nil && files.Same(p.self, e.Info) || !p.wanted(name) {
		return nil
	}
	if p.flat {
		name = path.Base(name)
	}
	m := p.byName[name]
	switch {
	case m == nil && p.freshen:
		return nil
	case m == nil:
		m = &member{name: name}
		p.members, p.byName[name] = append(p.members, m), m
	case m.source != "" && path.Clean(m.source) != path.Clean(e.Path):
		return fmt.Errorf("cannot repeat names in zip file: %s and %s", m.source, e.Path)
	}
	m.source = e.Path
	if m.old != nil {
		age := e.Info.ModTime().Unix() - timeOf(&m.old.FileHeader, p.now.Location()).Unix()
		if (p.update || p.freshen) && age <= 0 || p.sync && age == 0 && (isDir || uint64(e.Info.Size()) == m.old.UncompressedSize64) {
			return nil
		}
	}
	m.file = e
	return nil
}

func (p *packer) list(changes bool) {
	heading, count, total := "Archive contains:", 0, int64(0)
	if changes {
		heading = "Would Add/Update:"
	}
	p.c.Stdout.WriteString(heading + "\n")
	for _, m := range p.members {
		switch {
		case !changes || m.deleted:
			total += int64(m.old.UncompressedSize64)
		case m.file == nil:
			continue
		case !m.file.Info.IsDir():
			total += m.file.Info.Size()
		}
		count++
		p.c.Stdout.Printf("  %s\n", m.name)
	}
	p.c.Stdout.Printf("Total %d entries (%d bytes)\n", count, total)
}

func (p *packer) finish() error {
	if p.test && p.name != "-" {
		p.c.Stdout.Flush()
		if p.c.Shell.Spawn(p.c.Ctx, command.Process{Args: []string{"unzip", "-tqq", "--", cmp.Or(p.output, p.name)}}) != 0 {
			return p.fail(8, "Zip file invalid")
		}
		p.say("test of %s OK\n", p.name)
	}
	for _, m := range slices.Backward(p.members) {
		if p.move && m.file != nil && m.source != "-" {
			_ = p.c.FS.Remove(m.source) // a folder stays if something in it does
		}
	}
	if p.status != 0 {
		return command.Exit(p.status)
	}
	return nil
}
