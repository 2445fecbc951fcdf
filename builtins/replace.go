package builtins

import (
	"github.com/toolpipe/toolpipe/builtins/internal/edit"
	"github.com/toolpipe/toolpipe/shell/command"
)

var replaceCommand = command.Command{
	Name:    "replace",
	Usage:   "[--all] FILE OLD NEW",
	Summary: "Replace exact text in a file; fails, and changes nothing, unless OLD occurs once.",
	Help: `OLD and NEW are plain text, and may span lines or start with a dash. In a file whose lines end in CRLF, theirs do too.
  replace app.py 'retries = 3' 'retries = 5'`,
	Run: edit.Replace,
}
