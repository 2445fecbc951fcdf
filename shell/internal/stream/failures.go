package stream

import "github.com/toolpipe/toolpipe/shell/internal/failure"

// Mark records that what is in f's pipe has come from failures. If they are
// provisional, readers are told only when no writer is left. Other files keep no marks.
func (f *File) Mark(failures failure.Set, provisional bool) {
	if f == nil || failures == nil {
		return
	}
	p, isPipe := f.sink.(*Pipe)
	if f.sink == nil {
		p, isPipe = f.source.(*Pipe)
	}
	if !isPipe {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if provisional {
		p.provisional = p.provisional.With(failures)
	} else {
		p.failures = p.failures.With(failures)
	}
	p.marked.Store(true)
}

// Failures returns those that have marked the pipe which f reads.
func (f *File) Failures() failure.Set {
	if f != nil {
		if p, isPipe := f.source.(*Pipe); isPipe {
			return p.Failures()
		}
	}
	return nil
}

// Failures returns those that have marked the pipe.
func (p *Pipe) Failures() failure.Set {
	if !p.marked.Load() {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.writers == 0 {
		return p.failures.With(p.provisional)
	}
	return p.failures
}
