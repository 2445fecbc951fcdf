package main

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

var sandboxFault = sync.OnceValue(func() error {
	if device, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0); err != nil || device.Close() != nil {
		return err
	}
	if out, err := exec.Command("bwrap", "--unshare-all", "--unshare-user", "--disable-userns", "--ro-bind", "/", "/", "--proc", "/proc", "true").CombinedOutput(); err != nil {
		return fmt.Errorf("bwrap: %w: %s", err, out)
	}
	return nil
})

// needPrograms skips a test where there can be no sandbox, or the system's folders lack a program. In CI it fails.
func needPrograms(t testing.TB, names ...string) {
	t.Helper()
	err := sandboxFault()
	for _, name := range names {
		if systemProgram(name) == "" {
			err = fmt.Errorf("%s is not installed under /usr or /opt", name)
		}
	}
	if err != nil && os.Getenv("CI") != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
}

func systemProgram(name string) string {
	for _, dir := range append(filepath.SplitList(os.Getenv("PATH")), "/usr/bin") {
		if file, err := exec.LookPath(filepath.Join(dir, name)); err == nil && (strings.HasPrefix(file, "/usr/") || strings.HasPrefix(file, "/opt/")) {
			return file
		}
	}
	return ""
}

// newCoder returns a machine whose folder "project" is an overlay at /project, with all programs allowed.
func newCoder(t testing.TB, config object, needs ...string) *machine {
	t.Helper()
	needPrograms(t, append(needs, "python3")...)
	full := object{"programs": object{"allow": []string{"*"}}, "mounts": []string{"~/project:/project:overlay"}, "limits": object{"timeoutSeconds": 110}}
	maps.Copy(full, config)
	m := newMachine(t, full)
	m.write("project/a.txt", "one\n")
	t.Cleanup(func() { _ = exec.Command("chmod", "-R", "u+w", m.home).Run() })
	return m
}

// inProject runs a script on the host.
func (m *machine) inProject(script string) {
	m.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = m.path("project")
	cmd.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + m.home, "GIT_AUTHOR_NAME=first", "GIT_COMMITTER_NAME=first", "EMAIL=first@example.com"}
	if out, err := cmd.CombinedOutput(); err != nil {
		m.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// fingerprint changes if any name, mode, time or byte in a folder does.
func fingerprint(dir string) string {
	sum := sha256.New()
	_ = filepath.Walk(dir, func(path string, info fs.FileInfo, _ error) error {
		content, _ := os.ReadFile(path)
		fmt.Fprintln(sum, path, info.Mode(), info.ModTime(), string(content))
		return nil
	})
	return fmt.Sprintf("%x", sum.Sum(nil))
}

type scriptCase struct{ name, script, want string }

// wantEach runs each script in a workspace of its own, in /project, with stderr on stdout.
func (c client) wantEach(t *testing.T, cases []scriptCase) {
	for _, tc := range cases {
		t.Run(tc.name, func(t *testing.T) {
			script := "cd /project; exec 2>&1; py() { python3 -Sc \"$@\"; }\n" + tc.script
			got := client{t, c.ClientSession}.call("execute", object{"script": script, "workspace": tc.name})
			if strings.TrimSpace(got.text) != tc.want {
				t.Errorf("%s\ngot:\n%s\nwant:\n%s", tc.script, got.text, tc.want)
			}
		})
	}
}

func TestAProgramIsACommandLikeAnyOther(t *testing.T) {
	const catcher = `python3 -Sc 'import signal,sys,time
signal.signal(signal.SIGTERM, lambda *_: (print("caught"), sys.exit(3))); open("/tmp/up", "w"); time.sleep(100)'`
	const sleeper = `python3 -Sc 'import time; open("/tmp/up", "w"); time.sleep(100)'`
	const untilUp = "until [ -e /tmp/up ]; do sleep 0.01; done"
	newCoder(t, nil).serve(clientOptions{}).wantEach(t, []scriptCase{
		{"status", `py 'raise SystemExit(7)'; echo $?`, "7"},
		{"death by a signal", `py 'import os; os.kill(os.getpid(), 11)'; echo $?`, "139"},
		{"variables, folder and umask", `export A=1; B=2; umask 27; cd /tmp; C=3 py 'import os; print(*map(os.getenv, "ABC"), os.getcwd(), oct(os.umask(0)))'`, "1 None 3 /tmp 0o27"},
		{"arguments that are no text", `py 'import os,sys; print(os.fsencode(sys.argv[1]), len(sys.argv))' $'\xff' ''`, `b'\xff' 3`},
		{"a pipe both ways", `seq 500000 | py 'import sys,shutil; shutil.copyfileobj(sys.stdin.buffer, sys.stdout.buffer)' | cmp - <(seq 500000) && echo same`, "same"},
		{"order of 2>&1", `py 'import os
for i in range(2000): os.write(1 + i % 2, b"%d\n" % i)' 2>&1 | cmp - <(seq 0 1999) && echo same`, "same"},
		{"order with the shell", `for i in 1 2 3; do py "print($i)"; echo -; done > f; cat f | tr -d '\n'`, "1-2-3-"},
		{"SIGPIPE", `cp "$(py 'import shutil; print(shutil.which("yes"))')" y; ./y | head -1; echo ${PIPESTATUS[0]}`, "y\n141"},
		{"its end stops the writer", `yes | py 'print(input())'; echo ${PIPESTATUS[0]}`, "y\n141"},
		{"back-pressure", `py 'import os
for i in range(1000): os.write(1, bytes(65536)); open("/tmp/n", "w").write(str(i))' 2>/dev/null | { head -c1 >/dev/null; sleep 0.5; echo $(( $(cat /tmp/n) + 0 < 20 )); }`, "1"},
		{"a pipe is left unread", `printf 'a\nb\nc\n' | while read l; do py "print('$l')"; done`, "a\nb\nc"},
		{"a file is left unread", `seq 3 > f; while read l; do py "print($l)"; done < f`, "1\n2\n3"},
		{"the rest is left unread", `seq 3000 | { py 'import os; os.read(0, 2)'; wc -l; }`, "2999"},
		{"unread by a job too", `seq 3 > f; exec 3< f; while read -u3 l; do py "print($l)" & wait; done`, "1\n2\n3"},
		{"a conversation", `coproc python3 -Suc 'print(input() * 2); print(input() * 3)'
for w in a b; do echo $w >&${COPROC[1]}; read -u ${COPROC[0]} r; echo $r; done; wait`, "aa\nbbb"},
		{"process substitution", `py 'import sys; print(open(sys.argv[1]).read(), end="")' <(echo inner)`, "inner"},
		{"descriptor 3", `py 'import os; os.write(3, b"three\n")' 3> f; cat f`, "three"},
		{"a full device", `py 'print(1)' > /dev/full; echo $?`, "bash: line 1: python3: write error: No space left on device\n1"},
		{"xargs", `seq 3 | xargs -P3 -n1 python3 -Sc 'import sys; print(sys.argv[1])' | sort`, "1\n2\n3"},
		{"timeout", `timeout 0.2 python3 -Sc 'import time; time.sleep(100)'; echo $?`, "124"},
		{"timeout -k", `timeout -k 0.2 0.5 python3 -Sc 'import signal,time; signal.signal(15, signal.SIG_IGN); time.sleep(100)'; pgrep -c python3 || :`, "0"},
		{"kill is caught", catcher + " & " + untilUp + "; kill $!; wait $!; echo $?", "caught\n3"},
		{"kill -9", catcher + " & " + untilUp + "; kill -9 $!; wait $!; echo $?", "137"},
		{"pkill", sleeper + " & " + untilUp + "; pkill -f 'time.sleep'; wait $!; echo $?; pkill python3; echo $?", "143\n1"},
		{"ps", sleeper + " & " + untilUp + "; ps -o comm= -p $!; ps aux | grep -c '[t]ime.sleep'; [ $(pgrep python3) = $! ] && echo same; kill $!; wait", "python3\n1\nsame"},
		{"a child that outlives it", `x=$(py 'import subprocess; subprocess.Popen("sleep 0.2; echo late", shell=True)'); echo $x`, "late"},
		{"a daemon killed by its pid", `py 'import subprocess; print(subprocess.Popen(["sleep", "100"], stdout=-3).pid)' > pid; kill $(cat pid) && while pgrep sleep >/dev/null; do :; done; echo gone`, "gone"},
		{"a script by its path", `printf '#!/usr/bin/env python3\nimport sys; print(sys.argv)\n' > s.py; chmod +x s.py; ./s.py x`, "['./s.py', 'x']"},
		{"a shell script keeps its tools", `printf '#!/bin/bash\nup.get_item --text hi\n' > s; chmod +x s; ./s`, `{"text":"hi"}`},
		{"a builtin wins", `sed --version | grep -c GNU; type -t python3`, "0\nfile"},
		{"one loopback", `python3 -Sm http.server -b 127.0.0.1 8000 &>/dev/null &
until py 'import urllib.request as u; print(u.urlopen("http://localhost:8000/a.txt").read())' 2>/dev/null; do sleep 0.05; done; kill $!; wait`, `b'one\n'`},
		{"the shell reads the system's folders", `grep -c '^def makedirs' "$(py 'import os; print(os.__file__)')"`, "1"},
	})
}

func TestANamedPipeJoinsProgramsAndBuiltins(t *testing.T) {
	const fifo = "cd /tmp; mkfifo p q\n"
	newCoder(t, nil, "git").serve(clientOptions{}).wantEach(t, []scriptCase{
		{"from a program", fifo + `py 'open("p", "w").writelines(f"{i}\n" for i in range(200000))' & cmp p <(seq 0 199999) && echo same; wait`, "same"},
		{"to a program", fifo + `seq 200000 > p & py 'print(sum(map(int, open("p"))))'; wait`, "20000100000"},
		{"the builtin reads first", fifo + `cat p & sleep 0.1; py 'open("p", "w").write("late")'; wait`, "late"},
		{"the program reads first", fifo + `py 'print(open("p").read())' & sleep 0.3; echo late > p; wait`, "late"},
		{"nothing is written", fifo + `py 'open("p", "w")' & wc -c < p; wait; : > p & py 'print(len(open("p").read()))'; wait`, "0\n0"},
		{"a conversation", fifo + `py 'o = open("q", "w", 1)
for line in open("p"): o.write(line.upper())' & exec 4< q 3> p; for w in a b; do echo $w >&3; read -u4 r; echo $r; done; exec 3>&-; wait`, "A\nB"},
		{"opened again and again", fifo + `for i in 1 2 3; do py "open('p', 'w').write('$i')" & cat p; wait; echo $i > p & py 'print(open("p").read(), end="")'; wait; done`, "11\n22\n33"},
		{"the reader leaves", fifo + `yes > p & py 'print(open("p").read(1))'; wait $!; echo $?`, "y\n141"},
		{"the builtin leaves", fifo + `py 'import signal; signal.signal(13, signal.SIG_DFL); f = open("p", "w")
while 1: f.write("y\n")' & head -1 p; wait $!; echo $?`, "y\n141"},
		{"a wait is given up", fifo + `py pass; timeout 0.1 cat p; echo $?; { sleep 0.1; echo ours > p; } & cat p; wait`, "124\nours"},
		{"a redirection", fifo + `py 'print("x")' > p & git hash-object --stdin < p; py 'print("y")' > q & py 'print(open("q").read())'; wait`, "587be6b4c3f93f93c489c0111bba5596147a26cb\ny"},
	})
}

func TestTheNextRunSeesWhatThePersonHasInstalled(t *testing.T) {
	m := newCoder(t, object{"programs": object{"allow": []string{"*"}, "paths": []string{"~/lib"}}})
	m.write("lib/old.py", "print(1)")
	c := m.serve(clientOptions{})
	run := object{"script": "cd " + m.path("lib") + "; python3 -S old.py; python3 -S new.py 2>/dev/null || echo missing"}
	before := c.call("execute", run).text
	m.write("lib/new.py", "print(3)")
	m.write("lib/draft", "print(2)")
	if err := os.Rename(m.path("lib/draft"), m.path("lib/old.py")); err != nil {
		t.Fatal(err)
	}
	if got := strings.Fields(before + " " + c.call("execute", run).text); strings.Join(got, " ") != "1 missing 2 3" {
		t.Errorf("got %q", got)
	}
}

func TestProgramsAndTheShellShareTheirFiles(t *testing.T) {
	const talk = `coproc python3 -Suc 'import os,sys
for line in sys.stdin:
    try: print(repr(eval(line)))
    except OSError as e: print(e.strerror)'
ask() { echo "$1" >&${COPROC[1]}; read -ru ${COPROC[0]} r; echo "$r"; }; trap 'kill $COPROC_PID; wait' EXIT
`
	newCoder(t, nil).serve(clientOptions{}).wantEach(t, []scriptCase{
		{"a rewrite", talk + `ask 'open("a.txt").read()'; echo two > a.txt; ask 'open("a.txt").read()'; echo six > a.txt; ask 'open("a.txt").read()'`, `'one\n'` + "\n" + `'two\n'` + "\n" + `'six\n'`},
		{"a new name", talk + `ask 'os.stat("b").st_size'; echo > b; ask 'os.stat("b").st_size'; rm b; ask 'os.stat("b")'`, "No such file or directory\n1\nNo such file or directory"},
		{"a listing", talk + `ask 'os.listdir()'; mv a.txt b; ask 'os.listdir()'; ask 'open("b").read()'`, "['a.txt']\n['b']\n'one\\n'"},
		{"a mode", talk + `chmod 600 a.txt; ask 'oct(os.stat("a.txt").st_mode)'; chmod 644 a.txt; ask 'oct(os.stat("a.txt").st_mode)'`, "'0o100600'\n'0o100644'"},
		{"an open file grows", talk + `ask '(f := open("a.txt")).read()'; echo two >> a.txt; ask 'f.read()'`, `'one\n'` + "\n" + `'two\n'`},
		{"the shell sees a write", talk + `exec 5< a.txt; cat a.txt; ask 'open("a.txt", "w").write("new\n")'; cat a.txt`, "one\n4\nnew"},
		{"appends interleave", talk + `ask '(f := open("log", "ab", 0)).write(b"1")'; printf 2 >> log; ask 'f.write(b"3")'; ask 'open("log").read()'`, "1\n1\n'123'"},
		{"a rename over an open file", `py 'import os
f = open("a.txt"); open("b", "w").write("new"); os.rename("b", "a.txt"); print(f.read().strip(), open("a.txt").read(), os.fstat(f.fileno()).st_size)'`, "one new 4"},
		{"a removed file stays open", `py 'import os
f = open("t", "w+"); os.remove("t"); f.write("abc"); f.flush(); f.truncate(2); print(open("/proc/self/fd/%d" % f.fileno()).read())'`, "ab"},
		{"a reader follows a writer", `py 'r = open("a.txt", "rb", 0); open("a.txt", "ab", 0).write(b"two"); print(r.read())'`, `b'one\ntwo'`},
		{"mmap", `py 'import mmap; f = open("a.txt", "r+b"); m = mmap.mmap(f.fileno(), 0); m[:3] = b"ONE"'; cat a.txt`, "ONE"},
		{"locks", `py 'import fcntl,os
fcntl.flock(f := open("a.txt"), fcntl.LOCK_EX); os.system("flock -n a.txt true; echo $?"); open("a.txt", "a").close(); os.system("flock -n a.txt true; echo $?")'`, "1\n1"},
		{"sqlite", `for i in 1 2; do py 'import sqlite3
c = sqlite3.connect("d.db"); c.execute("pragma journal_mode=wal"); c.execute("create table if not exists t(x)"); c.execute("insert into t values(1)"); c.commit(); print(*c.execute("select count(*) from t"))'; done`, "(1,)\n(2,)"},
		{"hard links", `py 'import os
open("x", "w").write("1"); open("x").read(); os.link("x", "y"); open("y", "w").write("2"); print(open("x").read(), os.stat("x").st_nlink, os.path.samefile("x", "y"))'`, "2 2 True"},
		{"a link's own time", `py 'import os
os.symlink("a.txt", "l"); os.utime("a.txt", (5, 5)); os.utime("l", (7, 7), follow_symlinks=False); print(os.stat("l").st_mtime, os.lstat("l").st_mtime)'; readlink l`, "5.0 7.0\na.txt"},
		{"a socket", `py 'import socket as s
a = s.socket(s.AF_UNIX); a.bind("/tmp/s"); a.listen(); b = s.socket(s.AF_UNIX); b.connect("/tmp/s"); b.send(b"hi"); print(a.accept()[0].recv(2))'`, "b'hi'"},
		{"a link by the shell", talk + `echo > x; ask 'os.stat("x").st_size'; ln x y; echo more >> y; ask 'os.stat("x").st_size'`, "1\n6"},
		{"removing while listing", `mkdir d; cd d; seq 2000 | xargs touch; py 'import os; print(len([os.remove(e) for e in os.scandir()]))'; ls`, "2000"},
		{"a large folder", `mkdir d; cd d; seq 3000 | xargs touch; py 'import os,shutil; print(len(os.listdir())); shutil.rmtree("/project/d")'; ls /project`, "3000\na.txt"},
	})
}

func TestProgramsSeeWhatTheHostChangedBetweenRuns(t *testing.T) {
	m := newCoder(t, nil)
	c := m.serve(clientOptions{})
	const script = `cd /project; python3 -Sc 'import glob,os
print(*("%s=%d" % (f, os.path.getsize(f)) for f in sorted(glob.glob("**/*.txt", recursive=True))), os.path.exists("d/b.txt"), end="")'`
	c.want(script, "a.txt=4 False")
	for _, step := range [][2]string{
		{"echo more >> a.txt", "a.txt=9 False"},
		{"echo new > t; mv t a.txt; mkdir d", "a.txt=4 False"},
		{"touch d/b.txt", "a.txt=4 d/b.txt=0 True"},
		{"rm -r d; mkdir d", "a.txt=4 False"},
		{"echo > d/b.txt", "a.txt=4 d/b.txt=1 True"},
		{"mv d e; rm a.txt", "e/b.txt=1 False"},
		{"ln e/b.txt c.txt", "c.txt=1 e/b.txt=1 False"},
		{"echo >> c.txt", "c.txt=2 e/b.txt=2 False"},
		{"mkdir many; cd many; seq 500 | xargs touch; mv * ..; cd ..; touch z.txt; seq 500 | xargs rm", "c.txt=2 e/b.txt=2 z.txt=0 False"},
	} {
		m.inProject(step[0])
		c.want(script, step[1])
	}
	c.want("cd /project; rm z.txt; echo 12 > e/f.txt", "(no output)")
	c.want(script, "c.txt=2 e/b.txt=2 e/f.txt=3 False")
}

func TestProgramsWriteThroughAReadWriteMount(t *testing.T) {
	m := newCoder(t, object{"mounts": []string{"~/project:/project:rw"}}, "git")
	m.inProject("git init -q; git add .; git commit -qm start")
	m.serve(clientOptions{}).want(`cd /project; python3 -Sc 'import os,time
os.makedirs("d/e"); os.chdir("d/e"); open("f", "w").write("x"); os.rename("/project/d", "/project/g"); time.sleep(0.1); print(os.getcwd(), os.listdir())'
git add -A; git commit -qm second; git status -s`, "/project/g/e ['f']\n")
	m.inProject(`git fsck; test "$(git show HEAD:g/e/f)" = x`)
}

func TestGitLeavesATrackedFileThatIsHiddenAlone(t *testing.T) {
	for _, tc := range []struct{ name, mode, afterCommit string }{
		{"just committed", "overlay", ":"},
		{"in a compressed index", "rw", "git update-index --index-version 4"},
		{"changed on the host", "rw", "touch -d yesterday .env; git status; echo s3cret >> .env"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			m := newCoder(t, object{"mounts": []string{"~/project:/project:" + tc.mode}}, "git")
			m.inProject("mkdir -p sub/.aws; echo A=1 | tee .env sub/.npmrc sub/.aws/config; git init -q; git add .; git commit -qm start; echo s3cret > .env.local; " + tc.afterCommit)
			before := m.read("project/.env")
			got := m.serve(clientOptions{}).execute(`cd /project; exec 2>&1; git status -s; git diff; echo two >> a.txt; git stash -q; git stash pop -q
git add -A; git commit -qam second; git show --format= --name-status; git status -s; python3 -Sc 'import os; print(os.path.exists(".env"))'
git hash-object .env.local`).text
			if !strings.HasPrefix(got, "M\ta.txt\nFalse\nfatal: could not open '.env.local'") || m.read("project/.env") != before {
				t.Errorf("got:\n%s", got)
			}
		})
	}
}

func TestToolchainsWorkOnAnOverlay(t *testing.T) {
	m := newCoder(t, nil, "git", "make", "cc", "npm")
	m.write("project/main.c", "#include <stdio.h>\nint main(void) { puts(\"built\"); }\n")
	m.write("project/Makefile", "main: main.c\n\t@$(CC) -o $@ $<\n")
	m.write("project/package.json", `{"name":"p","version":"1.0.0","scripts":{"test":"node -p \"require('dep')\""}}`)
	m.write("project/dep/package.json", `{"name":"dep","version":"1.0.0"}`)
	m.write("project/dep/index.js", `module.exports = "from dep"`)
	m.write("project/wheel/mod.py", "def main(): print('installed')\n")
	m.write("project/wheel/mod-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: mod\nVersion: 1\n")
	m.write("project/wheel/mod-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
	m.write("project/wheel/mod-1.dist-info/entry_points.txt", "[console_scripts]\nmod = mod:main\n")
	m.write("project/wheel/mod-1.dist-info/RECORD", "")
	m.inProject("git init -q; git add .; git commit -qm start")
	before := fingerprint(m.path("project"))
	m.serve(clientOptions{}).wantEach(t, []scriptCase{
		{"git", `git status -s; echo two >> a.txt; git status -s; git stash -q; cat a.txt; git stash pop -q; git commit -qam second
git log --format='%an %s'; git blame --line-porcelain a.txt | grep '^author '; git gc -q; git fsck --no-dangling; git status -s`, "M a.txt\none\nagent second\nfirst start\nauthor first\nauthor agent"},
		{"make", `make -s && ./main && make -q; echo $?; touch main.c; make -q; echo $?`, "built\n0\n1"},
		{"npm", `npm pack -s ./dep && npm install -s --offline --no-audit ./dep-1.0.0.tgz && npm test -s`, "dep-1.0.0.tgz\nfrom dep"},
		{"venv and pip", `(cd wheel; python3 -m zipfile -c ../mod-1-py3-none-any.whl *); python3 -m venv .venv && . .venv/bin/activate && pip install -q --no-index --disable-pip-version-check *.whl && mod && which python`, "installed\n/project/.venv/bin/python"},
	})
	if fingerprint(m.path("project")) != before {
		t.Error("the host's folder has changed")
	}
}

func TestACodingAgentFinishesItsTask(t *testing.T) {
	for _, project := range []struct {
		runner, source, test string
		files                map[string]string
	}{
		{"pytest", "calc.py", "pytest -q", map[string]string{
			"calc.py":      "def add(a, b):\n    return a + b\n",
			"test_calc.py": "from calc import add\n\ndef test_add():\n    assert add(2, 3) == 5\n",
		}},
		{"go", "calc.go", "go test ./...", map[string]string{
			"go.mod":       "module calc\n\ngo 1.21\n",
			"calc.go":      "package calc\n\nfunc Add(a, b int) int {\n\treturn a + b\n}\n",
			"calc_test.go": "package calc\n\nimport \"testing\"\n\nfunc TestAdd(t *testing.T) {\n\tif Add(2, 3) != 5 {\n\t\tt.Fatal(\"wrong\")\n\t}\n}\n",
		}},
	} {
		t.Run(project.runner, func(t *testing.T) {
			m := newCoder(t, object{"programs": object{"allow": []string{"git", project.runner}}, "limits": object{"timeoutSeconds": 600}}, "git", project.runner)
			for name, text := range project.files {
				m.write("project/"+name, text)
			}
			m.inProject("git init -q; git add .; git commit -qm 'Add numbers'; sed -i 's/a + b/a - b + 0/' " + project.source + "; git commit -qam 'Tidy up'")
			before, c := fingerprint(m.path("project")), m.serveLong()

			c.want("cd /project; git log --format=%s -- "+project.source, "Tidy up\nAdd numbers\n")
			if failing := c.execute("cd /project; " + project.test); !failing.IsError || !strings.Contains(failing.text, "FAIL") {
				t.Fatalf("the test did not fail:\n%s", failing.text)
			}
			fixed := c.execute("cd /project; sed -i 's/a - b + 0/a + b/' " + project.source + " && " + project.test + " && git diff")
			if fixed.IsError {
				t.Fatalf("the test did not pass:\n%s", fixed.text)
			}
			wantIn(t, fixed.text, "diff --git a/"+project.source, "return a - b + 0\n+", "return a + b\n")
			if fingerprint(m.path("project")) != before {
				t.Error("the host's folder has changed")
			}
		})
	}
}

// serveLong is serve with no deadline but the test's, for a build with an empty cache.
func (m *machine) serveLong(flags ...string) client {
	short := m.command(append([]string{"serve"}, flags...)...)
	cmd := exec.CommandContext(m.Context(), short.Path, short.Args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = short.Dir, short.Env, raceReports{m.TB}
	return m.connect(&mcp.CommandTransport{Command: cmd}, clientOptions{})
}

func TestTheListPicksNames(t *testing.T) {
	m := newCoder(t, object{"programs": object{"allow": []string{"python3", "sed", "nosuch"}, "env": object{"GREETING": "hello"}}}, "git")
	c := m.serve(clientOptions{})
	c.want(`python3 -Sc 'import os; print(os.environ["GREETING"])'; sed --version | grep -c '(GNU sed)'`, "hello\n1\n")
	wantIn(t, c.execute("git status").text, "git: command not found", "--program git", "127")
	wantIn(t, c.execute("/usr/bin/git status").text, "not in programs.allow", "126")
	wantIn(t, c.execute("nosuch").text, "command not found", "programs.paths")
	tools, _ := c.ListTools(t.Context(), nil)
	for _, tool := range tools.Tools {
		if tool.Name == "execute" {
			wantIn(t, tool.Description, "python3, sed, nosuch")
		}
	}
	wantIn(t, m.toolpipe("run", "--program", "git", "-c", "git --version").stdout, "git version")
}

func TestWithNoProgramsNothingOfTheHostRunsOrShows(t *testing.T) {
	got := newMachine(t, nil).toolpipe("run", "-c", "python3 -V; ls /usr/lib /etc")
	wantIn(t, got.stderr, "python3: command not found", "--program python3", "'/usr/lib': No such file", "'/etc': No such file")
}

func TestPolicyAndAuditCoverPrograms(t *testing.T) {
	m := newCoder(t, object{"policy": object{"default": "deny", "ask": []string{"program.perl"},
		"deny": []object{{"tool": "program.git", "when": `.args[0] == "push"`}}}}, "git", "perl")
	got := m.toolpipe("run", "-c", "git --version; git push; echo $?; perl -e1; echo $?; python3 -Sc 'raise SystemExit(3)'")
	wantIn(t, got.stdout, "git version", "\n126\n126\n")
	wantIn(t, got.stderr, "program.git: denied by policy.deny[0]", "program.perl: needs approval")
	wantIn(t, m.read("state/toolpipe/audit.jsonl"), `"tool":"program.git","arguments":{"args":["--version"],"dir":"/home/agent"},"decision":"allow"`,
		`"decision":"deny"`, `"tool":"program.python3","status":3`)
	if check := m.toolpipe("check"); strings.Contains(check.stdout, "matches no tool") {
		t.Errorf("check does not know the rules on programs:\n%s", check.stdout)
	}
}

func TestAProgramTakesNothingThatIsTypedAtTheTerminal(t *testing.T) {
	m := newCoder(t, nil)
	got := m.atTerminal("y\n", "run", "-c", `python3 -Sc 'import sys; print("read", repr(sys.stdin.read()))'; up.merge_item`)
	wantIn(t, got.stdout, "read ''")
	m.wantReceived("merge_item {}")
}

func TestADryRunKeepsNothingThatAProgramWrote(t *testing.T) {
	m := newCoder(t, object{"mounts": []string{"~/project:/project:rw"}})
	c := m.serve(clientOptions{})
	const files = "/project/new /tmp/new $XDG_CACHE_HOME/new"
	dry := c.call("execute", object{"dry_run": true, "script": `python3 -Sc 'import sys; [open(f, "w").write("x") for f in sys.argv[1:]]' ` + files + "; cat /project/new"})
	wantIn(t, dry.text, "x\n")
	c.want(`python3 -Sc 'import os,sys; print(*map(os.path.exists, sys.argv[1:]))' `+files, "False False False\n")
}

func TestCheckSaysWhatProgramsNeed(t *testing.T) {
	m := newCoder(t, object{"programs": object{"allow": []string{"python3", "mine"}}})
	m.write("tool/bin/mine", "#!/bin/sh\n")
	withPath := func(path string, args ...string) exit {
		cmd := m.command(args...)
		cmd.Env = append(cmd.Env, "PATH="+path)
		return m.finish(cmd)
	}
	wantIn(t, withPath(m.path("tool/bin")+":/usr/bin", "check").stdout, "python3  /usr/bin/python3", `add "~/tool" to programs.paths`, "on   a sandbox")
	wantIn(t, withPath("/nowhere", "check").stdout, "install the package bubblewrap")
	refused := withPath("/nowhere", "run", "-c", "python3 -c 'print(1)'")
	if wantIn(t, refused.stderr, "install the package bubblewrap"); refused.status != 126 || refused.stdout != "" {
		t.Errorf("without bwrap: %+v", refused)
	}
}

func TestProgramsWorkForAUserOtherThanRoot(t *testing.T) {
	if needPrograms(t); os.Getuid() != 0 {
		t.Skip("all the tests run as one")
	}
	dir, err := os.MkdirTemp("", "toolpipe") //nolint:usetesting // another user must get in
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	binary, _ := os.ReadFile(self())
	if os.Chmod(dir, 0o755) != nil || os.WriteFile(dir+"/test", binary, 0o755) != nil {
		t.Fatal("cannot copy the test binary")
	}
	cmd := exec.CommandContext(t.Context(), dir+"/test", "-test.run", "LikeAnyOther|ShareTheirFiles|NothingGetsOut|ProgramLimits|KilledServer|FinishesItsTask/pytest")
	cmd.Dir, cmd.Env = dir, []string{"PATH=/usr/bin:/bin", "CI=1"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 54321, Gid: 54321}}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
