package main

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
)

var allowUp = object{"allow": []string{"up.*"}}

// job runs toolpipe with more variables outside.
func (m *machine) job(outside []string, args ...string) exit {
	cmd := m.command(args...)
	cmd.Env = append(cmd.Env, outside...)
	return m.finish(cmd)
}

func TestEnvPassesOnlyWhatIsNamed(t *testing.T) {
	t.Parallel()
	got := newMachine(t, nil).job([]string{"A=a b", "OTHER=x"}, "run", "--env", "A", "--env", "B=1=2,3", "--env", "UNSET", "-c",
		`echo "$A|$B|${UNSET-none}"; env | grep -c '^OTHER='; jq -nr '$ENV.A'`)
	if want := (exit{"a b|1=2,3|none\n0\na b\n", "", 0}); got != want {
		t.Errorf("got %#v", got)
	}
}

func TestAVariableThatWasNotPassedStopsTheScript(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	m.write("job.sh", "echo ran\necho ${CHANNEL:-general}\n")
	got := m.job([]string{"CHANNEL=alerts"}, "run", "job.sh")
	if wantIn(t, got.stderr, "--env CHANNEL"); got.stdout != "" || got.status != 2 {
		t.Errorf("got %#v", got)
	}
	got = m.job([]string{"TMPDIR=" + os.TempDir(), "CI=1", "TERM=xterm"}, "run", "-c", `echo "$TMPDIR$CI$TERM$HOME$NOT_OUTSIDE"`)
	if want := (exit{"dumb/home/agent\n", "", 0}); got != want {
		t.Errorf("got %#v", got)
	}
}

func TestASecretReachesOnlyTheUpstreams(t *testing.T) {
	t.Parallel()
	const value = `s3cr/et"v&lue-77`
	var mu sync.Mutex
	var seen []string
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		seen = append(seen, r.Header.Get("Authorization")+r.URL.Query().Get("key")+string(body))
		fmt.Fprintln(w, seen[len(seen)-1])
	}))
	defer site.Close()
	m := newMachine(t, object{"policy": object{"allow": []string{"up.*", "network.*"}}, "network": object{"allow": []object{{"url": site.URL}}}})
	got := m.job([]string{"KEY=" + value}, "run", "--trace", "--secret", "KEY", "--env", "URL="+site.URL, "-c", `echo "$KEY"
		[[ $(up.merge_item --text "$KEY" | jq -r .text) == "$KEY" ]] || exit 9
		curl -s -H "Authorization: Bearer $KEY" $URL; curl -s -u "me:$KEY" $URL; curl -sG --data-urlencode "key=$KEY" $URL
		curl -s --json "$(jq -nc '{k: $ENV.KEY}')" $URL; up.get_item --prNumber "$KEY"; up.get_item --text SECRET_KEY+0123456789abcdef; cat /calls/*/*`)
	basic := base64.StdEncoding.EncodeToString([]byte("me:" + value))
	mu.Lock()
	defer mu.Unlock()
	if want := fmt.Sprintf("Bearer %s\nBasic %s\n%[1]s\n"+`{"k":%[1]q}`, value, basic); strings.Join(seen, "\n") != want || got.status != 0 {
		t.Errorf("the site got %q\nwant %q\n%#v", seen, want, got)
	}
	m.wantReceived(`merge_item {"text":"s3cr/et\"v&lue-77"}`)
	wantIn(t, got.stderr, "is not this run's")
	if all := got.stdout + got.stderr + m.read("state/toolpipe/audit.jsonl"); strings.Contains(all, "s3cr") || strings.Contains(all, basic) {
		t.Errorf("the value got out:\n%s", all)
	}
}

func TestBadVariablesAreRefused(t *testing.T) {
	t.Parallel()
	for flag, says := range map[string]string{
		"--env=1X=y": "not a variable's name", "--secret=UNSET": "empty or not set: UNSET", "--secret=SHORT": "under 6", "--secret=K=hunter22": "no value",
	} {
		got := newMachine(t, nil).job([]string{"SHORT=abc"}, "run", flag, "-c", "echo ran")
		if wantIn(t, got.stderr, says); got.status != 2 || got.stdout != "" || strings.Contains(got.stderr, "hunter22") {
			t.Errorf("%s: got %#v", flag, got)
		}
	}
}

func TestSourceBesideTheScript(t *testing.T) {
	t.Parallel()
	for line, refusal := range map[string]string{
		`source ./lib.sh`:                     "",
		`. lib.sh`:                            "",
		`source "$(dirname "$0")/lib.sh"`:     "",
		`source "${BASH_SOURCE%/*}/sub/a.sh"`: "",
		`here=$(cd "$(dirname "$0")" && pwd); cd /tmp; source "$here/lib.sh"`: "",
		`source "$(dirname "$(readlink -f "$0")")/lib.sh"`:                    "",
		`source ./.env`:        "hide",
		`source ../outside.sh`: "No such file",
		`source ./config.json`: "config.json: ",
		`source ./old.sh`:      "CR alone",
		`cat ./lib.sh`:         "No such file",
	} {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t, nil)
			for _, name := range []string{"jobs/lib.sh", "jobs/.env", "outside.sh"} {
				m.write(name, "\uFEFFWHO=lib\r\n")
			}
			m.write("jobs/old.sh", "A=1\rB=2\r")
			m.write("jobs/config.json", "{}")
			m.write("jobs/sub/a.sh", `source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"`)
			m.write("jobs/job.sh", "set -e\n"+line+"\necho $WHO\n")
			for _, name := range []string{"jobs/job.sh", m.path("jobs/job.sh")} {
				if runtime.GOOS == "windows" && name != "jobs/job.sh" {
					continue
				}
				if refusal == "" {
					if got := m.job([]string{"WHO=outside"}, "run", "--config", "jobs/config.json", name); got != (exit{"lib\n", "", 0}) {
						t.Errorf("%s: got %#v", name, got)
					}
					continue
				}
				got := m.toolpipe("run", "--config", "jobs/config.json", name)
				if wantIn(t, got.stderr, refusal); got.status != 1 || got.stdout != "" {
					t.Errorf("%s: got %#v", name, got)
				}
			}
		})
	}
}

func TestRelativePathsOfAShebangStartAtTheScript(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	m.write("data/n", "at the caller\n")
	m.write("jobs/data/n", "at the script\n")
	m.write("jobs/job.sh", "#!/usr/bin/env -S toolpipe run --mount './data:/data'\ncat /data/n\n")
	wantIn(t, m.toolpipe("run", "--mount", "./data:/data", "jobs/job.sh", "arg").stdout, "at the script")
	wantIn(t, m.toolpipe("run", "--mount", "data:/data:ro", "jobs/job.sh").stdout, "at the caller")
}

func TestARunSaysWhatFilesAreThrownAway(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	m.write("out/old", "")
	m.write("src/old", "")
	got := m.toolpipe("run", "--mount", "out:/out:rw", "--mount", "src:/src:overlay", "-c", "for f in report.csv /tmp/x /out/new /src/old gone; do echo x > $f; done; rm gone; mkdir d")
	wantIn(t, got.stderr, "thrown away with the run: /home/agent/report.csv, /src/old;")
}

func TestSavedScripts(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{"http": object{"tokens": object{"a": "token-of-a-0123456789", "b": "token-of-b-0123456789"}}})
	web := m.serveHTTP(true)
	a, b := m.connect(web.transport("token-of-a-0123456789"), clientOptions{}), m.connect(web.transport("token-of-b-0123456789"), clientOptions{})
	a.want(`mkdir -p ~/bin; cd ~/bin; printf '#!/bin/bash\n# Sum up the overdue\n# invoices.\necho "late $1"\n# other\n' | tee dunning wc up.get_item > notes; chmod +x dunning wc up.get_item`, "(no output)")
	a.want(`dunning 1; echo 2 | xargs dunning; command -v dunning up.get_item; echo | wc -l; PATH=/x:$PATH; up.get_item`, "late 1\nlate 2\n/home/agent/bin/dunning\nup.get_item\n1\n{}\n")
	for _, query := range []string{"dunning", "overdue invoice"} {
		found := a.call("search", object{"query": query}).text
		if wantIn(t, found, "dunning (saved in ~/bin)\n  Sum up the overdue invoices.\n"); strings.Contains(found, "notes") {
			t.Errorf("found a file that cannot be run: %s", found)
		}
		if text := b.call("search", object{"query": query}).text; strings.Contains(text, "~/bin") {
			t.Errorf("another caller found it: %s", text)
		}
	}
}

func TestAFailedItemOfEachMakesNoWrite(t *testing.T) {
	t.Parallel()
	const reads = `printf '1\n"bad"\n' | each up.get_item '{prNumber: .}' | `
	const first = `get_item {"prNumber":1}`
	for rest, want := range map[string][]string{
		`each up.merge_item '{text: "\(.out.prNumber)"}'`:                      {first},
		`each up.merge_item '{text: "\(.in)"}'`:                                {first, `merge_item {"text":"1"}`},
		`each up.merge_item '{text: "\(.out.prNumber) has no error"}'`:         {first, `merge_item {"text":"1 has no error"}`},
		`jq -c 'select(.out)' | each up.merge_item '{text: "\(.in)"}'`:         {first, `merge_item {"text":"1"}`},
		`jq -c 'select(.error)' | each up.merge_item '{text: "retry \(.in)"}'`: {first, `merge_item {"text":"retry bad"}`},
		`each up.merge_item '{text: "\(.out.prNumber // "none")"}'`:            {first, `merge_item {"text":"1"}`, `merge_item {"text":"none"}`},
	} {
		t.Run(rest, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t, object{"policy": allowUp})
			m.toolpipe("run", "-c", reads+rest)
			m.wantReceived(want...)
		})
	}
}

func TestEachTimeoutAndRetry(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{"policy": allowUp})
	got := m.toolpipe("run", "--trace", "-c", `echo {} | each --timeout 0.05 --retry 1 up.hang`)
	if wantIn(t, got.stdout, "no answer within 50ms"); got.status != 1 || strings.Count(got.stderr, "toolpipe: up.hang {}") != 2 {
		t.Errorf("got %#v", got)
	}
	m = newMachine(t, object{"policy": allowUp})
	wantIn(t, m.toolpipe("run", "-c", `echo {} | each --retry 1 up.merge_item`).stderr, "--retry for what may be a write is not supported")
	m.wantReceived()
}

func TestAStoredWorkspaceKeepsItsScriptsAndNoSecret(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{})
	got := m.job([]string{"KEY=hunter2222"}, "run", "--workspace", "default", "--secret", "KEY", "-c",
		`mkdir -p ~/bin; { echo '# Greets.'; echo "echo '$(up.get_item --text "$KEY")'"; } > ~/bin/hello; chmod +x ~/bin/hello`)
	if got != (exit{}) {
		t.Errorf("got %#v", got)
	}
	agent := m.serve(clientOptions{})
	wantIn(t, agent.call("search", object{"query": "greets"}).text, "hello (saved in ~/bin)")
	wantIn(t, agent.execute("hello").text, `{"text":"SECRET_KEY+`)
}
