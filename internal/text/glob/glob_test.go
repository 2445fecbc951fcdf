package glob

import (
	"strings"
	"testing"
)

func TestMatch(t *testing.T) {
	fold := Options{FoldCase: true}
	for _, c := range []struct {
		pattern, name string
		opts          Options
		want          bool
	}{
		{"", "", Options{}, true},
		{"*", "", Options{}, true},
		{"*.go", "a/b.go", Options{}, true},
		{"?", "é", Options{}, true},
		{"*.GO", "b.go", fold, true},
		{"[A-C]x", "bX", fold, true},
		{"[]a]", "]", Options{}, true},
		{"[^]a]", "]", Options{}, false},
		{"[a-]", "-", Options{}, true},
		{"[[:digit:]_]*", "7up", Options{}, true},
		{"[a", "[a", Options{}, true},
		{`\*`, "*", Options{}, true},
		{`\*`, "a", Options{}, false},
		{`a\`, `a\`, Options{}, false},
		{`a\\`, `a\`, Options{}, true},
		{"\xff", "\xfe", Options{}, false},
		{"*ab*c", "aabxabc", Options{}, true},
		{strings.Repeat("*a", 50) + "b", strings.Repeat("a", 500), Options{}, false},
	} {
		if got := Match(c.pattern, c.name, c.opts); got != c.want {
			t.Errorf("Match(%q, %q, %+v) = %v", c.pattern, c.name, c.opts, got)
		}
	}
}
