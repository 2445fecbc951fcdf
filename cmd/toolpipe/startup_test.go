package main

import (
	"regexp"
	"strconv"
	"testing"
)

// Each worker is this program started again, and pays for every package's variables.
func TestOurPackagesDoLittleAtTheStart(t *testing.T) {
	t.Parallel()
	const mostBytes = 32 << 10
	m := newMachine(t, nil)
	cmd := m.command("--version")
	cmd.Env = append(cmd.Env, "GODEBUG=inittrace=1")
	inits := regexp.MustCompile(`(?m)^init `+module+`(\S+) .* (\d+) bytes`).FindAllStringSubmatch(m.finish(cmd).stderr, -1)
	if len(inits) == 0 {
		t.Fatal("the runtime traced no package of ours")
	}
	for _, found := range inits {
		if bytes, _ := strconv.Atoi(found[2]); bytes > mostBytes && found[1] != "cmd/toolpipe" { // which holds the tests' own
			t.Errorf("%s allocates %d bytes at the start; put that off, with lazy.Regexp or sync.OnceValue", found[1], bytes)
		}
	}
}
