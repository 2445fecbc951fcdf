package wire

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestBodiesArriveInOrderByRingOrPipe(t *testing.T) {
	var pipe bytes.Buffer
	memory := make([]byte, 100_000)
	sender, receiver := NewConn(nil, &pipe), NewConn(&pipe, nil)
	sender.SendThrough(memory)
	source := rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	var sent [][]byte
	var shared, overflowed int
	for step := range 2000 {
		if step == 10 {
			receiver.ReceiveThrough(memory)
		}
		if len(sent) == 0 || random.IntN(5) < 2 {
			body := make([]byte, random.IntN(60_000))
			_, _ = source.Read(body)
			before, cut := pipe.Len(), random.IntN(len(body)+1)
			_ = sender.Send(Reply, 1, body[:cut], body[cut:])
			sent = append(sent, body)
			if pipe.Len()-before < len(body) {
				shared++
			} else if len(body) >= worthSharing {
				overflowed++
			}
			continue
		}
		h, _ := receiver.ReadHeader()
		got := make([]byte, h.Size)
		if err := receiver.ReadBody(got); err != nil || !bytes.Equal(got, sent[0]) {
			t.Fatalf("step %d: wrong bytes, %v", step, err)
		}
		sent = sent[1:]
	}
	if shared < 50 || overflowed < 50 {
		t.Errorf("%d bodies took the ring, and %d found no room", shared, overflowed)
	}
}
