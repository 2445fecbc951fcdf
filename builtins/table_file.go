package builtins

import "github.com/toolpipe/toolpipe/shell/command"

var fileCommands = []command.Command{
	basenameCommand, chgrpCommand, chmodCommand, chownCommand, cpCommand, ddCommand, dirnameCommand,
	duCommand, findCommand, installCommand, linkCommand, lnCommand, lsCommand, mkdirCommand,
	mkfifoCommand, mktempCommand, mvCommand, readlinkCommand, realpathCommand, rmCommand, rmdirCommand,
	statCommand, syncCommand, touchCommand, treeCommand, truncateCommand, unlinkCommand, xargsCommand,
}
