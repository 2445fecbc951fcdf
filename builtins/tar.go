package builtins

import (
	"github.com/toolpipe/toolpipe/builtins/internal/archive"
	"github.com/toolpipe/toolpipe/shell/command"
)

var tarCommand = command.Command{
	Name:    "tar",
	Usage:   "-c|-x|-t [OPTION]... [NAME]...",
	Summary: "Make, unpack or list archives.",
	Differences: []string{
		"A folder's files are stored in the order of their names.",
		"It writes gzip, and reads gzip and bzip2; xz and zstd are refused.",
		"--exclude applies to the names before it too.",
		"--transform leaves the targets of symbolic links as they are.",
	},
	FailStatus: 2,
	Run:        archive.Tar,
}
