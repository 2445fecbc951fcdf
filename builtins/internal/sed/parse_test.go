package sed

import "testing"

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`s/\(a\)[/]/\U\1&\n/2gIw out`, `0,/x/{//!d;b end};:end`, "$a\\\n one\\\n two", `1~2y/a\n/\x41é/`,
		`\,a,M,+2!l 5;q3 # note`, `:a;N;$!ba;s|\||\d065|`, `0r f`, `s/[[:alpha:]/x/`, `i\`,
	} {
		f.Add(seed, false)
	}
	f.Fuzz(func(t *testing.T, text string, extended bool) {
		script, err := Parse([]Piece{{Text: text}, {Text: "p", File: "more"}}, Options{Extended: extended})
		if err != nil {
			return
		}
		for i, s := range script.steps {
			switch {
			case s.name == '{' && s.number <= i:
				t.Errorf("%q: the block at step %d ends at %d", text, i, s.number)
			case (s.name == '{' || s.name == 'b' || s.name == 't' || s.name == 'T') && s.number > len(script.steps):
				t.Errorf("%q: step %d jumps out of the script", text, i)
			case s.name == 's' && s.subst.nth < 1, s.name == 'y' && s.chars == nil, s.first == nil && s.last != nil:
				t.Errorf("%q: step %d is incomplete", text, i)
			}
		}
	})
}
