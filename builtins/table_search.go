package builtins

import "github.com/toolpipe/toolpipe/shell/command"

var searchCommands = []command.Command{grepCommand, egrepCommand, fgrepCommand, zgrepCommand, rgCommand, sedCommand}
