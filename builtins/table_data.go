package builtins

import "github.com/toolpipe/toolpipe/shell/command"

var dataCommands = []command.Command{
	envCommand, printenvCommand, sleepCommand, timeoutCommand, whichCommand, yesCommand,
}
