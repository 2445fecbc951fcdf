package builtins_test

import (
	"context"
	"errors"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/toolpipe/toolpipe/builtins"
	"github.com/toolpipe/toolpipe/shell"
	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/vfs"
)

// runMounted runs a script with a real folder, which holds src/a.txt, at /rw, /overlay and /ro.
func runMounted(t *testing.T, script string) (output, host string) {
	t.Helper()
	host = t.TempDir()
	tree := vfs.New(1 << 20)
	t.Cleanup(func() { _ = tree.Close() })
	err := errors.Join(
		os.Mkdir(host+"/src", 0o755), os.WriteFile(host+"/src/a.txt", []byte("host\n"), 0o644),
		tree.Mount(vfs.Mount{Host: host, Guest: "/rw", Mode: vfs.ReadWrite}),
		tree.Mount(vfs.Mount{Host: host, Guest: "/overlay", Mode: vfs.Overlay}),
		tree.Mount(vfs.Mount{Host: host, Guest: "/ro"}),
	)
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	shell.New(shell.Config{FS: tree, Commands: builtins.All()}).Run(t.Context(), shell.Script{Source: script, Stdout: &out, Stderr: &out})
	return out.String(), host
}

func TestFileCommandsOnMounts(t *testing.T) {
	for _, test := range []struct{ script, output, onHost string }{
		{"mv /overlay/src . && find src /overlay", "src\nsrc/a.txt\n/overlay\n", "host\n"},
		{"echo new > f; mv f /rw/src/a.txt; ls", "", "new\n"},
		{"mv /ro/src/a.txt .; cat a.txt", "mv: cannot remove '/ro/src/a.txt': Read-only file system\nhost\n", "host\n"},
		{"echo new > /overlay/src/a.txt; cp -r /overlay/src /rw", "", "new\n"},
		{"cp /overlay/src/a.txt /rw/src", "cp: '/overlay/src/a.txt' and '/rw/src/a.txt' are the same file\n", "host\n"},
		{"mkdir d; ln -s /etc d/l; mv d /rw; ls d", "mv: cannot create symbolic link '/rw/d/l': Operation not permitted\nl\n", "host\n"},
		{"echo new > f; ln -f f /rw/src/a.txt; ls -A /rw/src", "ln: failed to create hard link '/rw/src/a.txt': Invalid cross-device link\na.txt\n", "host\n"},
		{"echo new > f; for c in 'ln -b' 'cp -lf' 'cp -lb' 'cp -sf'; do $c $PWD/f /rw/src/a.txt 2>&-; echo $?; done; ls /rw/src", "1\n1\n1\n1\na.txt\n", "host\n"},
		{"echo new > /rw/f; ln -f /rw/f /rw/src/a.txt; ln -f /rw/f /rw/src/a.txt; ls -A /rw/src", "a.txt\n", "new\n"},
		{"tar cz -C /ro src | tar xz -C /rw/src; cat /rw/src/src/a.txt; rm -r /overlay/*; ls /overlay", "host\n", "host\n"},
	} {
		output, host := runMounted(t, test.script)
		onHost, _ := os.ReadFile(host + "/src/a.txt")
		if output != test.output || string(onHost) != test.onHost {
			t.Errorf("%s\nprinted %q and left %q, want %q and %q", test.script, output, onHost, test.output, test.onHost)
		}
	}
}

func TestFileCommandsFailAtTheQuota(t *testing.T) {
	for _, script := range []string{
		"cp big copy", "tar cf t.tar big", "dd if=big of=copy status=none", "truncate -s 1T big", "mv big /overlay",
		"cat big big | gzip > z.gz; gunzip z.gz", "tar c big | tar x -C /tmp",
	} {
		output, _ := runMounted(t, "truncate -s 600K big; ! { "+script+"; } && wc -c < big")
		if !strings.HasSuffix(output, "No space left on device\n614400\n") {
			t.Errorf("%s printed %q", script, output)
		}
	}
}

func TestFileCommandsRefuseByName(t *testing.T) {
	for script, name := range map[string]string{
		"find . -fstype ext4": "-fstype", "find . -printf %F": "%F", "tar cJf a.txz .": "-J", "tar cjf a.tbz .": "compression",
		"stat -f %z .": "-f", "tree --gitignore": "--gitignore", "xargs -p": "-p", "dd conv=ebcdic": "ebcdic",
		"ls --time=birth": "birth", "od -t fL": "fL",
		"uniq +1": "-s N", "uniq - +1": "-s N", "sort +0 -1": "-k", "sort +1.2nr": "-k",
		"join -j1 2 a b": "-1 FIELD", "join -j2 2 a b": "-2 FIELD", "od f 10": "-j N", "od -c +0x10": "-j N",
	} {
		got := run(t, script+" 2>/dev/null")
		if got.status == 0 || len(got.notes) != 1 || !strings.Contains(got.notes[0], name) {
			t.Errorf("%s gave %+v", script, got)
		}
	}
}

func TestFilesBelongToAgent(t *testing.T) {
	got := run(t, `touch -d 2020-01-02 f; chown agent: f; chgrp 1000 f; ls -l f; stat -c %U:%g f; find f -user agent -printf '%u\n'; tar c f | tar tv`)
	want := "-rw-r--r-- 1 agent agent 0 Jan  2  2020 f\nagent:1000\nagent\n-rw-r--r-- agent/agent       0 2020-01-02 00:00 f\n"
	if got.stdout != want || got.stderr != "" {
		t.Errorf("got %+v, want %q", got, want)
	}
}

// runOnFiles runs one command in a small tree, with no other command to hand, and fails if it does not end.
func runOnFiles(t *testing.T, name, args, stdin string) {
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	wanted := []string{name, "mkdir", "ln"}
	commands := slices.DeleteFunc(builtins.All(), func(c command.Command) bool { return !slices.Contains(wanted, c.Name) })
	var stderr strings.Builder
	shell.New(shell.Config{FS: vfs.New(1 << 20), Commands: commands}).Run(ctx, shell.Script{
		Source: `mkdir -p d/e; echo text > d/f; ln -s .. d/up; ` + name + ` "$@"`,
		Args:   strings.Split(args, " "), Stdin: strings.NewReader(stdin), Stdout: io.Discard, Stderr: &stderr,
	})
	if ctx.Err() != nil || strings.Contains(stderr.String(), "runtime error") {
		t.Errorf("%s %q: %v %s", name, args, ctx.Err(), stderr.String())
	}
}

func FuzzFileCommands(f *testing.F) {
	names := strings.Fields("find xargs chmod stat tar dd touch truncate file gzip ls tree du cp mv realpath mktemp")
	for _, seed := range [][3]string{
		{"find", `. ( -name *.go -o ! -size +1k ) -perm -u+x , -regex .*[]a]+\(f\)? -printf %-5p%T@\n`},
		{"find", "-L d -mtime -1 -execdir echo {} + -newermt today -delete"},
		{"xargs", `-n2 -d \x2c`, "a,b"}, {"xargs", "-L1", "a 'b c' \\\n d"},
		{"chmod", "-R u=rwX,g=u-w,+t d"}, {"stat", `--printf %-9N%.3Y\101 d/up`},
		{"tar", `cf t --transform s,\(d\),\1&,g d`}, {"tar", "xv", "\x1f\x8b\x08"},
		{"dd", "bs=2x3w skip=1B conv=swab,sync", "abc"}, {"touch", "-t 01020304.05 f"}, {"truncate", "-s %1K f"},
		{"file", "-", "\xff\xfea\x00"}, {"file", "-", "\x7fELF\x02"}, {"gzip", "-dc", "\x1f\x8b\x08\x00"},
		{"ls", "-lRCw9"}, {"tree", "-lJ --du"}, {"du", "-LaBK"}, {"cp", "-rLb d x"}, {"mv", "d d/e"}, {"realpath", "-m d/up/x/.."}, {"mktemp", "aXXXb"},
	} {
		f.Add(uint8(slices.Index(names, seed[0])), seed[1], seed[2])
	}
	wide := regexp.MustCompile(`[0-9]{6}|[0-9][GM]|/dev/`)
	f.Fuzz(func(t *testing.T, which uint8, args, stdin string) {
		if wide.MatchString(args) {
			t.Skip("huge sizes and endless devices are for the worker's limits to end")
		}
		runOnFiles(t, names[int(which)%len(names)], args, stdin)
	})
}
