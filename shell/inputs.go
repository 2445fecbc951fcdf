package shell

import (
	"slices"

	"github.com/toolpipe/toolpipe/shell/internal/tree"
)

// Inputs returns the variables that a script reads, and that neither it nor the shell has set
// by then. Those in unsure may have been set by an eval, or by a file that sourced does not know.
func Inputs(source string, sourced func(name string) (text string, known bool)) (sure, unsure []string) {
	sure, unsure = tree.Inputs(cleanSource(source), func(name string) (string, bool) {
		text, known := sourced(name)
		return cleanSource(text), known
	})
	ours := func(name string) bool {
		return !tree.IsName(name) || loginVariables().Get(name) != nil || slices.Contains([]string{"REPLY", "OPTARG", "MAPFILE", "BASH_REMATCH"}, name)
	}
	return slices.DeleteFunc(sure, ours), slices.DeleteFunc(unsure, ours)
}
