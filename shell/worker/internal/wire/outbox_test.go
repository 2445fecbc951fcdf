package wire

import (
	"bytes"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
)

// A dyingPipe takes so many bytes, and then keeps the shared memory as a kill would leave it.
type dyingPipe struct {
	taken  bytes.Buffer
	room   int
	shared []byte
	left   []byte
}

func (p *dyingPipe) Write(data []byte) (int, error) {
	if p.left == nil {
		p.taken.Write(data[:min(len(data), p.room)])
		p.room -= len(data)
		if p.room <= 0 {
			p.die()
		}
	}
	return len(data), nil
}

func (p *dyingPipe) die() { p.left = bytes.Clone(p.shared[Slots*SlotSize:]) }

func TestWhatWasPostedArrivesOnceWheneverTheWorkerDies(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	shared, afterDeath := make([]byte, SharedSize), make([]byte, SharedSize)
	rescued := 0
	for round := range 300 {
		clear(shared[Slots*SlotSize:])
		pipe := &dyingPipe{room: 1 + random.IntN(200_000), shared: shared}
		var all bytes.Buffer
		conn, plain := NewConn(nil, pipe), NewConn(nil, &all)
		conn.HoldIn(shared)
		acknowledged := 0
		for step, dead := 0, false; !dead; step++ {
			body := bytes.Repeat([]byte{byte(step)}, random.IntN(1<<random.IntN(17)))
			_ = plain.Send(Stdout, 0, nil, body)
			if random.IntN(10) == 0 {
				_ = conn.Send(Stdout, 0, nil, body)
			} else {
				_ = conn.Post(Stdout, nil, body)
			}
			conn.mu.Lock()
			if pipe.left == nil {
				acknowledged = all.Len()
				if random.IntN(50) == 0 {
					pipe.die()
				}
			}
			if dead = pipe.left != nil; dead {
				conn.outbox = nil
			}
			conn.mu.Unlock()
		}
		copy(afterDeath[Slots*SlotSize:], pipe.left)
		inPipe := pipe.taken.Len()
		got, err := io.ReadAll(Remains(&pipe.taken, afterDeath))
		if err != nil || len(got) < acknowledged || !bytes.HasPrefix(all.Bytes(), got) {
			t.Fatalf("round %d: %d bytes of %d arrived, or wrong ones (%v)", round, len(got), acknowledged, err)
		}
		if len(got) > inPipe {
			rescued++
		}
	}
	if rescued < 50 {
		t.Errorf("only %d rounds had anything held", rescued)
	}
}

func TestAPostedFrameGoesOutByItself(t *testing.T) {
	in, out := io.Pipe()
	conn := NewConn(nil, out)
	conn.HoldIn(make([]byte, SharedSize))
	var posting sync.WaitGroup
	posting.Go(func() { _ = conn.Post(Stderr, nil, []byte("late")) })
	if h, err := NewConn(in, nil).ReadHeader(); err != nil || h != (Header{Op: Stderr, Size: 4}) {
		t.Errorf("got %v, %v", h, err)
	}
	posting.Wait()
}

func TestAFalseOutboxIsNotRead(t *testing.T) {
	shared := make([]byte, SharedSize)
	for _, bounds := range [][2]uint64{{0, math.MaxUint64}, {math.MaxUint64, 5}, {5, 9}, {0, 2}, {0, 1 << 20}} {
		outboxIn(shared).start.Store(bounds[0])
		outboxIn(shared).end.Store(bounds[1])
		if got, err := io.ReadAll(Remains(strings.NewReader("pipe"), shared)); err != nil || string(got) != "pipe" {
			t.Errorf("%d: got %q, %v", bounds, got, err)
		}
	}
}
