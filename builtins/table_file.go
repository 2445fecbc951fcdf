package builtins

import "github.com/toolpipe/toolpipe/shell/command"

var fileCommands = []command.Command{
	cpCommand, mkdirCommand, mvCommand, rmCommand, xargsCommand,
}
