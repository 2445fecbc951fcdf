package builtins

import (
	"github.com/toolpipe/toolpipe/builtins/internal/yq"
	"github.com/toolpipe/toolpipe/shell/command"
)

var yqCommand = command.Command{
	Name:    "yq",
	Usage:   "[eval | eval-all] [OPTION]... [EXPRESSION] [FILE]...",
	Summary: "Query, edit and convert YAML, JSON, TOML, XML and CSV (Mike Farah's yq 4).",
	Help: `A file's name picks its format, and the output has the same. eval-all (ea) reads all documents before it evaluates.
  yq '.spec.replicas' k.yaml
  TAG=1.2 yq -i '.image.tag = strenv(TAG)' values.yaml
  yq -o json . people.csv`,
	Differences: []string{
		"A document whose aliases lead to themselves, or stand for more than a million further nodes, is refused.",
		"The system operator and Lua input are refused.",
	},
	Run: yq.Run,
}
