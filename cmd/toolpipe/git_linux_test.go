package main

import (
	"regexp"
	"strings"
	"testing"
)

func TestAHostsCommitIsNeverUndoneByAnOverlaysIndex(t *testing.T) {
	t.Parallel()
	const start, add = "git add .; git commit -qm start", "echo n > n.txt; git add n.txt"
	for _, tc := range []struct{ name, before, agent, person string }{
		{"on the same branch", start, add, ":"},
		{"with packed refs", "git checkout -qb topic/x; " + start + "; git gc -q", add, ":"},
		{"on a new branch", start, add, "git checkout -qb other"},
		{"detached", start + "; git checkout -q --detach", add, ":"},
		{"the first of all", ":", add, ":"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			m := newCoder(t, nil, "git")
			m.inProject("git init -q; " + tc.before)
			first := m.serveMortal()
			first.want("cd /project; "+tc.agent, "(no output)")
			first.kill()
			m.inProject(tc.person + "; echo p > p.txt; git add .; git commit -qm person")
			c := m.serve(clientOptions{})
			got := c.execute("cd /project; git status -s n.txt p.txt; git commit -qm agent; git show --format= --name-status").text
			wantIn(t, got, "A  n.txt\n?? p.txt\nA\tn.txt\n[note: the host's /project/.git has moved", "`changes --revert /project/.git`")
			const look = "; git log -1 --format=%s; git status -s"
			c.want("cd /project; "+regexp.MustCompile("git reset [0-9a-f]+").FindString(got)+" -q"+look, "person\n?? n.txt\n")
			c.want("cd /project; changes --revert .git"+look, "person\n?? n.txt\n")
		})
	}
}

func TestAnOverlaysOwnCommitsAreNoNewsAndHideNoObject(t *testing.T) {
	t.Parallel()
	m := newCoder(t, nil, "git")
	m.inProject("git init -q; git add .; git commit -qm start")
	c := m.serve(clientOptions{})
	c.want("cd /project; echo 195 > n; git add n; git commit -qm agent; git rev-parse --short=4 :n", "6bb2\n")
	m.inProject("echo 389 | git hash-object -w --stdin | grep ^6bb2f4")
	c.want("cd /project; git cat-file -p 6bb2f4; git show :n", "389\n195\n")
	got := m.serve(clientOptions{}).execute("cd /project; git cat-file -p 6bb2f4; git status -s | wc -l").text
	if !strings.HasPrefix(got, "389\n0\n") || strings.Contains(got, "has moved") {
		t.Errorf("another server got %q", got)
	}
}

func TestGitMovesBetweenVersionsOfAHiddenFile(t *testing.T) {
	t.Parallel()
	for _, tc := range [][2]string{{"overlay", ":"}, {"overlay", "git gc -q; git update-index --index-version 4"}, {"rw", ":"}} {
		t.Run(tc[0]+" "+tc[1], func(t *testing.T) {
			m := newCoder(t, object{"mounts": []string{"~/project:/project:" + tc[0]}}, "git")
			m.inProject(`git init -qb older; mkdir .aws .kube; echo old | tee .npmrc .aws/config .kube/config .pypirc; git add .; git commit -qm old
git checkout -qb main; git rm -qr .pypirc .kube; echo newer | tee .npmrc .aws/config .netrc; git add .; git commit -qm new; ` + tc[1])
			c := m.serve(clientOptions{})
			wantIn(t, c.execute("cd /project; git checkout -q older").text, `"hide" keeps this file from scripts, so git has left it`)
			wantIn(t, c.execute("cd /project; git diff main -- .npmrc").text, map[string]string{"overlay": "-newer\n+old\n", "rw": "may show it as empty"}[tc[0]])
			for _, step := range [][2]string{
				{"git diff", ""},
				{"echo two >> a.txt; git stash -q; git stash pop -q; git commit -qam two; git show --format= --name-status", "M\ta.txt\n"},
				{"git checkout -q main; git reset -q --hard older; git reset -q --hard HEAD@{1}; git show :.npmrc", "newer\n"},
				{"git reset -q older; git checkout -q .kube .pypirc; git add -A; git status -s; git reset -q --hard", "M  a.txt\n"},
				{"git reset -q --hard HEAD@{2}; git merge -q --no-edit older; git show :.npmrc", "newer\n"},
			} {
				got := c.execute("cd /project; exec 2>&1; set -e; " + step[0] + "; git status -s; echo end").text
				if !strings.HasPrefix(got, step[1]+"end\n") {
					t.Errorf("%s\ngot %s", step[0], got)
				}
			}
			m.wantFile(".npmrc", "newer\n")
			m.inProject(`git fsck; test -z "$(git status -s)"; test -z "$(git ls-files -v | grep -v ^H)"`)
		})
	}
}

func TestProgramsSeeWhatOtherProcessesDoToTheWorkspaceAtOnce(t *testing.T) {
	t.Parallel()
	m := newCoder(t, nil)
	m.write("project/d/b", "b\n")
	c, other := m.serve(clientOptions{}), m.serve(clientOptions{})
	look := func(want string) {
		t.Helper()
		got := c.execute(`cd /project; python3 -Sc 'import glob, os
print(*(f"{n}={open(n).read().strip()}" for n in sorted(glob.glob("*.txt") + glob.glob("*/*"))), os.path.getsize("a.txt"), os.path.exists("n.txt"))'`).text
		if line, _, _ := strings.Cut(got, "\n"); line != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	const host, edited, edit = "a.txt=one d/b=b 4 False", "a.txt=longer e/b=b n.txt=n 7 True", "cd /project; echo longer > a.txt; echo n > n.txt; mv d e"
	look(host)
	other.execute(edit)
	look(edited)
	m.toolpipe("discard", "a.txt")
	look("a.txt=one e/b=b n.txt=n 4 True")
	m.toolpipe("discard")
	look(host)
	c.execute(edit)
	look(edited)
	other.execute("changes --revert /project")
	look(host)
	c.execute(edit)
	look(edited)
	wantIn(t, m.toolpipe("apply").stdout, "applied")
	look(edited)
	m.write("project/a.txt", "host\n")
	m.write("project/e/b", "host\n")
	look("a.txt=host e/b=host n.txt=n 5 True")
}
