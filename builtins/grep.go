package builtins

import (
	"github.com/toolpipe/toolpipe/builtins/internal/grep"
	"github.com/toolpipe/toolpipe/internal/text/regex"
	"github.com/toolpipe/toolpipe/shell/command"
)

var grepCommand = command.Command{
	Name: "grep", Usage: grep.Usage, Summary: "Print the lines that match a pattern.",
	Help: "The status is 0 if a line was selected, 1 if none was, and 2 after an error.",
	Differences: []string{
		"-r goes through each folder in order of name.",
		"-P has no conditional groups, branch resets, verbs such as (*SKIP), \\G or \\X; it allows lookbehind of any length.",
		"-i does not pair an ASCII letter with one outside ASCII, such as k with the Kelvin sign.",
		"GREP_COLORS sets only mt, ms, mc, fn, ln, bn and se.",
	},
	FailStatus: 2, Run: grep.Run,
}

var (
	egrepCommand = grepAlias("egrep", "Run grep -E.", regex.Extended)
	fgrepCommand = grepAlias("fgrep", "Run grep -F.", regex.Fixed)
)

var zgrepCommand = command.Command{
	Name: "zgrep", Usage: grep.Usage, Summary: "Run grep on files that may be compressed with gzip.",
	Differences: []string{"It takes all of grep's flags, -r included, and does not add .gz to a name."},
	FailStatus:  2, Run: grep.RunGunzip,
}

func grepAlias(name, summary string, syntax regex.Syntax) command.Command {
	return command.Command{Name: name, Usage: grep.Usage, Summary: summary, FailStatus: 2, Run: grep.RunWith(syntax)}
}
