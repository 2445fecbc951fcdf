package builtins

import (
	"github.com/toolpipe/toolpipe/builtins/internal/fd"
	"github.com/toolpipe/toolpipe/shell/command"
)

var fdCommand = command.Command{
	Name:    "fd",
	Usage:   "[OPTION]... [PATTERN] [FOLDER]...",
	Summary: "Find files by name, leaving out hidden ones and those that git ignores.",
	Help: `PATTERN is a regular expression, which ignores case unless it holds a capital. In a COMMAND or FORMAT,
{} is the path, {/} its last part, {//} its folder, {.} the path without its extension, and {/.} both.`,
	Differences: []string{"Files come in the order of their names, and commands run one at a time.", "Global ignore files are not read."},
	Run:         fd.Run,
}
