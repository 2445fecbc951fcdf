// Package find is the expression language and the walk of find(1).
package find

import (
	"cmp"
	"errors"
	"math"
	"syscall"
	"time"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/internal/text/dates"
	"github.com/toolpipe/toolpipe/shell/command"
)

// A search is one parsed command line, and its state while it runs.
type search struct {
	c   *command.Call
	now time.Time

	starts             []string
	follow             files.Follow
	minDepth, maxDepth int
	contentsFirst      bool
	expression         test
	details            bool // the expression needs more of a file than its name and type
	list               files.Lister

	atEnd  []func() // sends batches and closes outputs
	start  string
	pruned bool
	quit   bool
	failed bool
}

// A test is any part of an expression.
type test func(*files.Entry) bool

// Run carries out a command line.
func Run(c *command.Call) error {
	s := &search{c: c, now: dates.Now(c.Shell.LookupEnv), maxDepth: math.MaxInt}
	err := s.parse(c.Args)
	s.list = files.NewLister(c.FS, s.details)
	for _, start := range s.starts {
		if err == nil && !s.quit {
			s.begin(start)
		}
	}
	for _, finish := range s.atEnd {
		finish()
	}
	return cmp.Or(err, c.Ctx.Err(), command.ExitIf(s.failed))
}

func (s *search) fail(name string, err error) { s.c.Report("‘"+name+"’", err) }

func (s *search) begin(start string) {
	info, err := s.c.FS.Lstat(start)
	if err != nil {
		s.fail(start, err)
		return
	}
	s.start = start
	s.visit(&files.Entry{Path: start, Info: info})
}

func (s *search) visit(e *files.Entry) {
	if s.follow == files.FollowAll || s.follow == files.FollowOperands && e.Depth == 0 {
		if err := e.Follow(s.c.FS); errors.Is(err, syscall.ELOOP) {
			s.fail(e.Path, err)
			return
		}
		if above := e.Loop(); above != nil {
			s.c.Errorf("File system loop detected; ‘%s’ is part of the same file system loop as ‘%s’.", e.Path, above.Path)
			return
		}
	}
	s.pruned = false
	if !s.contentsFirst && e.Depth >= s.minDepth {
		s.expression(e)
	}
	if e.Info.IsDir() && !s.pruned && e.Depth < s.maxDepth && !s.quit {
		s.descend(e)
	}
	if s.contentsFirst && e.Depth >= s.minDepth && !s.quit {
		s.expression(e)
	}
}

func (s *search) descend(dir *files.Entry) {
	infos, err := s.list(dir.Path)
	s.fail(dir.Path, err)
	s.quit = s.c.Ctx.Err() != nil
	for _, info := range infos {
		if s.quit {
			return
		}
		s.visit(dir.Child(info))
	}
}
