package settings

import (
	"io/fs"
	"os"
)

// hasOtherNames says yes without looking: writing in place also keeps a file's access list.
func hasOtherNames(fs.FileInfo) bool { return true }

func keepOwner(*os.File, fs.FileInfo) error { return nil }
