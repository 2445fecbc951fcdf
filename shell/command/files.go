package command

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/spf13/afero"
)

// FS is an afero.Fs with links and named pipes. Its errors are *fs.PathError or
// *os.LinkError around a syscall.Errno. Each method may cost a round trip to
// another process, so prefer the ones that answer in bulk.
type FS interface {
	afero.Fs
	Lstat(name string) (fs.FileInfo, error)
	Readlink(name string) (string, error)
	Symlink(target, name string) error
	Link(oldname, newname string) error
	Mkfifo(name string, perm fs.FileMode) error

	// Lchtimes is Chtimes for a file, or for a symbolic link itself.
	Lchtimes(name string, accessed, modified time.Time) error

	// EvalSymlinks returns the absolute path, free of links, of a file that exists.
	EvalSymlinks(name string) (string, error)

	// ReadDir returns what Lstat would for each entry, sorted by name.
	ReadDir(name string) ([]fs.FileInfo, error)

	// ReadSmall returns the contents of the first one or more of the files named,
	// as many as suit one batch. An entry is nil where the name is not a small,
	// readable, regular file; Open then reads it, or says what is wrong.
	ReadSmall(names []string) [][]byte
}

// Describe words an error for a message: a file error as "PATH: Reason", and
// any other as it is.
func Describe(err error) string {
	if bare, ok := err.(*fs.PathError); ok { //nolint:errorlint // a wrapped one has words of its own
		return bare.Path + ": " + Reason(err)
	}
	return err.Error()
}

func withoutPath(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	if e, ok := errors.AsType[*os.LinkError](err); ok {
		return e.Err
	}
	return err
}
