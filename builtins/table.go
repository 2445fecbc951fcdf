// Package builtins holds the commands of the virtual shell that are programs on
// a real machine: jq, grep, sed, awk and the rest. None of them can reach host
// files, processes or the network.
package builtins

import (
	"slices"

	"github.com/toolpipe/toolpipe/shell/command"
)

// All returns every command.
func All() []command.Command {
	return slices.Concat(dataCommands, searchCommands, computeCommands, textCommands, fileCommands)
}
