package zipfile

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/internal/text/dates"
	"github.com/toolpipe/toolpipe/internal/text/glob"
	"github.com/toolpipe/toolpipe/shell/command"
)

const (
	statusWarning     = 1
	statusBadEntry    = 2
	statusNoArchive   = 9
	statusNoMatch     = 11
	statusBomb        = 12
	statusCannotWrite = 50
)

type unpacker struct {
	*archive
	c                  *command.Call
	name, dir          string
	zone               *time.Location
	included, excluded patterns
	entries            []*zip.File // that were asked for
	mode               byte        // the letter of its flag; 0 extracts
	quiet, status      int

	overwrite, keep, update, freshen, flat, foldCase, noTimes bool

	folders map[string]bool // known to be no links
	links   []*zip.File     // made last, so that nothing is written through them
	made    []*zip.File     // folders, whose modes and times are set last
}

// Unzip runs unzip.
func Unzip(c *command.Call) error {
	if len(c.Args) > 0 && strings.HasPrefix(c.Args[0], "-Z") {
		c.Args = slices.DeleteFunc(append([]string{"-" + c.Args[0][2:]}, c.Args[1:]...), func(arg string) bool { return arg == "-" })
		return Zipinfo(c)
	}
	u, f := &unpacker{c: c, folders: map[string]bool{}}, c.Flags()
	u.declare(f)
	return u.eachArchive(f, u.run)
}

func (u *unpacker) run() {
	c := u.c
	if u.quiet == 0 && u.mode != 'p' {
		c.Stdout.Printf("Archive:  %s\n", u.name)
	}
	if u.Comment != "" && (u.quiet == 0 && u.mode != 'p' || u.mode == 'z') {
		c.Stdout.WriteString(strings.TrimRight(strings.ReplaceAll(u.Comment, "\r\n", "\n"), "\n") + "\n")
	}
	switch {
	case len(u.File) == 0:
		u.warn(statusWarning, "warning [%s]:  zipfile is empty", u.name)
	case u.mode == 'z':
	case u.mode == 'l' || u.mode == 'v':
		u.list()
	case u.isBomb():
		u.warn(statusBomb, "error: %s: its entries overlap or are too large (possible zip bomb); -l lists them", u.name)
	default:
		u.unpack()
	}
}

func (u *unpacker) declare(f *command.Flags) {
	for _, mode := range [][2]string{{"-l", "list"}, {"-v", "list with sizes and checksums"}, {"-t", "test"},
		{"-p", "extract to stdout"}, {"-c", "extract to stdout, with the names"}, {"-z", "print the archive's comment"}} {
		f.On(mode[0], mode[1], func() {
			if u.mode != 'v' {
				u.mode = mode[0][1]
			}
		})
	}
	f.Accept("-Z", "as the first flag: be zipinfo; -Z1 lists only the names")
	f.String(&u.dir, "-d FOLDER", "extract into FOLDER")
	f.On("-q", "print less; -qq still less", func() { u.quiet++ })
	f.Bool(&u.overwrite, "-o", "overwrite files")
	f.Bool(&u.keep, "-n", "never overwrite")
	f.Bool(&u.update, "-u", "extract only what is new or newer")
	f.Bool(&u.freshen, "-f", "extract only what is newer")
	f.Bool(&u.flat, "-j", "drop the folders from the names")
	f.Bool(&u.foldCase, "-C", "ignore case in patterns")
	f.Bool(&u.noTimes, "-D", "do not restore times")
	f.Accept("-b, -X, -K", "entries are bytes, and have one owner")
	f.Refuse("-P", "encrypted archives cannot be read here")
	f.Refuse("-a, -L, -O, -I, -W, -T, -:", "extract, then use dos2unix or mv")
}

// eachArchive reads the arguments, and calls run for each archive that the first of them matches.
func (u *unpacker) eachArchive(f *command.Flags, run func()) error {
	u.excluded.list(u.c, f, "-x", "--exclude", "leave out the names that match")
	operands := f.AtLeast(1)
	u.included.globs, u.zone = operands[1:], dates.Now(u.c.Shell.LookupEnv).Location()
	names := u.archivesNamed(operands[0])
	if len(names) == 0 {
		u.warn(statusNoArchive, "unzip:  cannot find or open %s or %[1]s.zip.", operands[0])
	}
	for i, name := range names {
		if i > 0 && u.mode != 'p' {
			u.say("\n")
		}
		if u.open(name) {
			run()
		}
	}
	if err := u.c.Ctx.Err(); err != nil || u.status == 0 {
		return err
	}
	return command.Exit(u.status)
}

func (u *unpacker) archivesNamed(pattern string) (names []string) {
	for _, name := range []string{pattern, pattern + ".zip"} {
		if info, err := u.c.FS.Stat(name); name == "-" || err == nil && !info.IsDir() {
			return []string{name}
		}
	}
	dir, base := path.Split(pattern)
	infos, _ := u.c.FS.ReadDir(cmp.Or(dir, "."))
	for _, info := range infos {
		if !info.IsDir() && glob.Match(base, info.Name(), glob.Options{}) {
			names = append(names, dir+info.Name())
		}
	}
	return names
}

// open reads an archive and picks its entries.
func (u *unpacker) open(name string) (ok bool) {
	opened, err := readArchive(u.c, name)
	if err != nil {
		u.warn(statusNoArchive, "unzip:  %s: %s; it may be cut short, or of another kind (try file)", name, command.Reason(err))
		return false
	}
	u.archive, u.name, u.entries, u.links, u.made = opened, name, nil, nil, nil
	for _, entry := range u.File {
		name := nameOf(&entry.FileHeader)
		if (len(u.included.globs) == 0 || u.included.match(name, u.foldCase)) && !u.excluded.match(name, u.foldCase) {
			u.entries = append(u.entries, entry)
		}
	}
	if len(u.entries) == 0 && len(u.File) > 0 {
		u.status = max(u.status, statusNoMatch)
	}
	return true
}

func (u *unpacker) warn(status int, format string, args ...any) {
	u.status = max(u.status, status)
	fmt.Fprintf(u.c.Stderr, format+"\n", args...)
}

// padded fills a name's column, which unzip measures in bytes.
func padded(name string) string { return name + strings.Repeat(" ", max(22-len(name), 0)) }

func (u *unpacker) say(format string, args ...any) {
	if u.quiet == 0 {
		u.c.Stdout.Printf(format, args...)
	}
}

// isBomb goes by the sizes that the entries claim, which archive/zip holds them to.
func (u *unpacker) isBomb() bool {
	const harmless, ratio = 1 << 30, 200
	var packed, unpacked float64
	for _, entry := range u.entries {
		packed, unpacked = packed+float64(entry.CompressedSize64), unpacked+float64(entry.UncompressedSize64)
	}
	return packed > float64(u.size) || unpacked > max(harmless, ratio*float64(u.size))
}

func (u *unpacker) unpack() {
	for _, entry := range u.entries {
		switch name := nameOf(&entry.FileHeader); {
		case u.c.Ctx.Err() != nil:
			return
		case entry.Flags&1 != 0:
			u.warn(statusBadEntry, "   skipping: %s  encrypted entries cannot be read here", padded(name))
		case u.mode == 't':
			if u.check(name, u.copy(io.Discard, entry)) {
				u.say("    testing: %s   OK\n", padded(name))
			}
		case u.mode == 'p':
			u.check(name, u.copy(u.c.Stdout, entry))
		case u.mode == 'c' && !strings.HasSuffix(name, "/"):
			u.say("%11s: %s  \n", verb(entry), padded(name))
			u.check(name, u.copy(u.c.Stdout, entry))
			u.say("\n")
		case u.mode == 0:
			u.extract(entry)
		}
	}
	u.makeLinks()
	u.restoreFolders()
	for _, pattern := range u.included.unmatched() {
		u.warn(statusNoMatch, "caution: filename not matched:  %s", pattern)
	}
	switch {
	case u.mode != 't' || u.quiet > 1:
	case u.status != 0:
		u.c.Stdout.Printf("At least one error was detected in %s.\n", u.name)
	case len(u.entries) < len(u.File) || len(u.included.globs) > 0:
		u.c.Stdout.Printf("No errors detected in %s for the %s tested.\n", u.name, files.Count(len(u.entries), "file", "files"))
	default:
		u.c.Stdout.Printf("No errors detected in compressed data of %s.\n", u.name)
	}
}

func verb(entry *zip.File) string {
	if entry.Method == zip.Store {
		return "extracting"
	}
	return "inflating"
}

func (u *unpacker) copy(to io.Writer, entry *zip.File) error {
	content, err := entry.Open()
	for err == nil {
		_, err = io.CopyN(to, content, 1<<20)
		if errors.Is(err, io.EOF) {
			return nil
		}
		err = cmp.Or(err, u.c.Ctx.Err())
	}
	return err
}

// check reports an entry's error, if it has one.
func (u *unpacker) check(name string, err error) (ok bool) {
	if _, onFile := errors.AsType[*fs.PathError](err); onFile {
		u.warn(statusCannotWrite, "error:  cannot create %s: %s", name, command.Reason(err))
	} else if err != nil {
		u.warn(statusBadEntry, "error:  %s: %s", name, err)
	}
	return err == nil
}
