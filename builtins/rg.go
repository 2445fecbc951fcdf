package builtins

import (
	"github.com/toolpipe/toolpipe/builtins/internal/rg"
	"github.com/toolpipe/toolpipe/shell/command"
)

var rgCommand = command.Command{
	Name: "rg", Usage: "[OPTION]... PATTERN [PATH]...",
	Summary: "Search folders for a pattern, skipping ignored, hidden and binary files.",
	Help:    "With no PATH it reads stdin if that is a pipe or a file, and otherwise searches the current folder.",
	Differences: []string{
		"Files always come in order; --sort accessed and created go by the time of the last change.",
		"Patterns have no nested classes or set operations. They may hold \\/, \\< and \\>, as in later versions.",
		"Errors are one line each, and start with \"rg: \".",
		"There are about 80 file types, some with the globs of later versions; --type-list shows them.",
		"A rule with a slash in an ignore file above a PATH applies as it does in git.",
		"A byte that is not UTF-8 ends a word for -w, and an empty match is also found at the end of a last line that has no newline.",
		"A closed pipe always gives status 0. For the status of --files-without-match, a match counts even if a NUL comes far behind it.",
		"-z unpacks only gzip.",
		"No configuration file and no global git ignore file is read.",
	},
	FailStatus: 2, IgnoresBrokenPipe: true, Run: rg.Run,
}
