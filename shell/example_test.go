package shell_test

import (
	"context"
	"fmt"
	"os"

	"github.com/toolpipe/toolpipe/shell"
	"github.com/toolpipe/toolpipe/vfs"
)

// With no Commands, a script has only Bash's builtins. builtins.All() adds the rest.
func Example() {
	sh := shell.New(shell.Config{FS: vfs.New(1 << 20)})
	ctx := context.Background()

	sh.Run(ctx, shell.Script{Source: `greet() { echo "hello, ${1^}"; }; echo world > name`})
	result := sh.Run(ctx, shell.Script{
		Source: "greet \"$(< name)\"\ncd /etc/missing",
		Stdout: os.Stdout,
	})
	fmt.Printf("status %d from line %d: %s\n", result.Status, result.Line, result.Command)
	// Output:
	// hello, World
	// status 1 from line 2: cd /etc/missing
}
