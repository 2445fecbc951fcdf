package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// review runs toolpipe in the folder "project", with that as its --project.
func (m *machine) review(args ...string) exit {
	cmd := m.command(append(args, "--project", ".")...)
	cmd.Dir = m.path("project")
	return m.finish(cmd)
}

func (m *machine) wantFile(name, want string) {
	m.Helper()
	if got := m.read("project/" + name); got != want {
		m.Errorf("%s holds %q, want %q", name, got, want)
	}
}

func TestAnAgentsEditsReachThePerson(t *testing.T) {
	t.Parallel()
	needPrograms(t, "git")
	m := newMachine(t, nil)
	m.write("project/list", "one\ntwo\nthree\nfour\n")
	m.inProject("echo old > old; echo '*.log' > .gitignore; git init -q; git add .; git commit -qm first")
	m.install("claude-code", "--", "--project", ".", "--program", "*")
	var file struct {
		MCPServers map[string]struct{ Args []string }
	}
	if err := json.Unmarshal([]byte(m.read(".claude.json")), &file); err != nil {
		t.Fatal(err)
	}
	flags := file.MCPServers["toolpipe"].Args[1:]
	first := m.serveMortal(flags...)
	first.want(`sed -i s/one/1/ list; git mv old new; echo x > run.log; git -c user.name=a -c user.email=a@example.com commit -qam edit; changes --name-status`,
		"M\tlist\nR100\told\tnew\n")
	first.kill()

	m.write("project/list", "one\ntwo\nthree\n4\n")
	wantIn(t, m.review("diff").stdout, "-one\n+1\n two\n three\n four\n", "rename from old\nrename to new\n")
	wantIn(t, m.toolpipe("diff").stderr, "toolpipe diff --project "+m.path("project")+"\n")
	second := m.serveMortal(flags...)
	wantIn(t, second.execute("head -1 list").text, "1\n", "changed on the host since it was edited here: "+m.path("project/list"))

	wantIn(t, m.review("apply").stdout, "applied 2 changes", "left out 1 new file that git ignores (run.log)", "saved 1 commit from")
	m.wantFile("list", "1\ntwo\nthree\n4\n")
	m.inProject(`test "$(git status --short | xargs)" = "M list D old ?? new"; test ! -e run.log`)
	second.want("changes; cat list run.log; git log --format=%s", "1\ntwo\nthree\n4\nx\nfirst\n")
	wantIn(t, m.review("apply").stderr, "no other changes")
	wantIn(t, m.read("state/toolpipe/audit.jsonl"), `"event":"files"`, m.path("project/new"))
}

func TestWorkThatADiffLeavesOutIsNamedAndNotLost(t *testing.T) {
	t.Parallel()
	needPrograms(t, "git")
	m := newMachine(t, nil)
	m.write("project/my.log", "only copy\n")
	m.inProject(`echo a > a; printf '*.log\nbuild/\n' > .gitignore; git init -q; git add .; git commit -qm first`)
	agent := func(script string) string {
		got := m.review("run", "--workspace", "default", "--program", "git", "-c",
			`set -e; g() { git -c user.name=a -c user.email=a@example.com "$@"; }; `+script)
		if got.status != 0 {
			t.Fatalf("%+v", got)
		}
		return got.stdout
	}
	wantIn(t, agent(`g switch -qc side; echo side > a; g commit -qam side; g switch -q -
for n in 1 2; do echo stash $n > a; g stash -q; done; changes --stat`), "left out 1 commit and 2 stashes")
	wantIn(t, m.review("diff").stderr, "left out 1 commit and 2 stashes", "no other changes")
	wantIn(t, m.review("apply").stdout, "left out 1 commit and 2 stashes")
	wantIn(t, m.toolpipe("workspaces").stdout, " left-out ")

	agent(`cp my.log my2.log; rm my.log; mkdir build; echo c > build/keep.cfg; echo o > build/out; g add -f build/keep.cfg; g commit -qm keep`)
	wantIn(t, m.toolpipe("workspaces").stdout, " changed ")
	wantIn(t, m.serve(clientOptions{}, "--project", "project").execute("true").text, "2 changes; see `changes --stat`")
	applied := m.review("apply").stdout
	wantIn(t, applied, "applied 2 changes", "left out 1 new file that git ignores (build/)", "saved 2 commits and 2 stashes")
	m.wantFile("my2.log", "only copy\n")
	m.wantFile("build/keep.cfg", "c\n")
	fetch := func(said string) string { return said[max(strings.Index(said, "git fetch"), 0):] }
	m.inProject("set -e\n" + fetch(applied) + `test "$(git show agent/side:a)" = side
test "$(for s in $(git branch -r --list 'agent/stash-*'); do git stash apply -q $s; cat a; git checkout -q a; done | sort | xargs)" = "stash 1 stash 2"`)

	agent(`g switch -q --detach; g commit -q --allow-empty -m loose`)
	discarded := m.review("discard").stdout
	wantIn(t, discarded, "discarded 1 new file that git ignores (build/)", "saved 1 commit")
	m.inProject("set -e\n" + fetch(discarded) + `git log --format=%s --remotes='agent/detached-*' | grep loose`)

	agent("echo a > a")
	if got := m.toolpipe("workspaces").stdout; strings.Contains(got, " changed ") {
		t.Error(got)
	}
}

func TestAConflictChangesNothingUntilItsPathIsDiscarded(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	m.write("project/a", "a\n")
	c := m.serve(clientOptions{}, "--project", "project")
	c.call("execute", object{"workspace": "fix", "script": "echo theirs > a; echo b > b"})
	m.write("project/a", "mine\n")
	wantIn(t, m.review("apply").stderr, "no changes", "--workspace fix\n")
	if got := m.review("apply", "--workspace", "fix"); got.status != 1 || !strings.Contains(got.stderr, "\n  a: ") {
		t.Errorf("got %+v", got)
	}
	m.wantFile("b", "")
	wantIn(t, m.review("apply", "a").stderr, "apply takes all the changes")
	wantIn(t, m.review("discard", "typo", "--workspace", "fix").stderr, "typo: no such file")
	wantIn(t, m.review("discard", "a", "--workspace", "fix").stdout, "discarded 1 change")
	m.review("apply", "--workspace", "fix")
	m.wantFile("a", "mine\n")
	m.wantFile("b", "b\n")
}

func TestChangesApplyIsAWriteThatShowsItsPatch(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{"policy": object{"reads": []string{"workspace.*"}}})
	m.write("project/d/a", "old\n")
	asked, answer := "", decline
	c := m.serve(answering("", func(message string) *mcp.ElicitResult { asked = message; return answer }), "--project", "project")
	c.want(`cd d; printf '\tnew\e[2J\n' > a; echo b > b; changes --name-status b; changes --revert b; ls`, "A\td/b\na\n")
	wantIn(t, c.call("execute", object{"script": "changes --apply", "dry_run": true}).text, "not sent:\nworkspace.apply")
	wantIn(t, c.execute("changes --apply").text, "refused by the person")
	wantIn(t, asked, "workspace.apply to "+m.path("project")+"\ndiff --git a/d/a b/d/a\n", "\n-old\n+\tnew\\u001b[2J")
	m.wantFile("d/a", "old\n")

	answer = accept
	c.want("changes --apply; changes", "applied 1 change to "+m.path("project")+"\n")
	m.wantFile("d/a", "\tnew\x1b[2J\n")
	wantIn(t, m.toolpipe("audit", "--writes").stdout, "workspace.apply", "approved")
	wantIn(t, c.execute("changes /dev").text, "/dev: not in an overlay mount")
	wantIn(t, m.toolpipe("run", "-c", "changes").stderr, "no folder is mounted as an overlay")
}

func TestWhatARunWritesDuringAnApplyIsKept(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	m.write("project/a", "1\n")
	m.write("signal/.keep", "")
	flags := []string{"--mount", m.path("signal") + ":/signal:rw"}
	c := m.serve(clientOptions{}, append(flags, "--project", "project")...)
	c.want("echo 2 >> a; mkdir d; echo x > d/x", "(no output)")
	done := make(chan result)
	go func() {
		done <- c.execute("echo 3 >> a; echo y > d/y; touch /signal/started; until [ -e /signal/applied ]; do sleep 0.05; done")
	}()
	eventually(t, "the run's start", func() bool { _, err := os.Stat(m.path("signal/started")); return err == nil })
	wantIn(t, m.review(append(flags, "apply")...).stdout, "applied 2 changes")
	m.write("signal/applied", "")
	<-done
	c.want("cat a d/*", "1\n2\n3\nx\ny\n")
	got := m.review(append(flags, "apply")...)
	wantIn(t, got.stdout+got.stderr, "applied 2 changes")
	m.wantFile("a", "1\n2\n3\n")
	m.wantFile("d/y", "y\n")
}

func TestAKilledApplyIsMadeGoodByTheNext(t *testing.T) {
	t.Parallel()
	for _, sign := range []string{"journal", "20", "59", "done"} {
		m := newMachine(t, nil)
		for i := range 30 {
			m.write(fmt.Sprint("project/d/", i), fmt.Sprintln(i))
			m.write(fmt.Sprint("project/e/", i), "one\n")
		}
		m.inProject("cp -a . ../want; cd ../want; mv d moved; sed -i s/one/two/ e/*")
		m.toolpipe("run", "--project", "project", "--workspace", "default", "-c", "mv d moved; sed -i s/one/two/ e/*")
		cmd, ended := m.command("apply", "--project", "project"), make(chan error, 1)
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		go func() { ended <- cmd.Wait() }()
		for len(ended) == 0 {
			if _, err := os.Stat(m.path("project/.toolpipe-apply/" + sign)); err == nil {
				break
			}
		}
		_ = cmd.Process.Kill()
		if err := <-ended; err != nil {
			t.Log(sign, err)
		}
		got := m.review("apply")
		t.Log(sign, got.stdout)
		if out, err := exec.Command("diff", "-r", m.path("project"), m.path("want")).CombinedOutput(); err != nil || got.status != 0 || m.review("diff").stdout != "" {
			t.Errorf("killed at %s: %+v\n%s", sign, got, out)
		}
	}
}

func TestProgramsSeeARevertAndAnApplyAtOnce(t *testing.T) {
	t.Parallel()
	m := newCoder(t, object{"policy": object{"allow": []string{"workspace.apply"}}})
	m.write("project/d/b", "b\n")
	m.serve(clientOptions{}).want(`cd /project
look() { python3 -c 'import glob; print(*(n + "=" + open(n).read().strip() for n in sorted(glob.glob("*.txt") + glob.glob("*/*"))))'; }
echo longer > a.txt; echo n > n.txt; mv d e; look
changes --revert a.txt e; look
changes --revert .; look
mv d e; echo c > e/c; look; changes --apply > /dev/null; look`,
		"a.txt=longer e/b=b n.txt=n\na.txt=one d/b=b n.txt=n\na.txt=one d/b=b\na.txt=one e/b=b e/c=c\na.txt=one e/b=b e/c=c\n")
}
