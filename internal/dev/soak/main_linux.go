// Soak drives one `toolpipe serve --http` on loopback with many clients, while it kills
// the server's workers and upstream at random. It then checks that no write was lost, no
// call was repeated, and the server has not grown. It needs Linux.
//
// With -replicas, that many servers share a PostgreSQL of the soak's own. It kills them and
// crashes the database, and also checks that no rate was exceeded.
//
//	go run ./internal/dev/soak [-replicas 3] [-runs 10000] [-clients 32] [-seed 1] [-within 20m]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"syscall"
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
	replicas := flag.Int("replicas", 0, "how many replicas, in place of one server on its own")
	flag.Parse()
	if flag.Arg(0) == upstreamRole {
		playUpstream(flag.Arg(1))
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), *within)
	var err error
	if *replicas > 0 {
		err = soakReplicas(ctx, *replicas, *runs, *clients, *seed)
	} else {
		err = soak(ctx, *runs, *clients, *seed)
	}
	cancel()
	if err != nil {
		log.Fatal("FAILED: ", err)
	}
	fmt.Println("ok")
}

func soak(ctx context.Context, runs, clientCount int, seed uint64) error {
	site, err := newSite(ctx, object{"policy": object{"allow": []string{"up.*"}}})
	defer os.RemoveAll(site.folder)
	if err != nil {
		return err
	}
	s, err := site.start(ctx, "home")
	if err != nil {
		return err
	}
	defer s.stop(syscall.SIGTERM)
	clients, err := connectClients(ctx, s.url, connections, clientCount)
	if err != nil {
		return err
	}
	started, killer := time.Now(), newKiller(s, seed)

	// The first fifth fills the caches and budgets, and gives the size to compare with.
	var sizes [2]size
	for i, share := range []int{runs / 5, runs - runs/5} {
		if err := killer.during(func() error { return clients.run(ctx, share, clients.runOne) }); err != nil {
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
	return errors.Join(clients.checkCalls(ctx, site), sizes[1].checkAgainst(sizes[0]))
}
