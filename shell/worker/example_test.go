package worker_test

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/toolpipe/toolpipe/shell"
	"github.com/toolpipe/toolpipe/shell/worker"
	"github.com/toolpipe/toolpipe/vfs"
)

// The program's main starts with worker.Main(builtins.All()).
func ExamplePool_Run() {
	pool := worker.NewPool(worker.Config{})
	defer pool.Close()
	files := vfs.New(16 << 20)

	run := func(source string, timeout time.Duration) {
		script := shell.Script{Source: source, Stdout: os.Stdout}
		result, err := pool.Run(context.Background(), worker.Job{Script: script, FS: files, Timeout: timeout})
		if err != nil || result.Limit != nil {
			fmt.Println(result.Status, result.Limit, err)
		}
	}
	run("seq 3 > numbers", 0)
	run("while :; do :; done", 100*time.Millisecond)
	run("jq -s add numbers", 0)
	// Output:
	// 124 the run took too long (limits.timeoutSeconds is 0.1) <nil>
	// 6
}
