// Soak drives one `toolpipe serve --http` on loopback with many clients, while it kills
// the server's workers and upstream at random. It then checks that no write was lost, no
// call was repeated, and the server has not grown. It needs Linux.
//
//	go run ./internal/dev/soak [-runs 10000] [-clients 32] [-seed 1] [-within 20m]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"time"
)

// This one program also plays the server's upstream.
const upstreamRole = "play-upstream"

func main() {
	log.SetFlags(0)
	runs := flag.Int("runs", 10_000, "how many runs in all")
	clients := flag.Int("clients", 32, "how many clients at once")
	seed := flag.Uint64("seed", 1, "the seed of the choice of victims")
	within := flag.Duration("within", 20*time.Minute, "give up after this long")
	flag.Parse()
	switch flag.Arg(0) {
	case upstreamRole:
		playUpstream(flag.Arg(1))
	default:
		ctx, cancel := context.WithTimeout(context.Background(), *within)
		err := soak(ctx, *runs, *clients, *seed)
		if cancel(); err != nil {
			log.Fatal("FAILED: ", err)
		}
		fmt.Println("ok: no lost write, no repeated call, no growth")
	}
}

func soak(ctx context.Context, runs, clientCount int, seed uint64) error {
	s, err := startServer(ctx)
	if err != nil {
		return err
	}
	defer s.stop()
	clients, err := connectClients(ctx, s, clientCount)
	if err != nil {
		return err
	}
	started, killer := time.Now(), newKiller(s, seed)

	// The first fifth fills the caches and budgets, and gives the size to compare with.
	var sizes [2]size
	for i, share := range []int{runs / 5, runs - runs/5} {
		if err := killer.during(func() error { return clients.run(ctx, share) }); err != nil {
			return err
		}
		if err := clients.checkAndClearFiles(ctx); err != nil {
			return err
		}
		if sizes[i], err = s.sizeAtRest(); err != nil {
			return err
		}
	}
	fmt.Printf("%d runs from %d clients in %v: %s\n", runs, clientCount, time.Since(started).Round(time.Second), clients.tally())
	fmt.Printf("killed %d workers and %d upstreams\n", killer.workers, killer.upstreams)
	fmt.Printf("after a fifth: %v\nat the end:    %v\n", sizes[0], sizes[1])
	return errors.Join(clients.checkCalls(s), sizes[1].checkAgainst(sizes[0]))
}
