package builtins_test

import (
	"context"
	"strings"
	"testing"

	"github.com/toolpipe/toolpipe/builtins"
	"github.com/toolpipe/toolpipe/shell"
	"github.com/toolpipe/toolpipe/vfs"
)

func TestDfShowsTheQuota(t *testing.T) {
	for script, want := range map[string]string{
		"df -h": `Filesystem      Size  Used Avail Use% Mounted on
workspace        10M     0   10M   0% /
rw               10M     0   10M   0% /p
`,
		"head -c 1048576 /dev/zero > f; df .": `Filesystem     1K-blocks  Used Available Use% Mounted on
workspace          10240  1025      9216  11% /
`,
		"head -c 4096 /dev/zero > /p/f; ln -s /p/f l; df -PT -B1 l": `Filesystem     Type 1-blocks  Used Available Capacity Mounted on
rw             rw   10485760  8192  10477568       1% /p
`,
		"df -m --output=size,avail /tmp": "1M-blocks Avail\n       10    10\n",
		"df missing; echo $?":            "df: missing: No such file or directory\n1\n",
	} {
		files := vfs.New(10 << 20)
		if err := files.Mount(vfs.Mount{Host: t.TempDir(), Guest: "/p", Mode: vfs.ReadWrite}); err != nil {
			t.Fatal(err)
		}
		var out strings.Builder
		shell.New(shell.Config{FS: files, Commands: builtins.All()}).Run(context.Background(), shell.Script{Source: script, Stdout: &out, Stderr: &out})
		_ = files.Close()
		if out.String() != want {
			t.Errorf("%s gave\n%swant\n%s", script, out.String(), want)
		}
	}
}
