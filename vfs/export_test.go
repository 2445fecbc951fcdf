package vfs

import (
	"errors"
	"io/fs"
	"os"
	"testing"
)

// NameDrafts has drafts on the host made as on a system without unnamed files.
func NameDrafts(t *testing.T) {
	newUnnamed = func(*os.Root, fs.FileMode) (*os.File, error) { return nil, errors.ErrUnsupported }
	t.Cleanup(func() { newUnnamed = openUnnamed })
}
