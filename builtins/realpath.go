package builtins

import (
	"cmp"
	"fmt"
	"path"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/shell/command"
)

var realpathCommand = command.Command{
	Name:    "realpath",
	Usage:   "[OPTION]... FILE...",
	Summary: "Print absolute paths, with symbolic links resolved.",
	Run:     runRealpath,
}

type realpathOptions struct {
	need               files.Existence
	logical, keepLinks bool
}

func runRealpath(c *command.Call) (err error) {
	var opts realpathOptions
	var quiet bool
	var from, base string
	f := c.Flags()
	f.On("-e, --canonicalize-existing", "every part must exist", func() { opts.need = files.AllParts })
	f.On("-m, --canonicalize-missing", "no part need exist", func() { opts.need = files.NoPart })
	f.On("-L, --logical", "apply .. before links", func() { opts.logical, opts.keepLinks = true, false })
	f.On("-P, --physical", "apply links as they come (the default)", func() { opts.logical, opts.keepLinks = false, false })
	f.Bool(&opts.keepLinks, "-s, --strip, --no-symlinks", "do not resolve links")
	f.Bool(&quiet, "-q, --quiet", "print no errors")
	f.String(&from, "--relative-to=DIR", "print the way from DIR")
	f.String(&base, "--relative-base=DIR", "print relative paths only below DIR")
	end := files.LineEnd(f, "-z, --zero")
	names := f.AtLeast(1)
	from = cmp.Or(from, base)
	for _, dir := range []*string{&from, &base} {
		if given := *dir; given != "" {
			if *dir, err = opts.resolve(c, given); err != nil {
				return fmt.Errorf("%s: %s", files.QuoteIfNeeded(given), command.Reason(err))
			}
		}
	}
	failed := false
	for _, name := range names {
		resolved, err := opts.resolve(c, name)
		if err != nil {
			failed = true
			if !quiet {
				c.Warnf("%s: %s", files.QuoteIfNeeded(name), command.Reason(err))
			}
			continue
		}
		if from != "" && (base == "" || files.Within(resolved, base) && files.Within(from, base)) {
			resolved = files.Relative(resolved, from)
		}
		c.Stdout.WriteString(resolved + *end)
	}
	return command.ExitIf(failed)
}

func (o realpathOptions) resolve(c *command.Call, name string) (string, error) {
	if name != "" && (o.logical || o.keepLinks) {
		name = path.Clean(files.Absolute(c, name))
	}
	if o.keepLinks && name != "" && o.need != files.AllParts {
		return name, nil
	}
	resolved, err := files.Canonical(c, name, o.need)
	if o.keepLinks {
		return name, err
	}
	return resolved, err
}
