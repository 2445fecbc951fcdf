package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/toolpipe/toolpipe/internal/dev/testdb"
)

// The runs want more of up.scarce than this.
const (
	scarcePerMinute = 60
	scarceParallel  = 1
)

// A fleet is replicas behind a round-robin balancer, and their database.
type fleet struct {
	site
	db       *testdb.Server
	replicas []atomic.Pointer[server]
	turn     atomic.Int64

	killed, crashed             int
	cutOff, refused, knownAgain atomic.Int64
}

func (f *fleet) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.URL, _ = url.Parse(f.replicas[int(f.turn.Add(1))%len(f.replicas)].Load().url)
	return connections.RoundTrip(r)
}

func soakReplicas(ctx context.Context, count, runs, clientCount int, seed uint64) error {
	db, err := testdb.New()
	if err != nil {
		return err
	}
	defer db.Remove()
	f := &fleet{db: db, replicas: make([]atomic.Pointer[server], count)}
	rates := []object{{"tool": "up.scarce", "perMinute": scarcePerMinute, "parallel": scarceParallel}}
	f.site, err = newSite(ctx, object{"store": db.URL, "policy": object{"allow": []string{"up.*"}, "rates": rates}})
	defer os.RemoveAll(f.folder)
	if err != nil {
		return err
	}
	var starting errgroup.Group // at once, on a database with no schema
	for i := range count {
		starting.Go(func() error { return f.replace(ctx, i) })
	}
	if err := starting.Wait(); err != nil {
		return err
	}
	defer func() {
		for i := range count {
			f.replicas[i].Load().stop(syscall.SIGTERM)
		}
	}()
	clients, err := connectClients(ctx, "http://localhost/mcp", f, clientCount)
	if err != nil {
		return err
	}
	started := time.Now()
	done, wrecked := make(chan struct{}), make(chan error)
	go func() { wrecked <- f.wreck(ctx, rand.New(rand.NewPCG(seed, 0)), done) }()
	err = clients.run(ctx, runs, func(ctx context.Context, client, id int) error { return f.runOne(ctx, clients, client, id) })
	close(done)
	if err := errors.Join(err, <-wrecked); err != nil {
		return err
	}
	fmt.Printf("%d runs from %d clients on %d replicas in %v: %s\n", runs, clientCount, count, time.Since(started).Round(time.Second), clients.tally())
	fmt.Printf("killed %d replicas, and crashed the database %d times\n", f.killed, f.crashed)
	fmt.Printf("sent again: %d requests that failed and %d that were refused; %d of them were then known as lost, and not run\n",
		f.cutOff.Load(), f.refused.Load(), f.knownAgain.Load())
	return errors.Join(f.checkFiles(ctx, clients), clients.checkCalls(ctx, f.site), f.checkRate())
}

// replace starts a replica that has nothing of the one before it.
func (f *fleet) replace(ctx context.Context, i int) error {
	s, err := f.start(ctx, fmt.Sprintf("replica-%d-%d", i, f.killed))
	if err == nil {
		f.replicas[i].Store(s)
	}
	return err
}

// wreck kills three replicas for each crash of the database.
func (f *fleet) wreck(ctx context.Context, random *rand.Rand, done <-chan struct{}) (err error) {
	for round := 1; err == nil; round++ {
		select {
		case <-done:
			return nil
		case <-time.After(time.Duration(2000+random.IntN(8000)) * time.Millisecond):
		}
		if round%4 == 0 {
			f.crashed++
			f.db.Stop()
			time.Sleep(time.Duration(random.IntN(3000)) * time.Millisecond)
			err = f.db.Start()
		} else {
			f.killed++
			victim := random.IntN(len(f.replicas))
			f.replicas[victim].Load().stop(syscall.SIGKILL)
			err = f.replace(ctx, victim)
		}
	}
	return err
}

// insist sends a script until it has a result, as a careless client would.
func (f *fleet) insist(ctx context.Context, c *clients, client int, script string) (text string, status int, err error) {
	for {
		text, status, err = c.execute(ctx, client, script)
		switch {
		case err == nil || ctx.Err() != nil || strings.Contains(text, "this call was made before"):
			return text, status, err
		case errors.Is(err, errNotRun) && !strings.Contains(text, "the database"):
			return text, status, err
		case errors.Is(err, errNotRun):
			f.refused.Add(1)
			time.Sleep(200 * time.Millisecond)
		default:
			f.cutOff.Add(1)
			_ = c.connect(ctx, client) // if this fails, so does the next try
		}
	}
}

func (f *fleet) runOne(ctx context.Context, c *clients, client, id int) error {
	script := fmt.Sprintf("set -e; echo %d >> log; up.place --id %[1]d > /tmp/placed; jq .id /tmp/placed; %s", id, endings[id%len(endings)])
	if id%10 == 0 {
		script += fmt.Sprintf("; timeout 0.5 up.scarce --id=-%d > /dev/null 2>&1 || true", id)
	}
	text, status, err := f.insist(ctx, c, client, script)
	if errors.Is(err, errNotRun) && strings.Contains(text, fmt.Sprintf(`up.place {"id":%d}`, id)) {
		f.knownAgain.Add(1)
		return nil
	} else if err != nil {
		return err
	}
	called := strings.HasPrefix(text, fmt.Sprintf("%d\n5050\n", id))
	explained := strings.Contains(text, "postgres://") || strings.Contains(text, "given up as lost")
	if status == 0 && !called || status != 0 && !explained {
		return fmt.Errorf("run %d gave status %d and %q", id, status, text)
	}
	c.record(id, status, status == 0, called)
	return nil
}

// checkFiles also reads the copies that are set aside where a change that was not acknowledged arrived late.
func (f *fleet) checkFiles(ctx context.Context, c *clients) error {
	var lines []string
	for client := range c.sessions {
		text, status, err := f.insist(ctx, c, client, "sort -u log*; echo end")
		logged, _, whole := strings.Cut(text, "end\n")
		if err != nil || status != 0 || !whole {
			return fmt.Errorf("cannot read a workspace: %s: %w", text, err)
		}
		lines = append(lines, strings.Fields(logged)...)
	}
	return checkOnce("the workspaces' files", lines, c.wrote)
}

func (f *fleet) checkRate() error {
	calls, err := readReceived(f.path("received"))
	calls = slices.DeleteFunc(calls, func(call arrival) bool { return call.tool != "scarce" })
	slices.SortFunc(calls, func(a, b arrival) int { return cmp.Compare(a.began, b.began) })
	var inMinute, atOnce int
	for i, call := range calls {
		recent, open := 0, 0
		for _, earlier := range calls[:i+1] {
			if call.began-earlier.began < int64(time.Minute) {
				recent++
			}
			if earlier.end > call.began {
				open++
			}
		}
		inMinute, atOnce = max(inMinute, recent), max(atOnce, open)
	}
	fmt.Printf("up.scarce got %d calls: at most %d in a minute (the rate is %d), and %d at once (%d)\n", len(calls), inMinute, scarcePerMinute, atOnce, scarceParallel)
	if inMinute > scarcePerMinute || atOnce > scarceParallel {
		return errors.New("a rate was exceeded")
	}
	return err
}
