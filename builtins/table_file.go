package builtins

import "github.com/toolpipe/toolpipe/shell/command"

var fileCommands = []command.Command{
	basenameCommand, chgrpCommand, chmodCommand, chownCommand, cpCommand, dirnameCommand, installCommand,
	linkCommand, lnCommand, lsCommand, mkdirCommand, mkfifoCommand, mktempCommand, mvCommand,
	readlinkCommand, realpathCommand, rmCommand, rmdirCommand, syncCommand, touchCommand, truncateCommand,
	unlinkCommand, xargsCommand,
}
