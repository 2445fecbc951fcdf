package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

func TestTheEmbeddingExamplesBuildAsModulesOfTheirOwn(t *testing.T) {
	if testing.Short() || runtime.GOOS == "windows" {
		t.Skip("it compiles programs, and starts their server with a shell script")
	}
	t.Parallel()
	examples := regexp.MustCompile("(?s)```go\n(package main\n.*?)```\n\nIt prints `(.*?)`").FindAllStringSubmatch(pages(t)["../../docs/embedding.md"], -1)
	if len(examples) != 2 {
		t.Fatalf("the page has %d examples", len(examples))
	}
	for _, example := range examples {
		if got := buildAndRun(t, example[1]); got.stdout != example[2]+"\n" || got.status != 0 {
			t.Errorf("got %+v, want %s", got, example[2])
		}
	}
}

func buildAndRun(t *testing.T, source string) exit {
	root, _ := filepath.Abs("../..")
	ours, _ := os.ReadFile("../../go.mod")
	sums, _ := os.ReadFile("../../go.sum")
	_, requirements, _ := strings.Cut(string(ours), "\n")
	library := strings.TrimSuffix(module, "/")

	m := newMachine(t, nil)
	m.write("go.mod", "module example.com/shop\n"+requirements+"require "+library+" v0.0.0\nreplace "+library+" => \""+root+"\"\n")
	m.write("go.sum", string(sums))
	m.write("main.go", source)
	m.write("orders/today.txt", "pens\npaper\n")
	m.write("bin/toolpipe", "#!/bin/sh\n"+roleVariable+"=toolpipe exec '"+self()+"' \"$@\"\n")
	build := exec.Command("go", "build", "-o", "shop")
	build.Dir = m.home
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	shop := m.command()
	shop.Path, shop.Env = m.path("shop"), append(shop.Env, "PATH="+m.path("bin"))
	return m.finish(shop)
}
