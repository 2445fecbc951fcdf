package child

import (
	"sync"

	"github.com/toolpipe/toolpipe/shell/worker/internal/wire"
)

// A slot is where an answer's bytes arrive. It may be given back only once that answer has come.
type slot struct {
	number int // 0 if it is not shared memory
	bytes  []byte
}

// A slotPool hands out the slot that was used last, so that few are ever touched.
type slotPool struct {
	mu   sync.Mutex
	free []slot
}

func (p *slotPool) fill(shared []byte) {
	for number := wire.Slots; number > 0 && shared != nil; number-- {
		p.free = append(p.free, slot{number, wire.SlotIn(shared, number)})
	}
}

// take returns a slot with no bytes if none is free.
func (p *slotPool) take() (s slot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.free) - 1; last >= 0 {
		s, p.free = p.free[last], p.free[:last]
	}
	return s
}

func (p *slotPool) giveBack(s slot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.number != 0 {
		p.free = append(p.free, s)
	}
}
