package builtins

import (
	"cmp"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/shell/command"
)

var cpCommand = command.Command{
	Name:    "cp",
	Usage:   "[OPTION]... SOURCE... DEST",
	Summary: "Copy files and folders.",
	Run:     runCp,
}

func runCp(c *command.Call) error {
	const unset = -1
	cp := files.Copier{Call: c, Follow: unset}
	var targets files.Targets
	var stripSlashes bool
	f := c.Flags()
	f.Bool(&cp.Recursive, "-r, -R, --recursive", "copy folders with all that they hold")
	f.On("-a, --archive", "as -dR --preserve=all", func() {
		cp.Recursive, cp.Follow = true, files.FollowNone
		cp.KeepMode, cp.KeepTimes, cp.KeepLinks = true, true, true
	})
	f.On("-d", "as -P --preserve=links", func() { cp.Follow, cp.KeepLinks = files.FollowNone, true })
	f.On("-p", "as --preserve=mode,timestamps", func() { cp.KeepMode, cp.KeepTimes = true, true })
	f.Func("--preserve[=LIST]", "keep mode, timestamps, links or all", func(list string) error {
		return cpPreserve(&cp, cmp.Or(list, "mode,timestamps"), true)
	})
	f.Func("--no-preserve=LIST", "do not keep them", func(list string) error { return cpPreserve(&cp, list, false) })
	f.Bool(&cp.Force, "-f, --force", "remove a destination that cannot be opened")
	f.Bool(&cp.RemoveFirst, "--remove-destination", "remove each destination first")
	f.Bool(&cp.HardLink, "-l, --link", "make hard links instead")
	f.Bool(&cp.Symlink, "-s, --symbolic-link", "make symbolic links instead")
	f.Bool(&cp.NoContent, "--attributes-only", "copy no content")
	f.Bool(&targets.Parents, "--parents", "keep each source's whole path under DEST")
	f.Bool(&stripSlashes, "--strip-trailing-slashes", "drop the slashes that end a source")
	f.Bool(&cp.Verbose, "-v, --verbose", "print each copy")
	cp.Follow.Declare(f)
	cp.DeclareChoices(f)
	cp.DeclareBackup(c, f)
	targets.Declare(f)
	f.Accept("--reflink[=WHEN]", "content is always copied")
	f.Accept("--sparse=WHEN", "content is always copied")
	f.Refuse("-x, --one-file-system", "name the folders to copy")
	operands := f.Operands()
	if cp.Follow == unset {
		cp.Follow = files.FollowAll
		if cp.Recursive && !cp.HardLink {
			cp.Follow = files.FollowNone
		}
	}
	pairs, err := targets.Pairs(c.FS, operands)
	for _, pair := range pairs {
		if stripSlashes {
			pair.From = files.TrimSlashes(pair.From)
		}
		if !targets.Parents || cpMakeParents(&cp, pair) {
			cp.Copy(pair)
		}
	}
	return err
}

func cpPreserve(cp *files.Copier, list string, keep bool) error {
	for word := range strings.SplitSeq(list, ",") {
		switch word {
		case "mode":
			cp.KeepMode, cp.DefaultMode = keep, !keep
		case "timestamps":
			cp.KeepTimes = keep
		case "links":
			cp.KeepLinks = keep
		case "all":
			cp.KeepMode, cp.DefaultMode, cp.KeepTimes, cp.KeepLinks = keep, !keep, keep, keep
		case "ownership", "xattr", "context":
		default:
			return files.InvalidArgument(word, "--preserve")
		}
	}
	return nil
}

// cpMakeParents makes the folders of a source's path under the destination, with their modes.
func cpMakeParents(cp *files.Copier, pair files.Pair) bool {
	c := cp.Call
	above := files.Pair{From: files.Dir(pair.From), To: files.Dir(pair.To)}
	if above.From == "." || above.From == "/" || files.IsDir(c.FS, above.To) {
		return true
	}
	info, err := c.FS.Stat(above.From)
	if err != nil {
		files.Fail(c, "failed to get attributes of", above.From, err)
		return false
	}
	if !cpMakeParents(cp, above) {
		return false
	}
	if err := c.FS.Mkdir(above.To, info.Mode().Perm()|0o700); err != nil {
		files.Fail(c, "cannot make directory", above.To, err)
		return false
	}
	if cp.Verbose {
		c.Stdout.Printf("%s -> %s\n", above.From, above.To)
	}
	return true
}
