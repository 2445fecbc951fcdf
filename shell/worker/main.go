package worker

import (
	"os"
	"strconv"
	"sync/atomic"

	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/shell/worker/internal/child"
)

const workerFlag = "--toolpipe-worker"

// Without Main, a worker would run the program's own main, and start workers itself.
var mainCalled atomic.Bool

// Main must be the first thing that a program does. In a worker it serves scripts
// with the commands given, and never returns. Anywhere else it returns at once.
//
// The commands run confined, with no host files, network or environment. One that
// needs those belongs behind [command.Tools].
func Main(commands []command.Command) {
	mainCalled.Store(true)
	if len(os.Args) != 3 || os.Args[1] != workerFlag {
		return
	}
	memoryMB, err := strconv.ParseInt(os.Args[2], 10, 64)
	if err != nil {
		os.Exit(2)
	}
	child.Serve(commands, memoryMB<<20)
	os.Exit(0)
}
