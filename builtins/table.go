// Package builtins holds the commands of the virtual shell that are programs on
// a real machine: jq, grep, sed, awk and the rest. None of them can reach host
// files, processes or the network.
package builtins

import "github.com/toolpipe/toolpipe/shell/command"

// All returns every command.
func All() []command.Command {
	return []command.Command{
		applyPatchCommand, archCommand, awkCommand,
		base32Command, base64Command, basenameCommand, bcCommand,
		catCommand, changesCommand, chgrpCommand, chmodCommand, chownCommand, cksumCommand, cmpCommand, columnCommand, commCommand,
		cpCommand, csplitCommand, cutCommand,
		dateCommand, ddCommand, dfCommand, diffCommand, dirnameCommand, dos2unixCommand, duCommand,
		eachCommand, egrepCommand, envCommand, envsubstCommand, expandCommand, exprCommand,
		factorCommand, fdCommand, fgrepCommand, fileCommand, findCommand, fmtCommand, foldCommand,
		awkAlias("gawk"), getoptCommand, grepCommand, groupsCommand, gunzipCommand, gzipCommand,
		headCommand, hexdumpCommand, hostnameCommand, htmlqCommand,
		iconvCommand, idCommand, installCommand,
		joinCommand, jqCommand,
		linkCommand, lnCommand, lsCommand,
		awkAlias("mawk"), checksumCommand("md5"), mkdirCommand, mkfifoCommand, mktempCommand, mvCommand,
		awkAlias("nawk"), niceCommand, nlCommand, nohupCommand, nprocCommand, numfmtCommand,
		odCommand,
		pasteCommand, patchCommand, printenvCommand,
		readlinkCommand, realpathCommand, replaceCommand, revCommand, rgCommand, rmCommand, rmdirCommand,
		sedCommand, seqCommand, checksumCommand("sha1"), checksumCommand("sha224"), checksumCommand("sha256"),
		checksumCommand("sha384"), checksumCommand("sha512"),
		shasumCommand, shufCommand, sleepCommand, sortCommand, splitCommand, spongeCommand, sqlite3Command, statCommand, stdbufCommand,
		stringsCommand, syncCommand,
		tacCommand, tailCommand, tarCommand, teeCommand, timeoutCommand, touchCommand, trCommand, treeCommand,
		truncateCommand, tsortCommand, ttyCommand,
		unameCommand, unexpandCommand, uniqCommand, unix2dosCommand, unlinkCommand, unzipCommand, uuidgenCommand,
		wcCommand, whichCommand, whoamiCommand,
		xargsCommand, xmllintCommand, xxdCommand,
		yesCommand, yqCommand,
		zcatCommand, zgrepCommand, zipCommand, zipinfoCommand,
	}
}
