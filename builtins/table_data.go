package builtins

import "github.com/toolpipe/toolpipe/shell/command"

var dataCommands = []command.Command{
	jqCommand, eachCommand,
	envCommand, printenvCommand, sleepCommand, timeoutCommand, whichCommand, yesCommand,
}
