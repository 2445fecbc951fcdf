package worker

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/toolpipe/toolpipe/shell/command"
)

// "reach" stands for a builtin with a fault: it tries what no builtin may do.
func init() {
	testCommands = append(testCommands, command.Command{Name: "reach", Run: func(c *command.Call) error {
		own, parent := c.Args[0], c.Args[1]
		_, read := syscall.Open(own, syscall.O_RDONLY, 0)
		_, socket := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
		_, spawn := syscall.ForkExec(own, nil, nil)
		pid, _ := strconv.Atoi(parent)
		for _, err := range []error{read, syscall.Unlink(own), socket, spawn, syscall.Exec(own, nil, nil), syscall.Kill(pid, 0), syscall.Tgkill(pid, pid, 0)} {
			c.Stdout.Printf("%v\n", err)
		}
		c.Stdout.Printf("%q\n", os.Environ())
		return nil
	}})
}

func TestAWorkerCannotReachTheHost(t *testing.T) {
	f := newFixture(t, Config{})
	protections, err := f.pool.Protections()
	if err != nil || len(protections) != 3 {
		t.Fatalf("%v, %v", protections, err)
	}
	if seccomp := protections[2]; seccomp.Missing != "" {
		t.Skipf("this machine has no seccomp: %s", seccomp.Missing)
	}
	own := filepath.Join(t.TempDir(), "program")
	if err := os.WriteFile(own, []byte("#!/bin/sh\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	f.want(fmt.Sprintf("reach %s %d", own, os.Getpid()), strings.Repeat("operation not permitted\n", 7)+"[]\n")
}

func TestAWorkerHoldsNoInheritedDescriptor(t *testing.T) {
	secret := filepath.Join(t.TempDir(), "secret")
	fd, err := syscall.Open(secret, syscall.O_CREAT|syscall.O_RDWR, 0o600) // with no close-on-exec
	if err != nil {
		t.Fatal(err)
	}
	defer syscall.Close(fd)
	pid := strings.TrimSpace(newFixture(t, Config{}).run("hostpid").stdout)
	links, _ := filepath.Glob("/proc/" + pid + "/fd/*")
	if len(links) < 3 {
		t.Fatalf("the worker %q has the descriptors %v", pid, links)
	}
	for _, link := range links {
		if target, _ := os.Readlink(link); target == secret {
			t.Errorf("%s is open in the worker", target)
		}
	}
}
