package edit

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/cmdline"
	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/shell/command"
)

// A plan is what a patch would make of the files. Nothing is written until all of it fits.
type plan struct {
	c       *command.Call
	changes []*change
}

// A change is one file's text before and after; nil where there is no file.
type change struct {
	name          string
	before, after *string
	info          fs.FileInfo // of the file that is there
	mode          fs.FileMode // of the file, or of the one that moves here
}

// ApplyPatch runs apply_patch.
func ApplyPatch(c *command.Call) (err error) {
	operands := c.Flags().Between(0, 1)
	text := []byte(cmdline.Operand(operands, 0, "-"))
	if !slices.Contains(text, '\n') {
		text, err = textio.ReadFile(c, string(text))
	}
	if err != nil {
		return err
	}
	actions, err := parsePatch(string(text))
	if err != nil {
		return err
	}
	p := &plan{c: c}
	for _, a := range actions {
		if err := p.add(a); err != nil {
			return fmt.Errorf("nothing was changed: %s: %s", a.name, command.Reason(err))
		}
	}
	if err := p.carryOut(); err != nil {
		return err
	}
	c.Stdout.WriteString("Success. Updated the following files:\n")
	for i, verb := range []string{"Add", "Update", "Delete"} {
		for _, a := range actions {
			if a.verb == verb {
				c.Stdout.Printf("%c %s\n", "AMD"[i], cmp.Or(a.moveTo, a.name))
			}
		}
	}
	return nil
}

// file returns the change to a file, which an earlier action may have begun.
func (p *plan) file(name string) (*change, error) {
	dir, err := files.Canonical(p.c, path.Dir(name), files.NoPart)
	if err != nil {
		return nil, err
	}
	name = path.Join(dir, path.Base(name))
	if at := slices.IndexFunc(p.changes, func(ch *change) bool { return ch.name == name }); at >= 0 {
		return p.changes[at], nil
	}
	ch := &change{name: name}
	p.changes = append(p.changes, ch)
	info, err := p.c.FS.Stat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return ch, nil
	} else if err != nil {
		return nil, err
	}
	text, err := read(p.c, name)
	ch.before, ch.after, ch.info, ch.mode = &text, &text, info, info.Mode().Perm()
	return ch, err
}

func (p *plan) add(a *action) error {
	ch, err := p.file(a.name)
	switch {
	case err != nil:
		return err
	case a.verb == "Add":
		var lines []string
		for _, h := range a.hunks {
			for _, line := range strings.Split(strings.TrimRight(strings.Join(h.lines, "\n"), "\n"), "\n") {
				lines = append(lines, strings.TrimPrefix(line, "+")+"\n")
			}
		}
		return ch.create(strings.Join(lines, ""), ch.mode)
	case ch.after == nil:
		return errors.New("No such file or directory")
	case a.verb == "Delete":
		ch.after = nil
		return nil
	case len(a.hunks) == 0 && a.moveTo == "":
		return errors.New("the update is empty")
	}
	text, err := update(*ch.after, a.hunks)
	if err != nil {
		return err
	}
	target, err := p.file(cmp.Or(a.moveTo, a.name))
	if err != nil {
		return err
	}
	ch.after = nil
	return target.create(text, ch.mode)
}

func (ch *change) create(text string, mode fs.FileMode) error {
	if ch.after != nil {
		return fmt.Errorf("%s exists; update it, or put *** Delete File: before", path.Base(ch.name))
	}
	ch.after, ch.mode = &text, mode
	return nil
}

// carryOut removes files last, and undoes what it has done if a step fails.
func (p *plan) carryOut() error {
	var writes, removals []*change
	for _, ch := range p.changes {
		if ch.after != nil {
			writes = append(writes, ch)
		} else if ch.before != nil {
			removals = append(removals, ch)
		}
	}
	if err := checkAliases(writes); err != nil {
		return err
	}
	steps := slices.Concat(writes, removals)
	for i, ch := range steps {
		err := p.set(ch, ch.before, ch.after)
		if err == nil {
			continue
		}
		outcome := "nothing was changed"
		for _, done := range slices.Backward(steps[:i]) {
			if p.set(done, done.after, done.before) != nil {
				outcome = "the patch is half applied"
			}
		}
		return fmt.Errorf("%s: %s: %s", outcome, ch.name, command.Reason(err))
	}
	return nil
}

// checkAliases refuses different texts for two names of one file, since the second would undo the first.
func checkAliases(writes []*change) error {
	for i, ch := range writes {
		for _, earlier := range writes[:i] {
			if ch.info != nil && earlier.info != nil && files.Same(ch.info, earlier.info) && *ch.after != *earlier.after {
				return fmt.Errorf("nothing was changed: %s and %s are the same file; put all its changes under one name", earlier.name, ch.name)
			}
		}
	}
	return nil
}

func (p *plan) set(ch *change, from, to *string) error {
	switch {
	case to == nil:
		return p.c.FS.Remove(ch.name)
	case from != nil:
		return textio.Save(p.c, ch.name, []byte(*to))
	}
	if _, err := files.MakeParents(p.c, ch.name, func(string) {}); err != nil {
		return err
	}
	return files.ReplaceName(p.c, ch.name, cmp.Or(ch.mode, 0o666&^p.c.Shell.Umask()), []byte(*to))
}
