package capabilities

import (
	"testing"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/policy"
)

func TestArgumentsCanMakeACallARead(t *testing.T) {
	b, s := newRig(t, `{"reads": [{"tool": "s.*", "when": ".text | startswith(\"select\")"}], "writes": ["s.merge"]}`, Config{})
	r := b.Begin(RunOptions{})
	expectLine(t, r, "s.post --text drop", 126, "needs approval")
	expectLine(t, r, "s.post", 126, "policy.reads[0]")
	expectLine(t, r, "s.merge --text select", 126, "needs approval")
	expectLine(t, r, "s.post --help", 0, "pass .text | startswith(\"select\"); any other is a write.\nA person is asked to approve each write.")
	for line, kind := range map[string]string{
		"s.post": "depends", "s.post --text select": "read", "s.post --text drop": "write", "s.post {}": "write", "s.merge": "write", "s.get_checks": "read",
	} {
		expectLine(t, r, "each:kind "+line, 0, kind)
	}
	s.expect(t)

	dry := b.Begin(RunOptions{DryRun: true})
	expectLine(t, dry, "s.post --text select", 0, "select")
	expectLine(t, dry, "s.post --text drop", 0, "{}")
	s.expect(t, `post {"text":"select"}`)
	if calls := dry.Calls(); calls[0].Write || !calls[1].Write {
		t.Errorf("got %+v", calls)
	}
}

func TestReadsFromGo(t *testing.T) {
	b, _ := newRig(t, `{}`, Config{Policy: policy.Policy{Reads: []string{"s.merge", `s.post when .text == "a"`}}})
	r := b.Begin(RunOptions{})
	expectLine(t, r, "s.merge", 0, "")
	expectLine(t, r, "s.post --text a", 0, "")
	expectLine(t, r, "s.post --text b", 126, "needs approval")
}

func TestAWriteCannotTurnIntoARead(t *testing.T) {
	b, s := newRig(t, `{}`, Config{})
	r := b.Begin(RunOptions{})
	expectLine(t, r, "s.merge", 126, "needs approval")
	s.mu.Lock()
	s.list = &source.List{Tools: []source.Tool{{Name: "merge", ReadOnly: true}, {Name: "look", ReadOnly: true}}}
	s.mu.Unlock()
	expectLine(t, r, "s.merge", 126, "needs approval")
	expectLine(t, r, "s.look", 0, "")
}
