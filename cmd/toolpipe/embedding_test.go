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

func TestTheEmbeddingExampleBuildsAsAModuleOfItsOwn(t *testing.T) {
	if testing.Short() || runtime.GOOS == "windows" {
		t.Skip("it compiles a program, and starts its server with a shell script")
	}
	t.Parallel()
	root, _ := filepath.Abs("../..")
	ours, _ := os.ReadFile("../../go.mod")
	sums, _ := os.ReadFile("../../go.sum")
	_, requirements, _ := strings.Cut(string(ours), "\n")
	library := strings.TrimSuffix(module, "/")

	m := newMachine(t, nil)
	m.write("go.mod", "module example.com/shop\n"+requirements+"require "+library+" v0.0.0\nreplace "+library+" => \""+root+"\"\n")
	m.write("go.sum", string(sums))
	m.write("main.go", regexp.MustCompile("(?s)```go\n(.*?)```").FindStringSubmatch(pages(t)["../../docs/embedding.md"])[1])
	m.write("bin/toolpipe", "#!/bin/sh\n"+roleVariable+"=toolpipe exec '"+self()+"' \"$@\"\n")
	build := exec.Command("go", "build", "-o", "shop")
	build.Dir = m.home
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	shop := m.command()
	shop.Path, shop.Env = m.path("shop"), append(shop.Env, "PATH="+m.path("bin"))
	if got := m.finish(shop); got.stdout != "300\n" || got.status != 0 {
		t.Errorf("got %+v", got)
	}
}
