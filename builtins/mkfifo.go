package builtins

import (
	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/shell/command"
)

var mkfifoCommand = command.Command{
	Name:        "mkfifo",
	Usage:       "[OPTION]... NAME...",
	Summary:     "Make named pipes.",
	Differences: []string{"A pipe cannot be made in a folder that is mounted rw."},
	Run:         runMkfifo,
}

func runMkfifo(c *command.Call) error {
	var mode files.ModeChange
	f := c.Flags()
	mode.Declare(f)
	for _, name := range f.AtLeast(1) {
		err := c.FS.Mkfifo(name, 0o666)
		if err == nil && mode != nil {
			err = c.FS.Chmod(name, mode.Apply(0o666, c.Shell.Umask()))
		}
		files.Fail(c, "cannot create fifo", name, err)
	}
	return nil
}
