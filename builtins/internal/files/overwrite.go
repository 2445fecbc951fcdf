package files

import (
	"cmp"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/shell/command"
)

// Overwrite says what becomes of a destination that exists.
type Overwrite struct {
	Ask, Never, OnlyOlder bool

	backup string // "", "simple", "numbered" or "existing"
	suffix string
}

var backupKinds = map[string]string{
	"none": "", "off": "", "simple": "simple", "never": "simple", "numbered": "numbered", "t": "numbered",
	"existing": "existing", "nil": "existing", "": "existing",
}

// DeclareBackup adds -b, --backup and -S.
func (o *Overwrite) DeclareBackup(c *command.Call, f *command.Flags) {
	usualKind, _ := c.Shell.LookupEnv("VERSION_CONTROL")
	o.suffix, _ = c.Shell.LookupEnv("SIMPLE_BACKUP_SUFFIX")
	choose := func(kind string) error {
		if kind == "" && o.backup != "" {
			return nil
		}
		return ByWord(&o.backup, "backup type", backupKinds)(cmp.Or(kind, usualKind))
	}
	f.Func("-b", "keep what is replaced under another name", choose)
	f.Func("--backup[=KIND]", "as -b: simple, numbered, existing or none; by default $VERSION_CONTROL", choose)
	f.Func("-S, --suffix=SUFFIX", "end a backup's name in SUFFIX, not $SIMPLE_BACKUP_SUFFIX or ~", func(suffix string) error {
		o.suffix = suffix
		return choose("")
	})
}

// DeclareChoices adds -i, -n and -u.
func (o *Overwrite) DeclareChoices(f *command.Flags) {
	f.On("-i, --interactive", "ask on stdin before replacing a file", func() { o.Ask, o.Never = true, false })
	f.On("-n, --no-clobber", "never replace a file", func() { o.Ask, o.Never = false, true })
	f.Bool(&o.OnlyOlder, "-u, --update", "replace only files that are older")
}

// Allows reports whether source may take the place of old, whose name is given.
func (o *Overwrite) Allows(c *command.Call, name string, source, old fs.FileInfo) bool {
	if o.Never || o.OnlyOlder && !source.ModTime().After(old.ModTime()) {
		return false
	}
	return !o.Ask || Confirm(c, "overwrite "+Quote(name))
}

// Confirm asks a question on stderr, and takes one line of stdin for the answer.
func Confirm(c *command.Call, question string) bool {
	_, _ = fmt.Fprintf(c.Stderr, "%s? ", question)
	var answer []byte
	for char := make([]byte, 1); ; answer = append(answer, char[0]) {
		if n, _ := c.Stdin.Read(char); n == 0 || char[0] == '\n' {
			return len(answer) > 0 && (answer[0] == 'y' || answer[0] == 'Y')
		}
	}
}

// BacksUp reports whether backups were asked for.
func (o *Overwrite) BacksUp() bool { return o.backup != "" }

// BackUp moves a destination aside, if backups were asked for, and returns its new name.
// It keeps its old name too if it stays, which suits a caller that will replace it at a stroke.
func (o *Overwrite) BackUp(c *command.Call, p Pair, stays bool) (backup string, ok bool) {
	if o.backup == "" {
		return "", true
	}
	name := TrimSlashes(p.To)
	backup = name + cmp.Or(o.suffix, "~")
	if o.backup != "simple" {
		if last := LastBackup(c.FS, name); last > 0 || o.backup == "numbered" {
			backup = fmt.Sprintf("%s.~%d~", name, last+1)
		}
	}
	if wouldReplace(c.FS, backup, p.From) {
		c.Errorf("backing up %s might destroy source; %s left alone", Quote(name), Quote(p.From))
		return "", false
	}
	setAside := command.FS.Rename
	if stays {
		setAside = KeepAs
	}
	if err := setAside(c.FS, name, backup); err != nil {
		Fail(c, "cannot backup", name, err)
		return "", false
	}
	return backup, true
}

// UndoBackup takes back the backup, if there is one, of a file that was not replaced after all.
func UndoBackup(c *command.Call, name, backup string) {
	if backup == "" {
		return
	}
	if _, err := c.FS.Lstat(name); err == nil {
		_ = c.FS.Remove(backup)
	} else {
		_ = c.FS.Rename(backup, name)
	}
}

func wouldReplace(fsys command.FS, backup, source string) bool {
	old, oldErr := fsys.Lstat(backup)
	from, fromErr := fsys.Lstat(source)
	return oldErr == nil && fromErr == nil && Same(old, from) && Base(backup) == Base(source)
}

// LastBackup returns the highest N of the files called name.~N~, or 0.
func LastBackup(fsys command.FS, name string) (last int) {
	siblings, _ := fsys.ReadDir(Dir(name))
	for _, sibling := range siblings {
		if rest, ok := strings.CutPrefix(sibling.Name(), Base(name)+".~"); ok && strings.HasSuffix(rest, "~") {
			number, _ := strconv.Atoi(rest[:len(rest)-1])
			last = max(last, number)
		}
	}
	return last
}

// Announce prints the line of -v for a file that was copied or moved.
func Announce(c *command.Call, verb string, p Pair, backup string) {
	if backup != "" {
		backup = " (backup: " + Quote(backup) + ")"
	}
	c.Stdout.Printf("%s%s -> %s%s\n", verb, Quote(p.From), Quote(p.To), backup)
}
