package worker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolpipe/toolpipe/shell"
	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/vfs"
)

// mountTree mounts 600 files in 60 folders, d0/e0 to d9/e5, at /p. Each holds its own path, some many times.
func mountTree(f *fixture, mode vfs.MountMode) (host string) {
	host = f.TempDir()
	var err error
	for i := range 600 {
		name := fmt.Sprintf("d%d/e%d/f%d", i/60, i/10%6, i%10)
		content := strings.Repeat(name+"\n", []int{1, 0, 3000, 1, 1, 1, 9000}[i%7]+i/599*40_000)
		err = errors.Join(err, os.MkdirAll(filepath.Join(host, name, ".."), 0o755), os.WriteFile(filepath.Join(host, name), []byte(content), 0o644))
	}
	if err = errors.Join(err, f.fs.Mount(vfs.Mount{Host: host, Guest: "/p", Mode: mode})); err != nil {
		f.Fatal(err)
	}
	return host
}

// wrappedFS is not a *vfs.FS, so nothing of it is listed ahead.
type wrappedFS struct {
	*vfs.FS
	refused string
}

func (w wrappedFS) ReadDir(name string) ([]fs.FileInfo, error) {
	if name == w.refused {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrPermission}
	}
	return w.FS.ReadDir(name)
}

func (f *fixture) runOn(files command.FS, source string) string {
	var out strings.Builder
	if _, err := f.pool.Run(f.Context(), Job{FS: files, Script: shell.Script{Source: source, Stdout: &out, Stderr: &out}}); err != nil {
		f.Fatal(err)
	}
	return out.String()
}

func TestListingAheadChangesNoAnswer(t *testing.T) {
	f := newFixture(t, Config{})
	mountTree(f, vfs.Overlay)
	f.want(`cd /p; rm -r d2/e1 d3/e3/f3; mv d4 d44; mkdir -p d5/new/deep; echo f3 > d5/new/f3; chmod +x d6/e1/f1; chmod 0 d7/e2
		ln -s ../d8 d1/link; ln -s .. d8/e0/up; ln -s nowhere d9/broken; touch -d 2001-01-01 d6/e[24] d6/e1/f5; echo e3 > d9/.ignore`, "")
	for _, script := range []string{
		"find", "find /p/ d1// d1/link/ d1/link/..", "find -L", "find -depth -type f", "find -name e2 -prune -o -print", "find -maxdepth 2",
		"find -size +2 -o -empty", "find -perm -100 -type f", "find ! -newer d6/e2", "find -xtype d", "find -printf '%p %s %m\\n'",
		"ls -R", "ls -Rr", "ls -RF", "ls -Rt d6", "ls -RS", "ls -Rsi", "ls -RlL", "du -a", "du -L d*",
		"grep -rc f3", "grep -Rl f[39] .", "grep -r --exclude-dir=d5 -m1 f9 > d9/e5/out; cat d9/e5/out; rm d9/e5/out",
		"rg -c f3", "rg --files --sortr path", "rg --files --max-filesize 1K", "rg --files --sort modified d6", "fd", "fd -t x", "fd -t e", "fd -S +1k",
	} {
		script = "cd /p; " + script + "; echo $?"
		got, want := f.runOn(f.fs, script), f.runOn(wrappedFS{FS: f.fs}, script)
		if got != want || strings.Count(got, "\n") < 2 {
			t.Errorf("%s\ngot %.2000s\nwant %.2000s", script, got, want)
		}
	}
}

func TestSiftingChangesNoAnswer(t *testing.T) {
	f := newFixture(t, Config{})
	mountTree(f, vfs.Overlay)
	f.want(`cd /p; mkdir odd; cd odd
		for gap in 0 262137 262138 5000000; do printf "%${gap}sNeedle\n" '' > at$gap; printf "%${gap}sNoodle\n" '' > not$gap; done
		printf '\xff\xfeN\0e\0e\0d\0l\0e\0' > wide; { cat wide; printf '%300000s' ''; } > wide-and-large
		printf 'Needle\0x\n' > binary; printf 'x\0\n' > other-binary; echo NEEDLE > loud; echo Needle | gzip > packed.gz
		echo Needle > closed; chmod 0 closed; echo Needle-and-a-thread-that-is-longer-than-most > long`, "")
	for _, script := range []string{
		"grep -rl Needle", "grep -rc Needle", "grep -rL Needle", "grep -rIL Needle", "grep -ril needle", "grep -rvc Needle", "grep -rlP '(?i)nee(?-i)DLE'",
		"grep -r 'Needle-and-a-thread-that-is-longer-than-m.st'", "grep -rlE 'Needle|f3'", "grep -rlw -e Needle -e f3", "grep -rlE 'Needle|^.....f3|.{9}'", "zgrep -l Needle odd/*", "echo Needle | grep -c Needle odd/loud - odd",
		"rg -c Needle", "rg -il needle", "rg --files-without-match Needle", "rg -c --include-zero Needle", "rg -vc Needle", "rg -zl Needle",
		"grep -rcE '^[N-O][a-f]{3}'", "grep -rac '^[xy]$' odd", "grep -rc '^[xy]$' odd", "grep -rzc '^[xy]$' odd", "rg -c '[N-O][a-f]{3}'", "rg -c --binary '^[xy]$' odd",
		"rg --passthru Needle odd/lo*", "rg --stats -q Needle | grep -v seconds", "rg -Uc 'Needle\\nx' odd/*binary", "rg Needle odd/*binary odd/wide",
	} {
		script = "cd /p; " + script + "; echo $?"
		got, want := f.runOn(f.fs, script), f.runOn(wrappedFS{FS: f.fs}, script)
		if got != want {
			t.Errorf("%s\ngot %.2000s\nwant %.2000s", script, got, want)
		}
	}
	f.want(`cd /p; grep -rl Needle odd/at* | wc -l; rg -l Needle odd/wide*`, "4\nodd/wide\nodd/wide-and-large\n")
}

func TestAWrappersRefusalHoldsInAWalk(t *testing.T) {
	f := newFixture(t, Config{})
	mountTree(f, vfs.ReadOnly)
	if got := f.runOn(wrappedFS{f.fs, "/p/d9"}, "find /p -type f 2>/dev/null | wc -l"); got != "540\n" {
		t.Errorf("got %q", got)
	}
}

func TestManyFilesArriveWholeAndInOrder(t *testing.T) {
	f := newFixture(t, Config{})
	mountTree(f, vfs.ReadOnly)
	want := f.run(`cd /p; for f in */*/*; do cat $f; done | md5sum`).stdout
	f.want(`cd /p; cat */*/* | md5sum; grep -rh '' | md5sum; rg -I '' . | md5sum`, strings.Repeat(want, 3))
	f.want(`cd /p; for i in 1 2 3 4 5 6; do cat */*/* | md5sum & done; wait`, strings.Repeat(want, 6))
	f.want(`cd /p; for i in {1..9}; do grep -rq f0 && grep -r '' | head -1; done | uniq`, "d0/e0/f0:d0/e0/f0\n")
}

func TestReadersOfLargeFilesDoNotMixTheirBytes(t *testing.T) {
	f := newFixture(t, Config{})
	f.want(`for i in {1..12}; do seq -f "$i %g" 150000 > f$i; done
		for i in {1..12}; do head -c $((300000 + i)) f$i > /dev/null; done
		paste f{1..12} | awk '{ for (i = 1; i <= 12; i++) if ($(2*i-1) != i || $(2*i) != NR) bad++ } END { print NR, bad + 0 }'
		for i in {1..12}; do { seq -f "$i %g" 150000 | cmp - f$i; echo $?; } & done | sort -u`, "150000 0\n0\n")
}

func TestAWalkSeesWhatChangesAheadOfIt(t *testing.T) {
	const walk = `cd /p; find . -path ./d7/e0/f0 -exec %s \; -o -path './d7/e1/*' -print`
	replace := func(host string) error {
		return errors.Join(os.RemoveAll(host+"/d7/e1"), os.MkdirAll(host+"/d7/e1/new", 0o755))
	}
	t.Run("by the script", func(t *testing.T) {
		for _, mode := range []vfs.MountMode{vfs.Overlay, vfs.ReadWrite} {
			f := newFixture(t, Config{})
			mountTree(f, mode)
			f.want(fmt.Sprintf(walk, `sh -c 'rm d7/e1/*; : > d7/e1/new'`), "./d7/e1/new\n")
		}
	})
	t.Run("by a tool", func(t *testing.T) {
		f := newFixture(t, Config{})
		host := mountTree(f, vfs.ReadOnly)
		f.tools = toolFunc(func(context.Context, command.Request) command.Reply {
			if err := replace(host); err != nil {
				t.Error(err)
			}
			return command.Reply{}
		})
		f.want(fmt.Sprintf(walk, "t.change"), "./d7/e1/new\n")
	})
	t.Run("by the host, while the walk waits", func(t *testing.T) {
		f := newFixture(t, Config{})
		host := mountTree(f, vfs.ReadOnly)
		var out strings.Builder
		stdout := writerFunc(func(p []byte) (int, error) {
			if string(p) == "now\n" {
				return len(p), replace(host)
			}
			return out.Write(p)
		})
		got := f.runJob(t.Context(), Job{Script: shell.Script{Source: fmt.Sprintf(walk, `sh -c 'echo now; sleep 0.05'`), Stdout: stdout}})
		if out.String() != "./d7/e1/new\n" {
			t.Errorf("got %q, %+v", out.String(), got)
		}
	})
}

func TestACommandThatAWriteEndsClosesItsFiles(t *testing.T) {
	f := newFixture(t, Config{})
	f.want(`seq 30000 > big; echo x > small`, "")
	for _, line := range []string{"cat big", "tail -f -n +1 big", "sed 'r big' small", "sed -e 'w out' -e 'r big' small",
		"tar cvf out big", "split --verbose big", `awk '{ print > "out"; print }' big`} {
		f.want(fmt.Sprintf(`for i in {0..%d}; do %s > /dev/full; done 2>&1 | cut -d: -f2 | uniq`, maxOpenFiles, line), " write error\n")
	}
}
