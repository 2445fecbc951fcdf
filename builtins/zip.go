package builtins

import (
	"github.com/toolpipe/toolpipe/builtins/internal/zipfile"
	"github.com/toolpipe/toolpipe/shell/command"
)

var zipCommand = command.Command{
	Name:        "zip",
	Usage:       "[OPTION]... ARCHIVE [FILE]... [-x PATTERN...] [-i PATTERN...]",
	Summary:     "Make a zip archive, or add to one.",
	Differences: []string{"A folder's files are stored in the order of their names.", "Compressed sizes and percentages differ a little."},
	FailStatus:  16,
	Run:         zipfile.Zip,
}

var unzipCommand = command.Command{
	Name:    "unzip",
	Usage:   "[OPTION]... ARCHIVE [PATTERN]... [-x PATTERN...] [-d FOLDER]",
	Summary: "List, test or extract a zip archive.",
	Differences: []string{
		"It never asks: without -o or -n, a file that exists is kept, and the status is 1.",
		"Nothing is written through a symbolic link, and -d makes the folders on the way.",
		"It reads stored, deflated and bzip2 entries, and no encrypted ones. ARCHIVE may be - for stdin.",
		"An archive whose entries overlap, or that holds over 1 GB at more than 200 times its own size, is only listed.",
	},
	FailStatus: 10,
	Run:        zipfile.Unzip,
}

var zipinfoCommand = command.Command{
	Name:        "zipinfo",
	Usage:       "[-1 | -l | -t | -h] ARCHIVE [PATTERN]... [-x PATTERN...]",
	Summary:     "List a zip archive, as unzip -Z does.",
	Differences: []string{"Every entry is shown as binary (bx)."},
	FailStatus:  10,
	Run:         zipfile.Zipinfo,
}
