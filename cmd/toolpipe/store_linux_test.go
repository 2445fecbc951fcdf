package main

import (
	"testing"

	"golang.org/x/sys/unix"
)

// A limit on the size of the server's files stands in for a full disk.
func TestChangesAreStoredOnceTheDiskHasRoom(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	s := m.serveMortal()
	limit := func(bytes uint64) {
		if err := unix.Prlimit(s.cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil); err != nil {
			t.Fatal(err)
		}
	}
	stored := func() string { return m.toolpipe("run", "--workspace", "default", "-c", "cat a; wc -l < big").stdout }
	s.want("echo 1 > a; : > big", "(no output)")
	limit(300 << 10)
	wantIn(t, s.execute("echo 2 > a; seq 200000 > big").text, "NOT STORED")
	if got := stored(); got != "1\n0\n" {
		t.Errorf("with no room, the store holds %q", got)
	}
	limit(unix.RLIM_INFINITY)
	s.want("true", "(no output)")
	if got := stored(); got != "2\n200000\n" {
		t.Errorf("with room again, the store holds %q", got)
	}
}

func TestWhatProgramsDoIsStoredAndTheySeeWhatOthersStore(t *testing.T) {
	t.Parallel()
	m := newCoder(t, nil, "git")
	m.inProject("git init -q; git add .; git commit -qm first")
	first, second := m.serveMortal(), m.serveMortal()
	const look = `cd /project; git log --format=%s; git status --short; git fsck; python3 -c 'print(open("a.txt").read(), end="")'`
	second.want(look, "first\none\n")
	first.want(`cd /project; python3 -c 'open("a.txt", "a").write("two\n")'; git -c user.name=a -c user.email=a@example.com commit -qam second`, "(no output)")
	first.kill()
	wantIn(t, second.execute(look).text, "second\nfirst\none\ntwo\n")
	wantIn(t, m.serveMortal().execute(look).text, "second\nfirst\none\ntwo\n")
}
