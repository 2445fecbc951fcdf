package patch

import (
	"slices"
	"strings"
	"testing"
)

// FuzzParse applies whatever parses, and checks that a hunk written as a reject reads back the same.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"--- a\n+++ b\n@@ -1,2 +1,2 @@ f\n a\n-b\n+c\n\\ No newline at end of file\n",
		"*** a\n--- b\n***************\n*** 1,2 ****\n  a\n! b\n--- 1,2 ----\n  a\n! c\n",
		"  2c2\r\n  < b\r\n  ---\r\n  > c\r\n",
		"diff --git \"a/\\303\" b/y\nrename from x\ndiff --git a/z b/z\nnew file mode 100644\n",
		"@@ -0,0 +1 @@\n+a\n@@ -9,2 +9 @@\n\n-a",
	} {
		f.Add(seed, "a\nb\n")
	}
	f.Fuzz(func(t *testing.T, text, original string) {
		for _, file := range Parse(text, false) {
			target := NewTarget(original, len(text)%2 == 0)
			for _, h := range file.Hunks {
				for fuzz := range min(h.Context(), 2) + 1 {
					if at := target.Locate(h, fuzz); at > 0 && target.Apply(h, at) {
						break
					}
				}
				checkReadsBack(t, h.Reversed())
			}
			target.Result()
		}
	})
}

func checkReadsBack(t *testing.T, h *Hunk) {
	t.Helper()
	unended := slices.ContainsFunc(h.lines, func(l line) bool { return !strings.HasSuffix(l.text, "\n") })
	if unended || len(h.lines) == 0 {
		return
	}
	again := Parse(h.Unified(0), true)
	if len(again) != 1 || len(again[0].Hunks) != 1 || again[0].Hunks[0].Unified(0) != h.Unified(0) {
		t.Errorf("%q does not read back", h.Unified(0))
	}
}
