package sandbox

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/vfs"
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

	ahead   sync.Once
	booting sync.Mutex // held while a sandbox is brought up ahead of need; it comes before the host's mu

	// These are under the host's mu.
	giveUp context.CancelFunc // ends that
	closed bool
}

// An idleBox holds no program, and waits for its workspace's next run.
type idleBox struct {
	*box
	space  *Space
	expiry *time.Timer
}

const (
	idleTime = 15 * time.Minute
	mostIdle = 16
)

// Fork returns the Space for a fork of the workspace. It has a cache folder of its
// own, so that nothing of a dry run reaches a real one.
func (s *Space) Fork() (*Space, error) {
	fork := &Space{host: s.host, key: s.key + "\x00fork", setup: s.setup, binds: s.binds, links: s.links}
	if !supported {
		return fork, nil
	}
	return fork, fork.openCache()
}

// Prepare starts to bring up the workspace's first sandbox, unless that would take another's
// place. If it fails, so will the first program's own try, which says why.
func (s *Space) Prepare(files *vfs.FS) {
	s.ahead.Do(func() {
		s.booting.Lock()
		s.host.mu.Lock()
		defer s.host.mu.Unlock()
		if len(s.host.idle)+s.host.preparing >= mostIdle {
			s.booting.Unlock()
			return
		}
		s.host.preparing++
		ctx, cancel := context.WithCancel(context.Background())
		s.giveUp = cancel
		go func() {
			defer s.booting.Unlock()
			if b, err := s.boot(ctx, files); err == nil {
				s.giveBack(b)
			}
			s.host.mu.Lock()
			defer s.host.mu.Unlock()
			s.host.preparing--
		}()
	})
}

// take returns the idle sandbox, or nil.
func (s *Space) take() *box {
	s.booting.Lock()
	defer s.booting.Unlock()
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	return s.host.takeIdle(s.idleAt())
}

func (s *Space) idleAt() int {
	return slices.IndexFunc(s.host.idle, func(idle idleBox) bool { return idle.space == s })
}

func (h *Host) takeIdle(at int) *box {
	if at < 0 {
		return nil
	}
	idle := h.idle[at]
	idle.expiry.Stop()
	h.idle = slices.Delete(h.idle, at, at+1)
	return idle.box
}

func (s *Space) giveBack(b *box) {
	h, unwanted := s.host, b
	h.mu.Lock()
	if s.idleAt() < 0 && !s.closed {
		h.idle, unwanted = append(h.idle, idleBox{b, s, time.AfterFunc(idleTime, s.dropIdle)}), nil
	}
	if len(h.idle) > mostIdle {
		unwanted = h.takeIdle(0)
	}
	h.mu.Unlock()
	if unwanted != nil {
		unwanted.destroy()
	}
}

func (s *Space) dropIdle() {
	if b := s.take(); b != nil {
		b.destroy()
	}
}

// Close ends the idle sandbox now, and the others as their runs end.
func (s *Space) Close() {
	s.host.mu.Lock()
	s.closed = true
	if s.giveUp != nil {
		s.giveUp()
	}
	s.host.mu.Unlock()
	s.dropIdle()
}
