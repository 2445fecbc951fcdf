package builtins

import (
	"fmt"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/shell/command"
)

var rmCommand = command.Command{
	Name:    "rm",
	Usage:   "[OPTION]... FILE...",
	Summary: "Remove files and folders.",
	Run:     runRm,
}

func runRm(c *command.Call) error {
	rm := files.Remover{Call: c}
	var askOnce bool
	f := c.Flags()
	f.Bool(&rm.Recursive, "-r, -R, --recursive", "remove folders with all that they hold")
	f.On("-f, --force", "pass over missing files, and never ask", func() { rm.Force, rm.Ask, askOnce = true, false, false })
	f.Bool(&rm.EmptyFolders, "-d, --dir", "remove empty folders")
	f.Bool(&rm.Verbose, "-v, --verbose", "print each name")
	f.On("-i", "ask on stdin about each file", func() { rm.Force, rm.Ask, askOnce = false, true, false })
	f.On("-I", "ask once, for -r or more than three files", func() { rm.Force, rm.Ask, askOnce = false, false, true })
	f.Func("--interactive[=WHEN]", "ask always, once or never", func(when string) error {
		rm.Ask, askOnce = when == "" || when == "always" || when == "yes", when == "once"
		if !rm.Ask && !askOnce && when != "never" && when != "no" && when != "none" {
			return files.InvalidArgument(when, "--interactive")
		}
		return nil
	})
	f.Accept("--preserve-root", "the default")
	f.Refuse("--no-preserve-root", "name the folders to remove")
	f.Refuse("--one-file-system", "name the folders to remove")
	names := f.Operands()
	switch {
	case len(names) == 0 && !rm.Force:
		return files.ErrMissingOperand
	case askOnce && (rm.Recursive || len(names) > 3) && !files.Confirm(c, fmt.Sprintf("remove %d arguments", len(names))):
		return nil
	}
	for _, name := range names {
		if rm.Recursive && rmIsRoot(c, name) {
			c.Errorf("it is dangerous to operate recursively on '/'")
			continue
		}
		rm.Remove(name)
	}
	return c.Ctx.Err()
}

func rmIsRoot(c *command.Call, name string) bool {
	if !strings.HasSuffix(name, "/") {
		return false
	}
	resolved, _ := c.FS.EvalSymlinks(name)
	return resolved == "/"
}
