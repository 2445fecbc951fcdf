package rulebook

import "strings"

// ProgramPrefix begins the name under which a real program is started.
const ProgramPrefix = "program."

// Program returns the rules for the start of a program. It is allowed unless a rule that
// begins with [ProgramPrefix] says otherwise: neither the default nor "*" bears on it.
func (book *Rulebook) Program(command string) *ToolRules {
	t := new(ToolRules)
	for _, b := range book.books() {
		l := layer{book: &Rulebook{}}
		for _, r := range b.rules {
			if (r.list == "deny" || r.list == "ask") && strings.HasPrefix(r.pattern, ProgramPrefix) && r.glob(command) {
				l.rules = append(l.rules, r)
			}
		}
		t.layers = append(t.layers, l)
	}
	t.settle()
	return t
}
