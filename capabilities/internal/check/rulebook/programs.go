package rulebook

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/toolpipe/toolpipe/policy"
)

// ProgramPrefix begins the name under which a real program is started.
const ProgramPrefix = "program."

// DecideProgram rules on the start of a program. It is allowed unless a rule that
// begins with [ProgramPrefix] says otherwise: neither the default nor "*" bears on it.
func (book *Rulebook) DecideProgram(ctx context.Context, command string, arguments json.RawMessage) (d policy.Decision, by string, err error) {
	t := &ToolRules{rulebook: &Rulebook{}}
	for _, r := range book.rules {
		if (r.list == "deny" || r.list == "ask") && strings.HasPrefix(r.pattern, ProgramPrefix) && r.glob(command) {
			t.rules = append(t.rules, r)
		}
	}
	return t.Decide(ctx, arguments)
}
