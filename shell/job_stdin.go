package shell

import (
	"slices"

	"github.com/toolpipe/toolpipe/shell/internal/tree"
)

// A background job reads /dev/null, unless the script seems to have meant its stdin for it.
// Bash does not look at the descriptor for that. It keeps one flag, sharesStdin here, which a pipe
// sets, and which each ( … ) and each compound command with redirections sets or clears for good.

// givesStdinTo reports whether a statement that ends in "&" gets the shell's stdin.
func (r *runner) givesStdinTo(s *tree.Stmt) bool {
	_, isPipeline := s.Cmd.(*tree.Pipeline)
	return r.sharesStdin || hasInput(s) || isPipeline || r.isTop && r.options[optMonitor]
}

// noteRedirections is for a compound command. Bash overlooks those of the one that a process was started for.
func (r *runner) noteRedirections(s *tree.Stmt) {
	if _, isSubshell := s.Cmd.(*tree.Subshell); !isSubshell && s != r.processStmt {
		r.sharesStdin = hasInput(s)
	}
}

// readsOwnFile reports whether the next line is one of a script's file, before which Bash clears the flag.
func (r *runner) readsOwnFile() bool {
	return r.fromFile && r.traceDepth == 0 && len(r.inTrap) == 0
}

// hasInput reports whether a statement opens an input on any descriptor, or copies or closes stdin.
func hasInput(s *tree.Stmt) bool {
	return slices.ContainsFunc(s.Redirects, func(to *tree.Redirect) bool {
		return to.Op[0] == '<' && to.Variable == "" && (to.Op != "<&" || to.FD == 0)
	})
}
