package shell

import (
	"github.com/toolpipe/toolpipe/shell/internal/tree"
)

// A flow is a jump that is under way.
type flow uint8

const (
	flowNone flow = iota
	flowBreak
	flowContinue
	flowReturn
)

func (r *runner) list(stmts []*tree.Stmt) {
	for _, s := range stmts {
		if r.flow != flowNone {
			return
		}
		if s.Background && !r.options[optNoExec] {
			r.background(s)
		} else {
			r.stmt(s)
		}
	}
}

// condition runs statements whose failure is no error, and reports their success.
func (r *runner) condition(stmts ...*tree.Stmt) bool {
	outer := r.testedOut
	r.testedOut = r.fd(1)
	r.tested++
	r.list(stmts)
	r.tested--
	r.testedOut = outer
	r.testStatus()
	return r.status == 0
}

// stmt runs a statement in the foreground.
func (r *runner) stmt(s *tree.Stmt) {
	if r.options[optNoExec] {
		return
	}
	if !s.Negated {
		arisen := len(r.arisen)
		own := r.redirected(s)
		r.outcomeFrom = arisen
		if own && r.status != 0 {
			r.checkpoint() // a signal's trap comes before that of ERR
			r.onError()
		}
	} else {
		r.negated(s)
	}
	r.checkpoint()
}

func (r *runner) negated(s *tree.Stmt) {
	// Bash decides here: a set -e inside the command still counts.
	tested, arisen := r.tested, len(r.arisen)
	if r.options[optErrExit] {
		r.tested++
	}
	r.redirected(s)
	r.tested, r.outcomeFrom = tested, arisen
	r.testStatus()
	r.outcomeFrom = len(r.arisen) // the inverted status tells of none
	if r.flow != flowReturn && s != r.processStmt {
		r.status = statusOf(r.status != 0)
	}
	switch s.Cmd.(type) {
	case *tree.Arith, *tree.Cond:
		r.loneStatus = r.status // only for these does PIPESTATUS hold the inverted status
	}
	if r.status != 0 && r.flow == flowNone {
		r.failed = s
	}
}

// onError does what set -e and the ERR trap ask for after a command that failed.
func (r *runner) onError() {
	if r.tested > 0 || r.flow != flowNone {
		return
	}
	r.runTrap(trapErr)
	if r.options[optErrExit] && r.flow == flowNone {
		r.exit(r.status)
	}
}

// redirected runs a command with its redirections. It reports whether the status
// is the command's own, and not one that a command inside has answered for.
func (r *runner) redirected(s *tree.Stmt) (own bool) {
	r.line, r.fed = s.Line, r.inherited
	mark := len(r.undo)
	if c, ok := s.Cmd.(*tree.Simple); ok {
		own = r.simple(s, c)
	} else if s.Redirects == nil {
		own = r.compound(s)
	} else if r.redirect(s.Redirects) {
		r.noteRedirections(s)
		own = r.compound(s)
	} else {
		own, r.failed = true, s
	}
	if len(r.undo) > mark {
		r.restoreFDs(mark)
	}
	return own
}

// announce makes s the current command, and runs the DEBUG trap.
func (r *runner) announce(s *tree.Stmt) {
	if len(r.inTrap) == 0 {
		r.current = s
	}
	if len(r.traps) > 0 {
		r.runTrap(trapDebug)
	}
}

// conclude records the status of a command that is no pipeline.
func (r *runner) conclude(s *tree.Stmt, status int) {
	r.status, r.loneStatus, r.pipeStatus = status, status, nil
	if status != 0 {
		r.failed = s
	}
}

func (r *runner) compound(s *tree.Stmt) (own bool) {
	switch c := s.Cmd.(type) {
	case *tree.Arith:
		r.announce(s)
		value, ok := r.arithmeticCommand(c)
		r.conclude(s, statusOf(ok && value != 0))
		return true
	case *tree.Cond:
		r.announce(s)
		r.conclude(s, r.cond(c))
		return true
	case *tree.Pipeline:
		r.pipeline(c)
		return true
	case *tree.Subshell:
		child := r.fork(false)
		child.sharesStdin = hasInput(s)
		child.live(func() { child.list(c.Body) })
		r.join(child)
		r.loneStatus, r.pipeStatus = r.status, nil
		if len(r.inTrap) == 0 {
			r.current = s
		}
		return true
	case *tree.AndOr:
		r.andOr(c)
	case *tree.Block:
		r.list(c.Body)
	case *tree.If:
		r.ifClause(c)
	case *tree.While:
		r.while(c)
	case *tree.For:
		r.forEach(s, c)
	case *tree.ArithFor:
		r.arithmeticFor(s, c)
	case *tree.Case:
		r.caseClause(s, c)
	case *tree.Function:
		r.status = r.define(c)
	case *tree.Timed:
		r.timed(c)
	case *tree.Coproc:
		r.coproc(c)
	}
	return false
}

func (r *runner) andOr(c *tree.AndOr) {
	succeeded := r.condition(c.Left)
	if r.outcomeFrom < len(r.arisen) && isWaiver(c) {
		r.testOutcome()
	}
	if succeeded == c.And && r.flow == flowNone {
		r.stmt(c.Right)
	}
}

func (r *runner) ifClause(c *tree.If) {
	switch {
	case r.condition(c.Cond...):
		r.list(c.Then)
	case c.Else != nil:
		r.list(c.Else)
	case r.flow == flowNone:
		r.status = 0
	}
}

func (r *runner) caseClause(s *tree.Stmt, c *tree.Case) {
	r.announce(s)
	if r.options[optXTrace] {
		r.trace("case " + c.Word.Text + " in")
	}
	subject := r.expandString(c.Word)
	ran, fallThrough := false, false
	for i := range c.Items {
		item := &c.Items[i]
		if !fallThrough && !r.matchesAny(item.Patterns, subject) {
			continue
		}
		r.list(item.Body)
		ran, fallThrough = len(item.Body) > 0, item.Terminator == ";&"
		if item.Terminator == ";;" || r.flow != flowNone {
			break
		}
	}
	if !ran {
		r.status = 0
	}
}

func (r *runner) matchesAny(patterns []*tree.Word, subject string) bool {
	for _, w := range patterns {
		if r.matches(w, subject, !w.Constant && r.isExtended(w)) {
			return true
		}
	}
	return false
}
