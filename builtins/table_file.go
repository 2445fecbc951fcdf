package builtins

import "github.com/toolpipe/toolpipe/shell/command"

var fileCommands = []command.Command{
	basenameCommand, chgrpCommand, chmodCommand, chownCommand, cpCommand, ddCommand, dirnameCommand,
	duCommand, fileCommand, findCommand, gunzipCommand, gzipCommand, installCommand, linkCommand,
	lnCommand, lsCommand, mkdirCommand, mkfifoCommand, mktempCommand, mvCommand, readlinkCommand,
	realpathCommand, rmCommand, rmdirCommand, statCommand, syncCommand, tarCommand, touchCommand,
	treeCommand, truncateCommand, unlinkCommand, xargsCommand, zcatCommand,
}
