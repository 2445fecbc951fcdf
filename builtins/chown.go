package builtins

import (
	"fmt"
	"strings"
	"syscall"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/shell/command"
)

var chownCommand = command.Command{
	Name:    "chown",
	Usage:   "[OPTION]... [OWNER][:GROUP] FILE...",
	Summary: "Set the owner of files, which can only be agent.",
	Run:     func(c *command.Call) error { return runChown(c, "ownership") },
}

var chgrpCommand = command.Command{
	Name:    "chgrp",
	Usage:   "[OPTION]... GROUP FILE...",
	Summary: "Set the group of files, which can only be agent.",
	Run:     func(c *command.Call) error { return runChown(c, "group") },
}

func runChown(c *command.Call, what string) error {
	var opts chmodOptions
	var noFollow bool
	f := c.Flags()
	opts.declare(f)
	f.Bool(&noFollow, "-h, --no-dereference", "change a symbolic link itself")
	f.Accept("--dereference", "the default")
	f.Accept("-H, -L, -P", "every file has the same owner")
	names := f.AtLeast(1)
	owner := files.Owner
	if opts.reference == "" {
		owner, names = names[0], names[1:]
	}
	allowed := true
	for name := range strings.SplitSeq(owner, ":") {
		ours, known := files.LookUpOwner(name)
		allowed = allowed && ours
		if !known && what == "group" {
			return fmt.Errorf("invalid group: ‘%s’", owner)
		} else if !known {
			return fmt.Errorf("invalid user: ‘%s’", owner)
		}
	}
	return opts.each(c, names, !noFollow && !opts.recursive, func(e *files.Entry) {
		if !allowed {
			opts.fail(c, "changing "+what+" of", e.Path, syscall.EPERM)
		} else if opts.verbose {
			c.Stdout.Printf("%s of %s retained as %s\n", what, files.Quote(e.Path), owner)
		}
	})
}
