package builtins

import (
	"github.com/toolpipe/toolpipe/builtins/internal/markup"
	"github.com/toolpipe/toolpipe/shell/command"
)

var htmlqCommand = command.Command{
	Name:    "htmlq",
	Usage:   "[OPTION]... [SELECTOR]...",
	Summary: "Print the parts of HTML that a CSS selector matches.",
	Help: `  htmlq --attribute href 'nav a' < page.html
  htmlq --text --remove-nodes script main -f page.html`,
	Differences: []string{"Attributes keep their order, and --remove-nodes removes every match."},
	Run:         markup.Htmlq,
}
