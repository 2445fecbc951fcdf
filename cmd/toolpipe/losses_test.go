package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// newRepository has a small project, which onRepository mounts at /r.
func newRepository(t *testing.T) *machine {
	m := newMachine(t, object{"policy": object{"allow": []string{"up.merge_item"}}})
	for _, name := range []string{"docs/a.md", "docs/deep/b.md", "app/conf/.env", "app/main", ".env.example", ".vscode/settings.json", "z.txt"} {
		m.write("repo/"+name, "foo\n")
	}
	return m
}

func (m *machine) onRepository(script string, flags ...string) exit {
	return m.toolpipe(append([]string{"run", "--mount", "repo:/r:rw", "-c", "cd /r; " + script}, flags...)...)
}

// rescued returns the saved copies of a path.
func (m *machine) rescued(name string) []string {
	found, _ := filepath.Glob(m.path("state/toolpipe/moved/*/" + name))
	return found
}

func TestFilesMovedOffTheHostAreSaved(t *testing.T) {
	t.Parallel()
	for script, saved := range map[string]string{
		"mkdir ../archive && mv docs ../archive/":        "archive/docs/deep/b.md",
		"mv docs /tmp; mv /tmp/docs ~/old":               "home/agent/old/deep/b.md",
		"mv docs /tmp; mv /tmp/docs/deep/b.md /tmp/c":    "tmp/c",
		"mv docs /tmp; mkdir docs; exit 3":               "tmp/docs/a.md",
		"mv docs /tmp; mv /tmp/docs /r/manual":           "",
		"mv docs /tmp; rm -r /tmp/docs":                  "",
		"mv z.txt /tmp; sed s/foo/x/ /tmp/z.txt > z.txt": "",
	} {
		t.Run(script, func(t *testing.T) {
			m := newRepository(t)
			got := m.onRepository(script)
			if saved == "" {
				if got != (exit{}) || m.rescued("*") != nil {
					t.Errorf("got %+v, and saved %v", got, m.rescued("*"))
				}
				return
			}
			copies := m.rescued(saved)
			if len(copies) != 1 {
				t.Fatalf("got %+v, and saved %v", got, copies)
			}
			if text, _ := os.ReadFile(copies[0]); string(text) != "foo\n" || strings.Contains(got.stderr, "thrown away") {
				t.Errorf("got %+v, and saved %q", got, text)
			}
			wantIn(t, got.stderr, "moved off the host", m.rescued("")[0])
		})
	}
}

func TestAStoredPlaceNeedsNoRescueAndOldOnesGo(t *testing.T) {
	t.Parallel()
	m := newRepository(t)
	for name, days := range map[string]int{"old": 31, "recent": 29} {
		m.write("state/toolpipe/moved/"+name+"/"+name, "")
		then := time.Now().AddDate(0, 0, -days)
		_ = os.Chtimes(m.path("state/toolpipe/moved/"+name), then, then)
	}
	got := m.onRepository("mv docs ~; mv z.txt /tmp", "--workspace", "w")
	if m.rescued("home") != nil || m.rescued("tmp/z.txt") == nil || m.rescued("old") != nil || m.rescued("recent") == nil {
		t.Errorf("got %+v, and saved %v", got, m.rescued("*"))
	}
}

func TestAServerTellsOfMovedAndChangedFiles(t *testing.T) {
	t.Parallel()
	c := newRepository(t).serve(clientOptions{}, "--mount", "repo:/r:rw")
	wantIn(t, c.execute("mv /r/docs /tmp").text, "/r/docs (now /tmp/docs); that is the only copy")
	c.want("echo 1 > /r/new", "(no output)")
	wantIn(t, c.execute("echo 2 > /r/z.txt; false").text, "[files already changed on the host:\nchanged /r/z.txt]")
}

func TestNotesOnARepository(t *testing.T) {
	t.Parallel()
	const lacks = `/r/app/conf: a copy or archive of this folder lacks the files that the config key "hide"`
	for script, want := range map[string]string{
		"rm z.txt; exit 1":       "files already changed on the host:\nremoved /r/z.txt\n",
		"cp -r app /tmp":         lacks,
		"mv app /tmp":            lacks,
		"tar -cf /tmp/a.tar app": lacks,
		"zip -qr /tmp/a.zip app": lacks,
		"cp -r docs /tmp":        "",
		"flock -n 9 || exit 0":   "mkdir job.lock",

		"sed -i.bak s/foo/x/ .env.example": "",
	} {
		t.Run(script, func(t *testing.T) {
			if got := newRepository(t).onRepository(script).stderr; !strings.Contains(got, want) || want == "" && got != "" {
				t.Errorf("stderr is %q, want %q", got, want)
			}
		})
	}
}

func TestAnExitTrapThatIsCutOffSaysSo(t *testing.T) {
	t.Parallel()
	got := newRepository(t).onRepository(`timeout -k 0.1 600 bash -c 'trap "sleep 600" EXIT; touch /tmp/up; sleep 600' & until [ -e /tmp/up ]; do sleep 0.01; done`)
	wantIn(t, got.stderr, "the EXIT trap was cut off")
}

func TestSedGoesOnAfterAGuardedFile(t *testing.T) {
	t.Parallel()
	m := newRepository(t)
	got := m.onRepository("sed -i s/foo/baz/ .vscode/settings.json z.txt")
	if got.status != 4 || m.read("repo/z.txt") != "baz\n" || m.read("repo/.vscode/settings.json") != "foo\n" {
		t.Errorf("got %+v", got)
	}
}

func TestASyntaxErrorFeedsNoWrite(t *testing.T) {
	t.Parallel()
	m := newRepository(t)
	for _, filter := range []string{"sed s/foo/a/b/", "awk '{print'", "grep -E 'a('", "rg 'a('"} {
		wantIn(t, m.onRepository(`up.merge_item --text "$(`+filter+` < z.txt)"`).stderr, "fed by a command that failed")
	}
	m.wantReceived()
}

func TestAFailureReplacesNoHostFile(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]string{
		"jq .v z.txt | sponge z.txt":                                     "foo\n",
		"sed s/a/b/c/ z.txt | sort -o z.txt":                             "foo\n",
		"jq .v z.txt | cat | cp /dev/stdin z.txt":                        "foo\n",
		"timeout 0.01 sleep 600 | sponge z.txt":                          "foo\n",
		"{ jq .v z.txt || true; } | sponge z.txt":                        "",
		"(timeout 0.01 sleep 600 || :) | sponge z.txt":                   "",
		"grep none z.txt | sponge z.txt":                                 "",
		"cp z.txt /tmp/z; jq . z.txt | sponge /tmp/z && cp /tmp/z z.txt": "",
	} {
		t.Run(script, func(t *testing.T) {
			m := newRepository(t)
			got := m.onRepository(script)
			if refused := want != ""; m.read("repo/z.txt") != want || (got.status != 0) != refused || strings.Contains(got.stderr, "not replaced") != refused {
				t.Errorf("got %+v, and the file %q", got, m.read("repo/z.txt"))
			}
		})
	}
}

func TestSIGPIPEAfterAWriteIsNoted(t *testing.T) {
	t.Parallel()
	for script, noted := range map[string]bool{
		"while :; do up.merge_item >/dev/null; echo; done | head -1":              true,
		"(set -e; up.merge_item; yes; up.merge_item) | head -1":                   true,
		"seq 400 | xargs -n1 up.merge_item --prNumber | head -1":                  true,
		"bash -c 'up.merge_item; while :; do echo; done' | head -1":               true,
		"up.merge_item; while :; do up.get_item >/dev/null; echo; done | head -1": false,
		"timeout 600 up.merge_item | true":                                        false,
		"timeout 0.01 sleep 600 | up.merge_item --text-file -":                    false,
	} {
		t.Run(script, func(t *testing.T) {
			if got := newRepository(t).onRepository(script); got.status != 0 || strings.Contains(got.stderr, "note: SIGPIPE") != noted {
				t.Errorf("got %+v", got)
			}
		})
	}
}
