package builtins

import (
	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/shell/command"
)

var readlinkCommand = command.Command{
	Name:    "readlink",
	Usage:   "[OPTION]... FILE...",
	Summary: "Print a symbolic link's target, or a path with all links resolved.",
	Run:     runReadlink,
}

func runReadlink(c *command.Call) (err error) {
	var noNewline, verbose bool
	resolve := c.FS.Readlink
	canonical := func(need files.Existence) func() {
		return func() { resolve = func(name string) (string, error) { return files.Canonical(c, name, need) } }
	}
	f := c.Flags()
	f.On("-f, --canonicalize", "resolve the whole path; all but its last part must exist", canonical(files.AllButLast))
	f.On("-e, --canonicalize-existing", "as -f; every part must exist", canonical(files.AllParts))
	f.On("-m, --canonicalize-missing", "as -f; no part need exist", canonical(files.NoPart))
	f.Bool(&noNewline, "-n, --no-newline", "print no newline after a lone operand")
	f.Bool(&verbose, "-v, --verbose", "print errors")
	f.On("-q, -s, --quiet, --silent", "print no errors (the default)", func() { verbose = false })
	end := files.LineEnd(f, "-z, --zero")
	names := f.AtLeast(1)
	if noNewline && len(names) == 1 {
		*end = ""
	}
	for _, name := range names {
		target, failure := resolve(name)
		if failure == nil {
			c.Stdout.WriteString(target + *end)
			continue
		}
		err = command.Exit(1)
		if verbose {
			c.Warnf("%s: %s", files.QuoteIfNeeded(name), command.Reason(failure))
		}
	}
	return err
}
