package shell

import (
	"fmt"
	"strings"

	"github.com/toolpipe/toolpipe/shell/internal/tree"
)

// cleanSource drops a byte order mark, and the CRs of a text whose lines end in CRLF.
func cleanSource(source string) string {
	source = strings.TrimPrefix(source, "\uFEFF")
	if first, _, _ := strings.Cut(source, "\n"); strings.HasSuffix(first, "\r") {
		source = strings.TrimSuffix(strings.ReplaceAll(source, "\r\n", "\n"), "\r")
	}
	return source
}

// runScript runs the caller's script, or none of it if it does not parse.
func (r *runner) runScript(source string) {
	program := tree.Parse(cleanSource(source), 1)
	if program.Err != nil && !program.ParsesWithOwnAliases() {
		r.syntaxError(program.Err)
		return
	}
	if len(program.Lines) > 0 {
		r.runProgram(program)
	}
}

func (r *runner) syntaxError(err *tree.SyntaxError) {
	const longest = 200
	r.line, r.status = err.Line, statusMisuse
	r.failed = &tree.Stmt{Line: err.Line, Text: strings.TrimSpace(err.Source)}
	r.warn("syntax error: " + err.Message)
	if r.failed.Text != "" && !r.interactive {
		r.warn(fmt.Sprintf("`%.*s'", longest, err.Source))
	}
}

// runProgram runs lines as eval does: one that is abandoned does not stop the next.
func (r *runner) runProgram(program *tree.Program) {
	r.Poll() // eval and source can recurse too
	if len(program.Lines) == 0 {
		r.status = 0
	}
	for _, line := range program.Lines {
		r.runLine(line)
		if r.flow != flowNone {
			return
		}
	}
	if program.Err == nil {
		return
	}
	if mended := program.Mend(r.withAliases); mended != nil {
		r.runProgram(mended)
	} else {
		r.syntaxError(program.Err)
	}
}

func (r *runner) runLine(line tree.Line) {
	if r.readsOwnFile() {
		r.sharesStdin = false
	}
	if r.options[optVerbose] {
		r.printError(strings.TrimSuffix(line.Source, "\n") + "\n")
	}
	r.attempt(func() { r.runWithAliases(line) })
}

// attempt runs what an error may abandon.
func (r *runner) attempt(work func()) {
	mark, tested, loops := len(r.undo), r.tested, r.loops
	defer func() {
		if cause := recover(); cause == abandoning {
			r.restoreFDs(mark)
			r.tested, r.loops, r.pipeStatus, r.loneStatus = tested, loops, nil, r.status
		} else if cause != nil {
			panic(cause)
		}
	}()
	work()
}

func (r *runner) withAliases(source string) string {
	if len(r.aliases) > 0 && (r.options[optExpandAliases] || r.options[optPOSIX]) {
		return tree.ExpandAliases(source, r.aliases)
	}
	return source
}

func (r *runner) runWithAliases(line tree.Line) {
	source := r.withAliases(line.Source)
	if source == line.Source {
		r.list(line.Stmts)
		return
	}
	program := tree.Parse(source, line.Number)
	for _, expanded := range program.Lines {
		r.list(expanded.Stmts)
	}
	if program.Err != nil {
		r.syntaxError(program.Err)
		r.exit(r.status)
	}
}

// runSubstituted runs the program of a command or process substitution.
func (r *runner) runSubstituted(program *tree.Program) {
	for _, line := range program.Lines {
		r.runWithAliases(line)
	}
	if program.Err != nil {
		r.syntaxError(program.Err)
	} else if len(program.Lines) == 0 {
		r.status = 0
	}
}
