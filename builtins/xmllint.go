package builtins

import (
	"github.com/toolpipe/toolpipe/builtins/internal/markup"
	"github.com/toolpipe/toolpipe/shell/command"
)

var xmllintCommand = command.Command{
	Name:    "xmllint",
	Usage:   "[OPTION]... FILE...",
	Summary: "Check, indent or query XML and HTML.",
	Help: `  xmllint --xpath 'string(//testcase[failure]/@name)' report.xml
  xmllint --xpath '//*[local-name()="version"]/text()' pom.xml`,
	Differences: []string{
		"Output is UTF-8. Entities are always replaced by their text, up to 10 MB; those that name a file or hold markup are refused.",
		"HTML is read as a browser reads it, and as UTF-8 if it is that; its faults are not reported, and its layout is kept.",
		"Nothing is validated against a schema or DTD, and some faults of syntax are worded otherwise.",
		"XPath knows the document's own prefixes. It lacks id(), the namespace axis and processing instructions.",
		"A number from XPath keeps its whole part and two decimals, where the real program keeps six digits.",
	},
	Run: markup.Xmllint,
}
