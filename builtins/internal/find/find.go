// Package find is the expression language and the walk of find(1).
package find

import (
	"cmp"
	"errors"
	"io/fs"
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
	ignoreRace         bool // a file that has gone since it was listed is no error
	list               files.Lister

	atEnd   []func() // sends batches and closes outputs
	start   string
	pruned  bool
	quit    bool
	failed  bool
	actions int // how many commands and removals there have been, any of which may have changed any file
	listed  int // actions, when the present file was listed; or settled
}

// settled says that the present file's details hold for the rest of the expression.
const settled = math.MaxInt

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

func (s *search) excuses(err error) bool { return s.ignoreRace && errors.Is(err, fs.ErrNotExist) }

func (s *search) begin(start string) {
	info, err := s.c.FS.Lstat(start)
	if err != nil {
		s.fail(start, err)
		return
	}
	s.start = start
	s.listed = settled
	s.visit(&files.Entry{Path: start, Info: info})
}

// settle makes a file's details those of this moment, the first time that they are needed, as GNU find does.
// It reports whether the file is still there.
func (s *search) settle(e *files.Entry) bool {
	if s.listed < s.actions {
		info, err := s.c.FS.Lstat(e.Path)
		if err != nil {
			if !s.excuses(err) {
				s.fail(e.Path, err)
			}
			return false
		}
		e.Info = info
	}
	s.listed = settled
	return true
}

// onDetails marks a test as needing more of a file than its name and type.
func (s *search) onDetails(t test) test {
	s.details = true
	return func(e *files.Entry) bool { return s.settle(e) && t(e) }
}

func (s *search) visit(e *files.Entry) {
	mayEnter := e.Info.IsDir() || s.follow == files.FollowAll && files.IsLink(e.Info)
	if mayEnter && !s.settle(e) {
		return
	}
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
		s.listed = settled
	}
	if s.contentsFirst && e.Depth >= s.minDepth && !s.quit {
		s.expression(e)
	}
}

func (s *search) descend(dir *files.Entry) {
	infos, err := s.list(dir.Path)
	s.fail(dir.Path, err)
	s.quit = s.c.Ctx.Err() != nil
	listed := s.actions
	for _, info := range infos {
		if s.quit {
			return
		}
		s.listed = listed
		s.visit(dir.Child(info))
	}
}
