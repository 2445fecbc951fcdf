package main

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestAProgramsSpanHasNoNameOfAScriptsMaking(t *testing.T) {
	t.Parallel()
	c, m := newCollector(t), newCoder(t, object{"policy": object{"deny": []string{"program.perl"}}}, "perl")
	got := m.finish(c.watch(m.command("run", "-c", `python3 -c 'import os; print(*[n for n in os.environ if "OTEL" in n]); exit(4) # PLANTED'
		perl -e PLANTED
		printf '#!/usr/bin/env python3\nprint("own")\n' > /tmp/PLANTED; chmod +x /tmp/PLANTED; /tmp/PLANTED`), "TRACEPARENT="+clientsSpan))
	if got.stdout != "\nown\n" {
		t.Fatalf("got %+v", got)
	}
	run := c.wantSpan("run", clientsSpan)
	c.wantSpan("program python3", run, "toolpipe.exit_status=4", "error.type=exit_status")
	c.wantSpan("program perl", run, "toolpipe.decision=deny", "error.type=refused")
	c.wantSpan("program", run, "toolpipe.exit_status=0")
	c.wantSeries("toolpipe.program.duration{error.type=exit_status process.executable.name=python3 toolpipe.decision=allow}", 1)
	c.wantNothingPlanted()
}

func TestWorkersAndServersGetNoTelemetrySettings(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{})
	cmd := newCollector(t).watch(m.command("serve"))
	m.connect(&mcp.CommandTransport{Command: cmd}, clientOptions{}).want("up.get_item", "{}\n")
	statuses, _ := filepath.Glob("/proc/[0-9]*/status")
	children := 0
	for _, path := range statuses {
		status, _ := os.ReadFile(path)
		if !strings.Contains(string(status), "\nPPid:\t"+strconv.Itoa(cmd.Process.Pid)+"\n") {
			continue
		}
		children++
		environment, err := os.ReadFile(filepath.Join(filepath.Dir(path), "environ"))
		if os.IsPermission(err) {
			t.Skip("only root can read the environment of a confined worker")
		}
		if strings.Contains(string(environment), "OTEL_") {
			t.Errorf("a child has %q", environment)
		}
	}
	if children < 2 {
		t.Errorf("found %d children, want the worker and the server", children)
	}
}
