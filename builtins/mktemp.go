package builtins

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"strings"
	"syscall"

	"github.com/toolpipe/toolpipe/builtins/internal/cmdline"
	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/shell/command"
)

var mktempCommand = command.Command{
	Name:    "mktemp",
	Usage:   "[OPTION]... [TEMPLATE]",
	Summary: "Make a file or folder with a new name, and print the name.",
	Help:    "The last run of three or more X in TEMPLATE becomes random. The default is tmp.XXXXXXXXXX in $TMPDIR or /tmp.",
	Run:     runMktemp,
}

func runMktemp(c *command.Call) error {
	var folder, dryRun, quiet, inTemp, tmpdirFirst bool
	var dir, suffix string
	setDir := func(text string) { dir, inTemp = text, true }
	f := c.Flags()
	f.Bool(&folder, "-d, --directory", "make a folder")
	f.Bool(&dryRun, "-u, --dry-run", "only print a name")
	f.Bool(&quiet, "-q, --quiet", "print no error if it cannot be made")
	f.String(&suffix, "--suffix=TEXT", "end the name in TEXT")
	f.Each("-p DIR", "make it in DIR", setDir)
	f.Each("--tmpdir[=DIR]", "make it in DIR, $TMPDIR or /tmp", setDir)
	f.On("-t", "make it in $TMPDIR, the DIR of -p or /tmp", func() { inTemp, tmpdirFirst = true, true })
	operands := f.Operands()
	if len(operands) > 1 {
		return errors.New("too many templates")
	}
	template := cmdline.Operand(operands, 0, "tmp.XXXXXXXXXX")
	end := strings.LastIndexByte(template, 'X') + 1
	prefix := strings.TrimRight(template[:end], "X")
	count := end - len(prefix)
	switch {
	case suffix != "" && end < len(template):
		return fmt.Errorf("with --suffix, template ‘%s’ must end in X", template)
	case count < 3:
		return fmt.Errorf("too few X's in template ‘%s’", template)
	case strings.Contains(template[end:]+suffix, "/"):
		return fmt.Errorf("invalid suffix ‘%s’, contains directory separator", template[end:]+suffix)
	case tmpdirFirst && strings.Contains(template, "/"):
		return fmt.Errorf("invalid template, ‘%s’, contains directory separator", template)
	case inTemp && path.IsAbs(template):
		return fmt.Errorf("invalid template, ‘%s’; with --tmpdir, it may not be absolute", template)
	case inTemp || len(operands) == 0:
		tmpdir, _ := c.Shell.LookupEnv("TMPDIR")
		if tmpdirFirst {
			dir = cmp.Or(tmpdir, dir)
		}
		prefix = files.Join(cmp.Or(dir, tmpdir, "/tmp"), prefix)
	}
	suffix += template[end:]
	name, err := mktempCreate(c.FS, prefix, count, suffix, folder, dryRun)
	switch {
	case err == nil:
		c.Stdout.WriteString(name + "\n")
		return nil
	case quiet:
		return command.Exit(1)
	}
	kind := map[bool]string{false: "file", true: "directory"}[folder]
	return fmt.Errorf("failed to create %s via template ‘%s’: %s", kind, prefix+strings.Repeat("X", count)+suffix, command.Reason(err))
}

func mktempCreate(fsys command.FS, prefix string, count int, suffix string, folder, dryRun bool) (name string, err error) {
	const tries, letters = 1000, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	random := make([]byte, count)
	for range tries {
		for i := range random {
			random[i] = letters[rand.IntN(len(letters))]
		}
		name = prefix + string(random) + suffix
		switch {
		case dryRun:
			if _, missing := fsys.Lstat(name); missing != nil {
				return name, nil
			}
			err = syscall.EEXIST
		case folder:
			err = fsys.Mkdir(name, 0o700)
		default:
			var file io.Closer
			if file, err = fsys.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
				err = file.Close()
			}
		}
		if !errors.Is(err, fs.ErrExist) {
			break
		}
	}
	return name, err
}
