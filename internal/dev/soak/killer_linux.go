package main

import (
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
	"time"
)

// A killer ends processes of the server that the soak started, at random.
type killer struct {
	server             *server
	random             *rand.Rand
	workers, upstreams int
}

func newKiller(s *server, seed uint64) *killer {
	return &killer{server: s, random: rand.New(rand.NewPCG(seed, 0))}
}

func (k *killer) during(work func() error) error {
	done := make(chan struct{})
	var killing sync.WaitGroup
	killing.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(time.Duration(k.random.IntN(100)) * time.Millisecond):
				k.killOne()
			}
		}
	})
	defer killing.Wait()
	defer close(done)
	return work()
}

// killOne takes the upstream seldom, because every client waits out its back-off.
func (k *killer) killOne() {
	upstream := k.random.IntN(100) == 0
	victims := slices.DeleteFunc(childrenOf(k.server.cmd.Process.Pid), func(c child) bool {
		return upstream && !c.isUpstream || !upstream && !c.isWorker
	})
	if len(victims) == 0 || syscall.Kill(victims[k.random.IntN(len(victims))].pid, syscall.SIGKILL) != nil {
		return
	}
	if upstream {
		k.upstreams++
	} else {
		k.workers++
	}
}
