package sandbox

import (
	"sync"
	"time"

	"github.com/toolpipe/toolpipe/shell/command"
)

// A Space is one workspace's share of a [Host]. It is safe for concurrent use: runs
// that overlap have a sandbox each.
type Space struct {
	host  *Host
	key   string
	setup command.ProgramSetup
	cache *cache
	binds []bind
	links map[string]string

	mu     sync.Mutex
	idle   *box // holds no program
	expiry *time.Timer
	closed bool
}

// idleTime is how long a sandbox waits for its workspace's next run.
const idleTime = 2 * time.Minute

// Fork returns the Space for a fork of the workspace. It has a cache folder of its
// own, so that nothing of a dry run reaches a real one.
func (s *Space) Fork() (*Space, error) {
	fork := &Space{host: s.host, key: s.key + "\x00fork", setup: s.setup, binds: s.binds, links: s.links}
	if !supported {
		return fork, nil
	}
	return fork, fork.openCache()
}

// take returns the idle sandbox, or nil.
func (s *Space) take() *box {
	s.mu.Lock()
	defer s.mu.Unlock()
	b := s.idle
	if b != nil {
		s.idle = nil
		s.expiry.Stop()
	}
	return b
}

func (s *Space) giveBack(b *box) {
	s.mu.Lock()
	wanted := s.idle == nil && !s.closed
	if wanted {
		s.idle, s.expiry = b, time.AfterFunc(idleTime, s.dropIdle)
	}
	s.mu.Unlock()
	if !wanted {
		b.destroy()
	}
}

func (s *Space) dropIdle() {
	if b := s.take(); b != nil {
		b.destroy()
	}
}

// Close ends the idle sandbox now, and the others as their runs end.
func (s *Space) Close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.dropIdle()
}
