package builtins

import "github.com/toolpipe/toolpipe/shell/command"

var textCommands = []command.Command{
	catCommand, cmpCommand, columnCommand, commCommand, csplitCommand, cutCommand, diffCommand, dos2unixCommand,
	envsubstCommand, expandCommand, fmtCommand, foldCommand, headCommand, iconvCommand, joinCommand, nlCommand,
	pasteCommand, patchCommand, revCommand, shufCommand, sortCommand, splitCommand, spongeCommand, stringsCommand,
	tacCommand, tailCommand, teeCommand, trCommand, tsortCommand, unexpandCommand, unix2dosCommand, uniqCommand,
	wcCommand,
}
