package builtins

import (
	"cmp"
	"fmt"
	"io/fs"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/shell/command"
)

var chmodCommand = command.Command{
	Name:    "chmod",
	Usage:   "[OPTION]... MODE FILE...",
	Summary: "Change the permissions of files.",
	Help:    "MODE is octal, or a list such as u+x,go-w of [ugoa]*([-+=]([rwxXst]*|[ugo]))+.",
	Run:     runChmod,
}

// chmodOptions are the flags that chmod, chown and chgrp share.
type chmodOptions struct {
	recursive, verbose, changes, quiet bool
	reference                          string
	failed                             bool
}

func (o *chmodOptions) declare(f *command.Flags) {
	f.Bool(&o.recursive, "-R, --recursive", "change all that folders hold too")
	f.Bool(&o.verbose, "-v, --verbose", "print a line for each file")
	f.Bool(&o.changes, "-c, --changes", "print a line for each file that changes")
	f.Bool(&o.quiet, "-f, --silent, --quiet", "print no errors")
	f.String(&o.reference, "--reference=FILE", "take the setting from FILE")
	f.Accept("--no-preserve-root", "the default")
}

func (o *chmodOptions) fail(c *command.Call, what, name string, err error) {
	o.failed = true
	if !o.quiet {
		files.Fail(c, what, name, err)
	}
}

// each calls change for the files named, and with -R for those below them.
func (o *chmodOptions) each(c *command.Call, names []string, follow bool, change func(*files.Entry)) error {
	if len(names) == 0 {
		return files.ErrMissingOperand
	}
	for _, name := range names {
		info, err := files.Describe(c.FS, name, follow)
		if err != nil {
			o.fail(c, "cannot access", name, err)
			continue
		}
		files.Walk(c, &files.Entry{Path: name, Info: info}, func(e *files.Entry) bool {
			change(e)
			return o.recursive
		})
	}
	return cmp.Or(command.ExitIf(o.failed), c.Ctx.Err())
}

func runChmod(c *command.Call) error {
	var opts chmodOptions
	f := c.Flags()
	f.IsOperand = func(arg string) bool { return strings.Contains("rwxXstugoa,+=01234567", arg[1:2]) }
	opts.declare(f)
	operands := f.AtLeast(1)
	text, names := operands[0], operands[1:]
	if opts.reference != "" {
		info, err := c.FS.Stat(opts.reference)
		if err != nil {
			return fmt.Errorf("failed to get attributes of %s: %s", files.Quote(opts.reference), command.Reason(err))
		}
		text, names = fmt.Sprintf("%05o", files.Bits(info.Mode())), operands
	}
	change, err := files.ParseMode(text)
	if err != nil {
		return err
	}
	umask := c.Shell.Umask()
	return opts.each(c, names, true, func(e *files.Entry) {
		mode, unmasked := change.Apply(e.Info.Mode(), umask), change.Apply(e.Info.Mode(), 0)
		// GNU fails a mode such as -w if the umask made it keep a permission.
		if chmodEntry(c, &opts, e, mode) && text[0] == '-' && mode&^unmasked != 0 {
			c.Warnf("%s: new permissions are %s, not %s", e.Path, files.ModeString(mode)[1:], files.ModeString(unmasked)[1:])
			opts.failed = true
		}
	})
}

func chmodEntry(c *command.Call, opts *chmodOptions, e *files.Entry, mode fs.FileMode) (done bool) {
	if files.IsLink(e.Info) {
		if opts.verbose {
			c.Stdout.Printf("neither symbolic link %s nor referent has been changed\n", files.Quote(e.Path))
		}
		return false
	}
	if err := c.FS.Chmod(e.Path, mode); err != nil {
		opts.fail(c, "changing permissions of", e.Path, err)
		return false
	}
	show := func(mode fs.FileMode) string {
		return fmt.Sprintf("%04o (%s)", files.Bits(mode), files.ModeString(mode)[1:])
	}
	switch changed := files.Bits(mode) != files.Bits(e.Info.Mode()); {
	case changed && (opts.verbose || opts.changes):
		c.Stdout.Printf("mode of %s changed from %s to %s\n", files.Quote(e.Path), show(e.Info.Mode()), show(mode))
	case opts.verbose:
		c.Stdout.Printf("mode of %s retained as %s\n", files.Quote(e.Path), show(mode))
	}
	return true
}
