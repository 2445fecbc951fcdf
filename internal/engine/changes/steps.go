package changes

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"syscall"

	"github.com/spf13/afero"

	"github.com/toolpipe/toolpipe/vfs"
)

// While an apply goes on, this folder at the top of the mount holds the files that it has taken
// away, and a journal. Each step is written there before it is taken, and cut off once it is undone.
// So all the steps in the journal have been taken, but perhaps the last.
const (
	workFolder  = ".toolpipe-apply"
	journalFile = workFolder + "/journal"
	doneFile    = workFolder + "/done" // all were taken; it lists the edits that the overlay is to drop
	stepFormat  = "%q %q %q %o\n"
)

const (
	move   = "move"   // to the path in text
	remove = "remove" // an empty folder, or a link whose target is in text
	create = "create" // a file or link, whose digest is in text
	mkdir  = "mkdir"
	chmod  = "chmod"
)

// A step is one change to the host that can be undone.
type step struct {
	do, path, text string
	mode           fs.FileMode // before

	// The rest is not in the journal.
	file     string // whose change it serves
	newMode  fs.FileMode
	data     []byte
	seen     fs.FileInfo // the file that is moved, as the plan saw it
	optional bool        // git knows no folders, so one that cannot be made or removed is no conflict
}

// A worksite is the host's folder, or a fork of it.
type worksite struct {
	files *vfs.FS
	top   string
}

func (w worksite) at(name string) string { return path.Join(w.top, name) }

func (w worksite) has(name string) bool {
	_, err := w.files.Lstat(w.at(name))
	return err == nil
}

// checkWay keeps a step from going through a link.
func (w worksite) checkWay(name string) error {
	folder := w.at(path.Dir(name))
	resolved, err := w.files.EvalSymlinks(folder)
	if err == nil && resolved != folder {
		err = errors.New("a folder on its way is a symbolic link on the host")
	}
	return err
}

func (w worksite) isDone(s step) bool {
	info, err := w.files.Lstat(w.at(s.path))
	return s.do == mkdir && err == nil && (info.IsDir() || info.Mode().Type() == fs.ModeSymlink)
}

func (w worksite) do(s step) error {
	if err := w.checkWay(s.path); err != nil || w.isDone(s) {
		return err
	}
	switch at := w.at(s.path); s.do {
	case mkdir:
		return w.files.Mkdir(at, s.newMode)
	case chmod:
		return w.files.Chmod(at, s.newMode)
	case remove:
		return w.files.Remove(at)
	case create:
		return w.write(s.path, s.newMode, s.data)
	}
	err := w.move(s.path, s.text)
	if now, _ := w.files.Lstat(w.at(s.text)); err == nil && s.seen != nil && !w.files.IsFork() &&
		(now == nil || now.Size() != s.seen.Size() || !now.ModTime().Equal(s.seen.ModTime())) {
		err = errors.New("it was changed on the host just now")
	}
	return err
}

func (w worksite) move(from, to string) error {
	if w.has(to) {
		return syscall.EEXIST
	}
	if err := cmp.Or(w.checkWay(from), w.checkWay(to)); err != nil {
		return err
	}
	return w.files.Rename(w.at(from), w.at(to))
}

// write makes a file or a link, whole or not at all.
func (w worksite) write(name string, mode fs.FileMode, data []byte) error {
	draft, err := w.files.OpenFile(w.at(name), vfs.ReplaceName|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer draft.Close()
	_, err = draft.Write(data)
	if err = cmp.Or(err, draft.Sync()); err != nil { // the overlay's copy is about to go
		return err
	}
	return vfs.Commit(draft)
}

// undo takes back a step that may have been taken. It spares what the person has done since.
func (w worksite) undo(s step) (note string, err error) {
	switch at := w.at(s.path); {
	case w.checkWay(s.path) != nil && (s.do != move || !w.has(s.text)):
	case s.do == mkdir:
		if info, _ := w.files.Lstat(at); info != nil && info.IsDir() {
			_ = w.files.Remove(at) // unless it holds something
		}
	case s.do == chmod && w.has(s.path):
		err = w.files.Chmod(at, s.mode)
	case s.do == create:
		if data, readErr := content(w.files, at); readErr == nil && digest(data) == s.text {
			err = w.files.Remove(at)
		}
	case s.do == remove && !w.has(s.path) && s.mode.IsDir():
		err = w.files.Mkdir(at, s.mode)
	case s.do == remove && !w.has(s.path):
		err = w.files.Symlink(s.text, at)
	case s.do == move && w.has(s.text) && !w.has(s.path):
		_ = w.files.MkdirAll(path.Dir(at), 0o755)
		err = w.move(s.text, s.path)
	case s.do == move && w.has(s.text) && within(s.text, workFolder):
		err = w.move(s.text, s.path+".before-apply")
		note = fmt.Sprintf("%s was changed since, and stays; what it held before is in %s", quote(s.path), quote(s.path+".before-apply"))
	}
	return note, err
}

// carryOut takes all the steps and writes done, or else takes them back.
func (w worksite) carryOut(steps []step, done []byte) error {
	if err := w.files.Mkdir(w.at(workFolder), 0o700); err != nil {
		return err
	}
	err := w.takeSteps(steps)
	if err == nil {
		err = w.write(doneFile, 0o600, done)
	}
	if err == nil {
		return nil
	}
	if _, undoErr := w.rollBack(); undoErr != nil {
		return errors.Join(err, undoErr)
	}
	return fmt.Errorf("nothing was applied: %w", err)
}

func (w worksite) takeSteps(steps []step) error {
	journal, err := w.files.OpenFile(w.at(journalFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer journal.Close()
	for _, s := range steps {
		if w.isDone(s) {
			continue
		}
		if _, err := fmt.Fprintf(journal, stepFormat, s.do, s.path, s.text, uint32(s.mode)); err != nil {
			return err
		}
		if err := w.do(s); err != nil && !s.optional {
			return fmt.Errorf("%s: %s", quote(s.file), whyRefused(err))
		}
	}
	return nil
}

// rollBack undoes the journal's steps, last first, and removes the work folder.
func (w worksite) rollBack() (notes []string, err error) {
	journal, err := w.files.OpenFile(w.at(journalFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer journal.Close()
	text, err := afero.ReadAll(journal)
	for err == nil && len(text) > 0 {
		start := bytes.LastIndexByte(text[:len(text)-1], '\n') + 1
		var s step
		var note string
		if _, torn := fmt.Sscanf(string(text[start:]), stepFormat, &s.do, &s.path, &s.text, &s.mode); torn == nil {
			note, err = w.undo(s)
		}
		if note != "" {
			notes = append(notes, note)
		}
		text = text[:start]
		if err == nil {
			err = journal.Truncate(int64(start))
		}
	}
	if err != nil {
		return notes, fmt.Errorf("an apply could not be taken back: %w; the files that it replaced are in %s, and the next apply tries again", err, workFolder)
	}
	_ = journal.Close()
	return notes, w.files.RemoveAll(w.at(workFolder))
}

// clear removes the work folder of a finished apply. The journal goes first, lest it be taken for an unfinished one's.
func (w worksite) clear() error {
	if err := w.files.RemoveAll(w.at(journalFile)); err != nil {
		return err
	}
	return w.files.RemoveAll(w.at(workFolder))
}
