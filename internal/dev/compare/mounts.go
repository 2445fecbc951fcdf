package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// walks run in a copy of Go's source tree. They only count, since the real tools print in the disk's order.
var walks = []string{
	"find . -type f | wc -c",
	"find . -name '*_test.go' -size +20 | wc -c",
	"ls -R | wc -c",
	"du | wc -l",
	"grep -rl TODO . | wc -c",
	"grep -rn ErrShortWrite . | wc -c",
	"rg -n ErrShortWrite . | wc -c",
	"rg -n 'ErrShortWrite|ErrNoProgress' . | wc -c",
	"rg -ic 'password|secret|token' . | wc -c",
	"rg -c func . | wc -c",
	"rg -in error . | wc -c",
	"rg -c '[A-Z]{24}' . | wc -c",
	"rg -c '[a-z]+[A-Z][a-z]+[0-9]{2}' . | wc -c",
	"rg --files | wc -c",
}

func compareMounts(scratch string) error {
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return err
	}
	tree := filepath.Join(scratch, "tree")
	if err := os.CopyFS(tree, os.DirFS(filepath.Join(strings.TrimSpace(string(goroot)), "src"))); err != nil {
		return err
	}
	var servers []shell
	for _, mode := range []string{"ro", "overlay", "rw"} {
		server, err := serve(scratch, tree+"-"+mode+".json", "{}", tree+":/tree:"+mode)
		if err != nil {
			return err
		}
		defer server.close()
		servers = append(servers, server)
	}
	fmt.Println("| Script | Bash, ms | `ro` ÷ Bash | `overlay` ÷ Bash | `rw` ÷ Bash |\n|---|--:|--:|--:|--:|")
	for _, script := range walks {
		if !strings.HasPrefix(script, *only) {
			continue
		}
		turns := []turn{{realBash{tree}, script}}
		for _, server := range servers {
			turns = append(turns, turn{server, "cd /tree; " + script})
		}
		times := takeTurns(turns...)
		fmt.Printf("| `%s` | %.1f |", strings.ReplaceAll(script, "|", `\|`), times[0].ms)
		for _, got := range times[1:] {
			fmt.Printf(" %s |", new(ratios).add(got, times[0]))
		}
		fmt.Println()
	}
	return nil
}
