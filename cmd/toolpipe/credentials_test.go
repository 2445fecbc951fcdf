package main

import (
	"strings"
	"testing"
)

func TestServersCredentialIsMaskedAndNotWrittenBack(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{"policy": object{"allow": []string{"*"}}, "mcpServers": object{
		"other": object{"command": self(), "args": []string{"unused"}, "env": object{roleVariable: "upstream", "API_TOKEN": "made-up-4f9a"}},
	}})
	got := m.toolpipe("run", "-c", `text=$(up.get_item --text 'upstream KEY=made-up-4f9a' | jq -r .text); echo "$text"; up.merge_item --text "$text"`)
	if got.stdout != "upstream KEY=[redacted]\n" || got.status != 126 {
		t.Errorf("got %+v", got)
	}
	wantIn(t, got.stderr, "toolpipe: note: up.get_item: a credential in the result was replaced")
	wantIn(t, m.toolpipe("run", "-c", "up.merge_item --text 'in a later process, KEY=[redacted]'").stderr, "not sent")
	m.wantReceived(`get_item {"text":"upstream KEY=made-up-4f9a"}`)
	if log := m.toolpipe("audit").stdout; strings.Contains(log, "made-up") {
		t.Errorf("the log is\n%s", log)
	}

	const read = "up.get_item --text made-up-4f9a | jq -r .text"
	const note = "[note: up.get_item: a credential in the result was replaced by [redacted], so this is not an exact copy]\n"
	c := m.serve(clientOptions{})
	c.want(read, "[redacted]\n")
	c.want(read+" > copy; echo copied", "copied\n"+note)
	c.want(read+" > copy; "+read, "[redacted]\n"+note)
}

func TestTraceDryRunAndLogShowTheSameMasks(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{})
	const script = `up.merge_item '{"github_token":"hush-1","max_tokens":5}'`
	for name, shown := range map[string]string{
		"trace":   m.toolpipe("run", "--allow", "*", "--trace", "-c", script).stderr,
		"dry run": m.toolpipe("run", "--dry-run", "-c", script).stderr,
		"log":     m.toolpipe("audit").stdout,
	} {
		if strings.Contains(shown, "hush") || !strings.Contains(shown, `{"github_token":"***","max_tokens":5}`) {
			t.Errorf("the %s shows\n%s", name, shown)
		}
	}
}
