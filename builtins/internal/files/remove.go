package files

import (
	"errors"
	"io/fs"
	"syscall"

	"github.com/toolpipe/toolpipe/shell/command"
)

// A Remover removes files and folders, as rm does.
type Remover struct {
	Call                    *command.Call
	Recursive, EmptyFolders bool
	Force, Ask, Verbose     bool
}

// Remove removes one operand.
func (rm *Remover) Remove(name string) {
	c := rm.Call
	info, err := c.FS.Lstat(name)
	switch {
	case err != nil:
		rm.fail(name, err)
	case info.IsDir() && !rm.Recursive && !rm.EmptyFolders:
		rm.fail(name, syscall.EISDIR)
	case Base(name) == "." || Base(name) == "..":
		c.Errorf("refusing to remove '.' or '..' directory: skipping %s", Quote(name))
	case info.IsDir() && rm.Recursive && !rm.Ask && !rm.Verbose && c.FS.RemoveAll(name) == nil:
	default: // one at a time, which also names what could not be removed
		rm.remove(name, info)
	}
}

func (rm *Remover) fail(name string, err error) {
	if !rm.Force || !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		Fail(rm.Call, "cannot remove", name, err)
	}
}

func (rm *Remover) remove(name string, info fs.FileInfo) (gone bool) {
	c := rm.Call
	if info.IsDir() && rm.Recursive && !rm.empty(name) {
		return false
	}
	if c.Ctx.Err() != nil || rm.Ask && !Confirm(c, "remove "+TypeName(info)+" "+Quote(name)) {
		return false
	}
	if err := c.FS.Remove(name); err != nil {
		rm.fail(name, err)
		return false
	}
	if rm.Verbose && info.IsDir() {
		c.Stdout.Printf("removed directory %s\n", Quote(name))
	} else if rm.Verbose {
		c.Stdout.Printf("removed %s\n", Quote(name))
	}
	return true
}

// empty removes what a folder holds, and reports whether to try the folder itself.
func (rm *Remover) empty(dir string) bool {
	infos, _ := rm.Call.FS.ReadDir(dir)
	if len(infos) > 0 && rm.Ask && !Confirm(rm.Call, "descend into directory "+Quote(dir)) {
		return false
	}
	emptied := true
	for _, info := range infos {
		emptied = rm.remove(Join(dir, info.Name()), info) && emptied
	}
	return emptied
}
