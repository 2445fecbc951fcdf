package shell

import (
	"sync"

	"github.com/toolpipe/toolpipe/internal/stack"
	"github.com/toolpipe/toolpipe/shell/internal/stream"
	"github.com/toolpipe/toolpipe/shell/internal/tree"
)

// pipeline runs its last stage on this goroutine, and each other on one of its own.
func (r *runner) pipeline(c *tree.Pipeline) {
	last := len(c.Stages) - 1
	inShell := r.options[optLastPipe] && !r.options[optMonitor]
	for _, s := range c.Stages {
		if _, simple := s.Cmd.(*tree.Simple); simple && len(r.traps) > 0 && (!inShell || s != c.Stages[last]) {
			r.line = s.Line
			r.announce(s)
		}
	}
	r.takeSlots(last)
	stages := make([]*runner, len(c.Stages))
	var running sync.WaitGroup
	var input *stream.File
	for i, s := range c.Stages[:last] {
		stage := r.forkStage(s, inShell, input)
		reader, writer := stream.NewPipe()
		_ = stage.replaceFD(1, writer).Release()
		stages[i], input = stage, reader
		running.Add(1)
		r.run.jobs.Go(func() {
			stack.Reserve()
			defer running.Done()
			defer r.sh.freeSlot()
			stage.live(func() { stage.runAsProcess(s) })
		})
	}
	if inShell {
		stages[last] = r.lastStageInShell(c.Stages[last], input)
	} else {
		stage := r.forkStage(c.Stages[last], false, input)
		stage.live(func() { stage.runAsProcess(c.Stages[last]) })
		stages[last] = stage
	}
	running.Wait()
	r.concludePipeline(stages)
}

func (r *runner) forkStage(s *tree.Stmt, detached bool, input *stream.File) *runner {
	stage := r.fork(detached)
	if input != nil {
		_ = stage.replaceFD(0, input).Release()
		stage.stdinOf, stage.sharesStdin = s, true
	}
	return stage
}

func (r *runner) lastStageInShell(s *tree.Stmt, input *stream.File) *runner {
	defer r.restoreFDs(len(r.undo))
	defer r.aimStdin(s)()
	r.redirectFD(0, input)
	r.redirected(s)
	return r
}

// runAsProcess runs a statement as all that a new subshell is for, so that
// parentheses or a program need no further process.
func (r *runner) runAsProcess(s *tree.Stmt) {
	r.line, r.processStmt = s.Line, s
	switch c := s.Cmd.(type) {
	case *tree.Timed:
		r.processStmt = c.Stmt
	case *tree.Subshell:
		if !s.Negated {
			r.sharesStdin = r.stdinOf == s || hasInput(s)
			if r.redirect(s.Redirects) {
				r.keepFDs(0)
				r.list(c.Body)
			}
			return
		}
	case *tree.Simple:
		r.replaceable = true
		r.subshells--
		r.setTrap(trapDebug, nil)
		r.setTrap(trapErr, r.inheritedErrTrap(c))
	}
	r.stmt(s)
}

// inheritedErrTrap returns the ERR trap for a simple command in a process of its
// own: the parent answers for the command itself, but not for a function's lines.
func (r *runner) inheritedErrTrap(c *tree.Simple) *string {
	if action, set := r.traps[trapErr]; set && len(c.Words) > 0 && r.functions[c.Words[0].Value] != nil {
		return &action
	}
	return nil
}

func (r *runner) concludePipeline(stages []*runner) {
	statuses := make([]int, len(stages))
	decisive := stages[len(stages)-1]
	for i, stage := range stages {
		statuses[i] = stage.status
		if stage.status != 0 && r.options[optPipeFail] {
			decisive = stage
		}
	}
	for _, stage := range stages {
		if stage != decisive && stage != r {
			r.arisen = append(r.arisen, stage.arisen...)
		}
	}
	r.join(decisive)
	r.pipeStatus = statuses
}
