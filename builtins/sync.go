package builtins

import (
	"cmp"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/shell/command"
)

var syncCommand = command.Command{
	Name:        "sync",
	Usage:       "[OPTION]... [FILE]...",
	Summary:     "Have the files named written to the host's disk, if they are in an rw mount.",
	Differences: []string{"With no FILE it does nothing."},
	Run:         runSync,
}

func runSync(c *command.Call) error {
	f := c.Flags()
	f.Accept("-d, --data", "all of the file is written")
	f.Accept("-f, --file-system", "only the file is written")
	for _, name := range f.Operands() {
		file, err := c.FS.Open(name)
		if err != nil {
			files.Fail(c, "error opening", name, err)
		} else {
			files.Fail(c, "error syncing", name, cmp.Or(file.Sync(), file.Close()))
		}
	}
	return nil
}
