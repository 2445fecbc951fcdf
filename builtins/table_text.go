package builtins

import "github.com/toolpipe/toolpipe/shell/command"

var textCommands = []command.Command{
	catCommand, cutCommand, headCommand, sortCommand, tailCommand, teeCommand, trCommand, uniqCommand, wcCommand,
}
