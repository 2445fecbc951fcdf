package builtins

import "github.com/toolpipe/toolpipe/shell/command"

var dataCommands = []command.Command{
	jqCommand, eachCommand,
	envCommand, printenvCommand, sleepCommand, timeoutCommand, whichCommand, yesCommand,
	nohupCommand, niceCommand, stdbufCommand, getoptCommand, uuidgenCommand,
	base64Command, base32Command, odCommand, xxdCommand, hexdumpCommand,
	md5sumCommand, sha1sumCommand, sha224sumCommand, sha256sumCommand, sha384sumCommand, sha512sumCommand,
	shasumCommand, cksumCommand,
	whoamiCommand, idCommand, groupsCommand, hostnameCommand, unameCommand, archCommand, nprocCommand, ttyCommand,
}
