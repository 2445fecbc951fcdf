package files

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/afero"

	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/vfs"
)

// Replace makes or overwrites a file with what write writes: all of it, or none if write
// fails or the command is killed. Until then the old content can be read. As with >,
// symbolic links are followed, and the file keeps its mode and its hard links.
func Replace(c *command.Call, name string, write func(io.Writer) error) error {
	return replace(c, name, vfs.ReplaceContent, 0o666, write)
}

// ReplaceName is Replace for a new file, of exactly the mode given, that takes the name from whatever has it.
func ReplaceName(c *command.Call, name string, mode fs.FileMode, content []byte) error {
	return replace(c, name, vfs.ReplaceName, mode, func(out io.Writer) error {
		_, err := out.Write(content)
		return err
	})
}

// ReplaceWithLink makes name a symbolic link, in the place of any file that has the name.
func ReplaceWithLink(c *command.Call, target, name string) error {
	return ReplaceName(c, name, fs.ModeSymlink, []byte(target))
}

// ReplaceWithHardLink is ReplaceWithLink for a hard link. If that cannot be made, the name keeps its file.
func ReplaceWithHardLink(c *command.Call, target, name string) error {
	err := c.FS.Link(target, name)
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	spare := Join(Dir(name), ".link"+rand.Text())
	if err := c.FS.Link(target, spare); err != nil {
		return err
	}
	err = c.FS.Rename(spare, name)
	_ = c.FS.Remove(spare) // it stays after a failure, and if both were one file already
	return err
}

func replace(c *command.Call, name string, how int, mode fs.FileMode, write func(io.Writer) error) error {
	draft, err := Draft(c, name, how, mode)
	if err != nil {
		return err
	}
	defer draft.Close() // should write panic
	return Finish(c, draft, write(draft))
}

// Draft opens a [vfs.Draft], or the device or pipe that has the name.
func Draft(c *command.Call, name string, how int, mode fs.FileMode) (afero.File, error) {
	return c.FS.OpenFile(name, os.O_WRONLY|os.O_CREATE|how, mode)
}

// Finish commits a draft, unless filling it has failed, the command has been killed, or a failure's output would replace a host file.
func Finish(c *command.Call, draft afero.File, failure error) error {
	if err := cmp.Or(failure, c.Ctx.Err(), refuseIfFed(c, draft.Name())); err != nil {
		_ = draft.Close()
		return err
	}
	return vfs.Commit(draft)
}

func refuseIfFed(c *command.Call, name string) error {
	failure := c.InputFailure()
	if failure == "" || !isOnHost(c.FS, name) {
		return nil
	}
	why := "not replaced, as the input was fed by a command that failed (" + failure + "); `|| true` at that place allows it"
	c.Shell.Note(why)
	return errors.New(why)
}

// isOnHost reports whether a file exists in an rw mount.
func isOnHost(fsys command.FS, name string) (onHost bool) {
	resolved, _ := fsys.EvalSymlinks(name)
	for _, volume := range vfs.VolumesOf(fsys) { // inner ones come later
		if strings.HasPrefix(resolved, volume.Guest+"/") {
			onHost = volume.Mode == vfs.ReadWrite
		}
	}
	return onHost
}

// KeepAs gives a file that is about to be replaced a second name, so that the first is never missing.
func KeepAs(fsys command.FS, name, backup string) error {
	if info, err := fsys.Lstat(backup); err == nil && !info.IsDir() {
		_ = fsys.Remove(backup)
	}
	if fsys.Link(name, backup) == nil {
		return nil
	}
	return fsys.Rename(name, backup)
}
