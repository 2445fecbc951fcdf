package changes

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/internal/text/diff"
	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/vfs"
)

// A plan is the steps that merge a set into the host as that is now. All that goes is
// taken away before anything is put in place, so the order of the changes does not matter.
type plan struct {
	*Set
	ctx       context.Context
	now       *vfs.Layer
	take, put []step
	conflicts map[string]string // why, by path
}

// plan returns steps that have been rehearsed under the mount's guards, or an error that names each conflict.
func (s *Set) plan(ctx context.Context, now *vfs.Layer) ([]step, error) {
	p := &plan{Set: s, ctx: ctx, now: now, conflicts: map[string]string{}}
	for _, c := range s.Files {
		if err := p.add(c); err != nil {
			p.conflicts[c.Path] = command.Reason(err)
		}
	}
	for _, e := range slices.Backward(s.edits) {
		if info := s.look(e.Path); isFolder(e.Old) && !isFolder(e.New) && info != nil && info.IsDir() {
			p.take = append(p.take, step{do: remove, path: e.Path, mode: info.Mode(), optional: true})
		} else if isFolder(e.New) && !isFolder(e.Old) {
			p.makeFolder(e.Path, true)
		}
	}
	steps, fork := slices.Concat(p.take, p.put), s.host.Fork()
	defer fork.Close()
	rehearsal := worksite{fork, s.Guest}
	if err := fork.MkdirAll(s.at(workFolder), 0o700); err != nil {
		return nil, err
	}
	for _, step := range steps {
		if err := rehearsal.do(step); err != nil && !step.optional && p.conflicts[step.file] == "" {
			p.conflicts[step.file] = whyRefused(err)
		}
	}
	if len(p.conflicts) == 0 {
		return steps, nil
	}
	text := "nothing was applied to " + quote(s.Host) + ", because of:"
	for _, name := range slices.Sorted(maps.Keys(p.conflicts)) {
		text += "\n  " + quote(name) + ": " + p.conflicts[name]
	}
	return nil, errors.New(text + "\nFor each, make both sides equal, or drop the overlay's version (`toolpipe discard PATH`, or `changes --revert PATH` " +
		"in a script) and make its edit anew; then apply again")
}

func whyRefused(err error) string {
	if refusal, ok := errors.AsType[*vfs.Refusal](err); ok {
		return refusal.Why
	}
	return command.Reason(err)
}

func (p *plan) add(c Change) error {
	theirs := p.look(c.From)
	if theirs != nil && theirs.IsDir() {
		theirs = nil // if it stays in the way, the rehearsal finds that
	}
	switch {
	case within(c.Path, workFolder):
		return errors.New("toolpipe needs that name")
	case c.new != nil && (c.new.Outdated || p.now.Find(c.Path).New.Outdated):
		return fmt.Errorf("it was renamed from %s, which the host has since removed", quote(c.new.Origin))
	case c.keepsContent() && theirs != nil:
		p.move(c, theirs)
		return nil
	case c.new == nil && theirs == nil:
		return nil
	}
	data, err := p.after(c)
	switch {
	case err != nil:
		return err
	case c.old == nil:
		return p.create(c.Path, c.new.Mode&^0o022, data)
	case theirs == nil && c.From != c.Path && p.holds(c.Path, c.new.Mode, data): // renamed on both sides
		return nil
	case theirs == nil:
		return errors.New("it was changed here, and removed on the host")
	case c.new == nil && (!p.isUntouched(c, theirs) || gitMode(c.old.Mode) != gitMode(theirs.Mode())):
		return errors.New("it was removed here, and changed on the host")
	case c.new == nil:
		return p.takeAway(c, theirs)
	}
	return p.replace(c, theirs, data)
}

func (p *plan) replace(c Change, theirs fs.FileInfo, data []byte) (err error) {
	mode := mergeModes(c, theirs.Mode())
	if !p.isUntouched(c, theirs) && !p.holds(c.From, mode, data) {
		if data, err = p.merge(c, theirs, data); err != nil {
			return err
		}
	}
	if c.From == c.Path && p.holds(c.Path, mode, data) {
		return nil
	}
	if c.From != c.Path {
		return cmp.Or(p.takeAway(c, theirs), p.create(c.Path, mode, data))
	}
	p.place(c.Path, mode, data)
	return p.takeAway(c, theirs)
}

func (p *plan) merge(c Change, theirs fs.FileInfo, ours []byte) ([]byte, error) {
	if c.old.Origin != "" {
		return nil, errors.New("it was changed on the host too, and there was no room to keep its first version for a merge")
	}
	base := c.old.Bytes()
	host, err := content(p.host, p.at(c.From))
	switch sameType := c.old.Mode.Type() == c.new.Mode.Type() && c.old.Mode.Type() == theirs.Mode().Type(); {
	case err != nil:
		return nil, err
	case sameType && bytes.Equal(base, ours):
		return host, nil
	case !sameType || !c.old.Mode.IsRegular() || isBinary(base) || isBinary(ours) || isBinary(host):
		return nil, errors.New("it was changed on the host too, and is not text")
	}
	merged, clashes, err := diff.Merge(p.ctx, base, ours, host)
	if len(clashes) > 0 {
		err = fmt.Errorf("the same or neighbouring lines were changed on the host (its lines %s)", strings.Join(clashes[:min(len(clashes), 20)], ", "))
	}
	return merged, err
}

// mergeModes changes only what a patch shows: the type, and whether the file can be run.
func mergeModes(c Change, theirs fs.FileMode) fs.FileMode {
	switch {
	case c.new.Mode.Type() != theirs.Type():
		return c.new.Mode &^ 0o022
	case gitMode(c.old.Mode) == gitMode(c.new.Mode):
		return theirs
	case c.new.Mode&0o100 != 0:
		return theirs | 0o100 | theirs&0o044>>2
	}
	return theirs &^ 0o111
}

func (p *plan) isUntouched(c Change, theirs fs.FileInfo) bool {
	if c.old.Origin != "" {
		old := p.now.Find(c.From).Old
		return old != nil && !old.Outdated
	}
	return c.old.Mode.Type() == theirs.Mode().Type() && p.holds(c.From, theirs.Mode(), c.old.Bytes())
}

// holds reports whether the host has such a file at a path.
func (p *plan) holds(name string, mode fs.FileMode, data []byte) bool {
	info := p.look(name)
	if info == nil || gitMode(info.Mode()) != gitMode(mode) || info.Mode().IsRegular() && info.Size() != int64(len(data)) {
		return false
	}
	held, err := content(p.host, p.at(name))
	return err == nil && bytes.Equal(held, data)
}

// takeAway moves a file into the work folder, from where it can be put back as it was.
func (p *plan) takeAway(c Change, theirs fs.FileInfo) (err error) {
	s := step{do: move, file: c.Path, path: c.From, text: path.Join(workFolder, strconv.Itoa(len(p.take))), seen: theirs}
	s.mode = theirs.Mode()
	if s.mode.Type() == fs.ModeSymlink {
		s.do = remove
		s.text, err = p.host.Readlink(p.at(c.From))
	}
	p.take = append(p.take, s)
	return err
}

func (p *plan) move(c Change, theirs fs.FileInfo) {
	if c.From != c.Path {
		_ = p.takeAway(c, theirs)
		p.makeWay(c.Path)
		p.put = append(p.put, step{do: move, file: c.Path, path: p.take[len(p.take)-1].text, text: c.Path})
	}
	if mode := mergeModes(c, theirs.Mode()); mode != theirs.Mode() {
		p.put = append(p.put, step{do: chmod, file: c.Path, path: c.Path, mode: theirs.Mode(), newMode: mode})
	}
}

// create is place for a name that the host did not have.
func (p *plan) create(name string, mode fs.FileMode, data []byte) error {
	switch theirs := p.look(name); {
	case theirs == nil || theirs.IsDir():
		p.place(name, mode, data)
	case !p.holds(name, mode, data):
		return errors.New("another file of that name was made on the host")
	}
	return nil
}

func (p *plan) place(name string, mode fs.FileMode, data []byte) {
	p.makeWay(name)
	p.put = append(p.put, step{do: create, file: name, path: name, text: digest(data), newMode: mode, data: data})
}

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// makeWay has each folder on the way to a file made, or found to be a folder and no link.
func (p *plan) makeWay(file string) {
	start := len(p.put)
	p.makeFolder(path.Dir(file), false)
	for i := range p.put[start:] {
		p.put[start+i].file = file
	}
}

func (p *plan) makeFolder(name string, optional bool) {
	if name != "." {
		p.makeFolder(path.Dir(name), optional)
		mode := cmp.Or(p.Find(name).New, &vfs.Version{Mode: 0o755}).Mode
		p.put = append(p.put, step{do: mkdir, path: name, newMode: mode.Perm()&^0o022 | 0o700, optional: optional})
	}
}
