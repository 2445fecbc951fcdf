package builtins

import "github.com/toolpipe/toolpipe/shell/command"

var computeCommands = []command.Command{
	dateCommand, seqCommand,
}
