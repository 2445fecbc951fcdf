package builtins

import "github.com/toolpipe/toolpipe/shell/command"

var computeCommands = []command.Command{
	awkCommand, awkAlias("gawk"), awkAlias("mawk"), awkAlias("nawk"),
	bcCommand, dateCommand, exprCommand, factorCommand, numfmtCommand, seqCommand,
}
