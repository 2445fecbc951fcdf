// Toolpipe is one MCP server in front of all the others. Its execute tool runs Bash
// in a virtual shell where each allowed upstream tool is a command.
//
// Run "toolpipe demo" to see it work, and "toolpipe help" for the commands.
package main

import (
	"os"

	"github.com/toolpipe/toolpipe/builtins"
	"github.com/toolpipe/toolpipe/cmd/internal/cli"
	"github.com/toolpipe/toolpipe/internal/sandbox"
	"github.com/toolpipe/toolpipe/shell/worker"
)

func main() {
	sandbox.Main()
	worker.Main(builtins.All())
	os.Exit(cli.Main(os.Args[1:]))
}
