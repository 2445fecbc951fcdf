//go:build unix

package main

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

const cliToken = "ghp_Zk3Lq9Xw7Rt2Vb8Nm4Hs6Jd1"

// withCLIs has the host's sh as "host", whose calls are reads if their last argument is "read".
func withCLIs(t *testing.T) *machine {
	return newMachine(t, object{
		"cli": object{
			"host":  object{"command": "sh", "args": []string{"-c"}, "env": object{"API_TOKEN": cliToken}, "description": "Deploys the warehouse."},
			"asked": object{"command": "echo"},
			"gone":  object{"command": "no-such-program"},
		},
		"limits": object{"resultMB": 1},
		"policy": object{
			"allow": []string{"up.*", "cli.host", "cli.gone"},
			"reads": []object{{"tool": "cli.host", "when": `.args[-1] == "read"`}},
			"deny":  []object{{"tool": "cli.host", "when": `.stdin // "" | test("DROP")`}},
		},
	})
}

func TestCLIInAScript(t *testing.T) {
	t.Parallel()
	const maskNote = "toolpipe: note: cli.host: a credential in the result was replaced by [redacted], so this is not an exact copy\n"
	for name, c := range map[string]struct {
		script string
		want   exit
	}{
		"exact output and status":     {`host 'printf "a\377\0"; printf oops >&2; exit 7'`, exit{"a\xff\x00", "oops", 7}},
		"its own 127":                 {`host 'exit 127'`, exit{"", "", 127}},
		"a signal":                    {`host 'kill -9 $$'`, exit{"", "", 137}},
		"arguments stay text":         {`host 'printf "<%s>" "$@"' sh '' '$(x) *' --help`, exit{"<><$(x) *><--help>", "", 0}},
		"a pipe":                      {`printf 'a\377\0' | host cat`, exit{"a\xff\x00", "", 0}},
		"a redirection":               {`host cat <<< hi`, exit{"hi\n", "", 0}},
		"through timeout":             {`echo hi | timeout 60 host cat`, exit{"hi\n", "", 0}},
		"through a wrapper":           {`q() { host "$@"; }; echo hi | q cat`, exit{"hi\n", "", 0}},
		"a loop keeps its lines":      {`seq 2 | while read n; do echo "$n$(host cat)"; host cat; done`, exit{"1\n2\n", "", 0}},
		"more stdin than a pipe has":  {`seq 50000 | host cat | wc -l; seq 50000 | host true`, exit{"50000\n", "", 0}},
		"an empty folder":             {`touch /tmp/x; cd /tmp; host 'ls -A'`, exit{"", "", 0}},
		"no variable passes":          {`export MINE=1; host 'echo "$MINE$` + roleVariable + `"'`, exit{"\n", "", 0}},
		"credentials are masked":      {`host 'echo $API_TOKEN; echo $API_TOKEN >&2'`, exit{"[redacted]\n", "[redacted]\n" + maskNote, 0}},
		"each":                        {`seq 2 | each host '{args: ["printf \(.)"]}' | jq -c .out`, exit{"1\n2\n", "", 0}},
		"it is found":                 {`command -v host; tools warehouse`, exit{"host\ncli.host\n", "", 0}},
		"a tested failure is allowed": {`x=$(host false) || x=none; up.merge_item --text "$x"`, exit{`{"text":"none"}` + "\n", "", 0}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if got := withCLIs(t).toolpipe("run", "-c", c.script); got != c.want {
				t.Errorf("got %#v\nwant %#v", got, c.want)
			}
		})
	}
}

func TestCLIRefusalsAndNotes(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		script, says string
		status       int
	}{
		"a write asks":              {`asked hi`, "needs approval", 126},
		"rules see binary stdin":    {`printf 'DROP\377' | host cat`, "denied by policy.deny", 126},
		"a failure feeds no write":  {`up.merge_item --text "$(host 'echo part; exit 3')"`, "fed by a command that failed (line 1: host: exit status 3)", 1},
		"nor is it fed by one":      {`echo x | jq . | host cat`, "fed by a command that failed", 1},
		"a variable before it":      {`PGDATABASE=staging host true`, "would not reach it", 2},
		"an exported variable":      {`export HOST_REPO=x; host true`, "HOST_REPO does not reach it", 0},
		"stdin that is not its own": {`echo hi | { host cat; }`, "got no stdin", 0},
		"files that it leaves":      {`host 'touch report.csv'`, `"report.csv", is thrown away`, 0},
		"endless stdout":            {`host yes`, "limits.resultMB", 137},
		"endless stderr":            {`host 'yes >&2'`, "limits.resultMB", 137},
		"a missing program":         {`gone`, "not found in PATH", 127},
		"help without approval":     {`asked --help >&2`, "`asked ARG...`", 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := withCLIs(t)
			got := m.toolpipe("run", "-c", c.script)
			if wantIn(t, got.stderr, c.says); got.status != c.status || got.stdout != "" {
				t.Errorf("got %#v, want status %d", got, c.status)
			}
			m.wantReceived()
		})
	}
}

func TestCLIDryRunSendsOnlyReads(t *testing.T) {
	t.Parallel()
	m := withCLIs(t)
	got := m.toolpipe("run", "--dry-run", "-c", `host 'echo seen' read; echo in | host 'echo x > ~/made'`)
	wantIn(t, got.stderr, `cli.host {"args":["echo x > ~/made"],"stdin":"in\n"}`)
	if got.stdout != "seen\n" || m.read("made") != "" {
		t.Errorf("got %#v, and the file holds %q", got, m.read("made"))
	}
}

func TestCLIThatIsCutOffLeavesNoProcess(t *testing.T) {
	t.Parallel()
	m := withCLIs(t)
	got := m.toolpipe("run", "-c", `host 'sleep 600 & echo $! > ~/pid; wait' &
		until host 'test -s ~/pid' read; do sleep 0.05; done; kill $!; wait`)
	wantIn(t, got.stderr, "may have taken effect", "sleep 600")
	pid, _ := strconv.Atoi(strings.TrimSpace(m.read("pid")))
	eventually(t, "the end of its child", func() bool {
		stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
		return syscall.Kill(pid, 0) != nil || strings.Contains(string(stat), ") Z ")
	})
}

func TestCLIIsKnownToTheAgentAndToCheck(t *testing.T) {
	t.Parallel()
	m := withCLIs(t)
	agent := m.serve(clientOptions{})
	listed, err := agent.ListTools(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	wantIn(t, listed.Tools[0].Description+listed.Tools[1].Description, "asked, gone, host.")
	wantIn(t, agent.call("search", object{"query": "deploy warehouse"}).text, "host [ARG...]\n  Deploys the warehouse.")
	wantIn(t, m.toolpipe("check").stdout, "cli.asked", `gone: the command "no-such-program" was not found`)
	wantIn(t, newMachine(t, object{"cli": object{"jq": object{"command": "jq"}}}).toolpipe("check").stderr, "cli.jq: a builtin")
}

func TestRealGitAsACLI(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("git"); err != nil && os.Getenv("CI") == "" {
		t.Skip("git is not installed")
	}
	repo := t.TempDir()
	m := newMachine(t, object{"cli": object{"git": object{"command": "git", "args": []string{"-C", repo}}}, "policy": object{"allow": []string{"cli.git"}}})
	got := m.toolpipe("run", "-c", `set -e; git init -q; seq 9999 | gzip > /tmp/blob
		id=$(git hash-object -w --stdin < /tmp/blob); git cat-file blob "$id" | cmp - /tmp/blob; git cat-file blob nothing`)
	if wantIn(t, got.stderr, "fatal:", "nothing"); got.status != 128 {
		t.Errorf("got %#v", got)
	}
}

func TestEachRetriesOnlyReadsAndThenFeedsAWrite(t *testing.T) {
	t.Parallel()
	m := withCLIs(t)
	got := m.toolpipe("run", "-c", `echo '"read" "write"' | each --retry 3 host '{args: ["echo >> ~/$0; test $(wc -l < ~/$0) -gt 2", .]}' > /tmp/out
		echo 1 | each --retry 1 host '{args: ["mkdir ~/once && exit 5; printf ok", "read"]}' 2>/dev/null | each up.merge_item '{text: .out}'`)
	if m.read("read") != "\n\n\n" || m.read("write") != "\n" {
		t.Errorf("tries: %q, %q; %#v", m.read("read"), m.read("write"), got)
	}
	m.wantReceived(`merge_item {"text":"ok"}`)
}

func TestASecretReachesACLI(t *testing.T) {
	t.Parallel()
	m := withCLIs(t)
	got := m.job([]string{"KEY=hunter2222"}, "run", "--secret", "KEY", "-c", `[[ $(host "echo $KEY > ~/got; tee -a ~/got" <<< "$KEY") == "$KEY" ]]`)
	if got != (exit{}) || m.read("got") != "hunter2222\nhunter2222\n" {
		t.Errorf("got %#v, and the CLI %q", got, m.read("got"))
	}
	got = m.job([]string{"KEY=hunter2222"}, "run", "--secret", "KEY", "-c", `printf '\377%s' "$KEY" | host cat`)
	wantIn(t, got.stderr, "a token cannot be swapped back")
}

func TestCLITakesAnyBytesOnStdin(t *testing.T) {
	t.Parallel()
	got := withCLIs(t).toolpipe("run", "-c", `seq 20000 | gzip > /tmp/z; host cat < /tmp/z | cmp - /tmp/z`)
	if got != (exit{}) {
		t.Errorf("got %#v", got)
	}
}
