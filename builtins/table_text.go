package builtins

import "github.com/toolpipe/toolpipe/shell/command"

var textCommands = []command.Command{}
