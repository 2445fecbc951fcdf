package builtins

import (
	"errors"
	"path"

	"github.com/toolpipe/toolpipe/shell/command"
)

var changesCommand = command.Command{
	Name:    "changes",
	Usage:   "[--stat | --name-status | --revert] [PATH]... | --apply",
	Summary: "Print what overlay mounts hold as a patch for git apply, undo it, or ask to apply it to the real files.",
	Help:    "Names in the patch are relative to the mount. It leaves out .git, and new files that git ignores.",
	Run:     runChanges,
}

func runChanges(c *command.Call) error {
	var modes []string
	flags := c.Flags()
	for _, mode := range [][2]string{
		{"stat", "count the changed lines of each file"},
		{"name-status", "list the files: A added, D deleted, M modified, R renamed, T of another type"},
		{"revert", "throw away the changes at and below each PATH"},
		{"apply", "write all the changes to the real files; this is the write workspace.apply, and the person is shown the patch"},
	} {
		flags.On("--"+mode[0], mode[1], func() { modes = append(modes, mode[0]) })
	}
	names := flags.Operands()
	args := []string{command.Changes, append(modes, "patch")[0]}
	_, served := c.Shell.LookPath(command.Changes)
	switch {
	case len(modes) > 1:
		return errors.New("give only one of --stat, --name-status, --revert and --apply")
	case args[1] == "revert" && len(names) == 0:
		return errors.New("--revert needs a PATH; . stands for all in this folder")
	case args[1] == "apply" && len(names) > 0:
		return errors.New("--apply takes no PATH; first --revert what is to be left out")
	case !served:
		return errors.New("no folder is mounted as an overlay, so there is nothing to compare with")
	}
	for _, name := range names {
		if name == "" {
			return errors.New("an empty PATH names no file")
		} else if !path.IsAbs(name) {
			name = path.Join(c.Shell.Dir(), name)
		}
		folder, last := path.Split(path.Clean(name))
		if resolved, err := c.FS.EvalSymlinks(folder); err == nil {
			folder = resolved
		}
		args = append(args, path.Join(folder, last))
	}
	return command.Exit(c.Shell.Spawn(c.Ctx, command.Process{Args: args}))
}
