// Package glob matches Bash's patterns, and so those of fnmatch, in polynomial time.
// A slash and a leading dot are characters like any other: callers split paths.
package glob

import "strings"

// Test returns the test of whether all of a name matches a pattern, as fnmatch has it.
func Test(pattern string, opts Options) func(name string) bool {
	if backslashes := len(pattern) - len(strings.TrimRight(pattern, `\`)); backslashes%2 == 1 {
		return func(string) bool { return false } // Bash would take the last for itself
	}
	return Matcher{Pattern: Compile(pattern, opts)}.Match
}

// Match is [Test] for one name.
func Match(pattern, name string, opts Options) bool { return Test(pattern, opts)(name) }
