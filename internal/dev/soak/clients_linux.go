package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/errgroup"
)

// clients run numbered scripts, and remember what each was told had happened.
type clients struct {
	url      string
	through  http.RoundTripper
	sessions []*mcp.ClientSession
	lastID   atomic.Int64

	mu       sync.Mutex
	wrote    []int // runs that were told of a line in their workspace's log
	called   []int // runs that were told of a call that succeeded
	byStatus map[int]int
}

var connections = &http.Transport{MaxIdleConnsPerHost: 256}

type bearer struct {
	token string
	next  http.RoundTripper
}

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+b.token)
	return b.next.RoundTrip(r)
}

func connectClients(ctx context.Context, url string, through http.RoundTripper, count int) (*clients, error) {
	c := &clients{url: url, through: through, sessions: make([]*mcp.ClientSession, count), byStatus: map[int]int{}}
	for client := range count {
		if err := c.connect(ctx, client); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *clients) connect(ctx context.Context, client int) error {
	versions := []string{"2025-06-18", "2025-11-25", "2026-07-28"}
	transport := &mcp.StreamableClientTransport{Endpoint: c.url, HTTPClient: &http.Client{Transport: bearer{tokens[client%len(tokens)], c.through}}}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "soak", Version: "1"}, nil).
		Connect(ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: versions[client%len(versions)]})
	if err == nil {
		c.sessions[client] = session
	}
	return err
}

var errNotRun = errors.New("nothing was run")

// execute runs a script in a client's own workspace.
func (c *clients) execute(ctx context.Context, client int, script string) (text string, status int, err error) {
	result, err := c.sessions[client].CallTool(ctx, &mcp.CallToolParams{Name: "execute",
		Arguments: map[string]any{"script": script, "workspace": strconv.Itoa(client)}})
	if err != nil {
		return "", 0, err
	}
	text = result.Content[0].(*mcp.TextContent).Text
	run, _ := result.Meta["toolpipe/run"].(map[string]any)
	code, ran := run["exitCode"].(float64)
	if !ran {
		return text, 0, fmt.Errorf("%w: %s", errNotRun, text)
	}
	return text, int(code), nil
}

func (c *clients) run(ctx context.Context, runs int, one func(ctx context.Context, client, id int) error) error {
	var left atomic.Int64
	left.Store(int64(runs))
	group, ctx := errgroup.WithContext(ctx)
	for client := range c.sessions {
		group.Go(func() error {
			for left.Add(-1) >= 0 {
				if err := one(ctx, client, int(c.lastID.Add(1))); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// Each script ends with one of these in turn. All print 5050.
var endings = []string{
	"seq 100 | jq -s add",
	"seq 100 > numbers; awk '{s += $1} END {print s}' numbers",
	"sleep 0.02 & sleep 0.02 & wait; echo $((101 * 50))",
	"yes 5050 | head -1",
}

func (c *clients) runOne(ctx context.Context, client, id int) error {
	script := fmt.Sprintf("set -e; echo %d >> log; echo wrote; up.place --id %[1]d > placed; jq .id placed; %s", id, endings[id%len(endings)])
	text, status, err := c.execute(ctx, client, script)
	if err != nil {
		return err
	}
	called := fmt.Sprintf("wrote\n%d\n", id)
	explained := status == 137 && strings.Contains(text, "worker was killed") || status == 1 && strings.Contains(text, "up.place")
	if status == 0 && text != called+"5050\n" || status != 0 && !explained {
		return fmt.Errorf("run %d gave status %d and %q", id, status, text)
	}
	c.record(id, status, strings.HasPrefix(text, "wrote\n"), strings.HasPrefix(text, called))
	return nil
}

// record keeps what a run was told.
func (c *clients) record(id, status int, wrote, called bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byStatus[status]++
	if wrote {
		c.wrote = append(c.wrote, id)
	}
	if called {
		c.called = append(c.called, id)
	}
}

func (c *clients) tally() string {
	var parts []string
	for _, status := range slices.Sorted(maps.Keys(c.byStatus)) {
		parts = append(parts, fmt.Sprintf("%d with status %d", c.byStatus[status], status))
	}
	return strings.Join(parts, ", ")
}

func (c *clients) checkAndClearFiles(ctx context.Context) error {
	var logs strings.Builder
	for client := range c.sessions {
		// The call waits for the upstream, so that the server is measured with it running.
		text, status, err := c.execute(ctx, client, "touch log; cat log; rm log; up.place --help > /dev/null")
		if err != nil || status != 0 {
			return fmt.Errorf("cannot read a workspace: %s: %w", text, err)
		}
		logs.WriteString(strings.TrimPrefix(text, "(no output)"))
	}
	wrote := c.wrote
	c.wrote = nil
	return checkOnce("the workspaces' files", strings.Fields(logs.String()), wrote)
}

func (c *clients) checkCalls(ctx context.Context, s site) error {
	received, receivedErr := readReceived(s.path("received"))
	audit, auditErr := s.command(ctx, "home", "audit", "--json", "--decision", "allow").Output()
	var logged, arrived []string
	for _, match := range regexp.MustCompile(`"arguments":\{"id":(-?\d+)\}`).FindAllStringSubmatch(string(audit), -1) {
		logged = append(logged, match[1])
	}
	var sent []int
	for _, call := range received {
		sent, arrived = append(sent, call.id), append(arrived, strconv.Itoa(call.id))
	}
	fmt.Printf("the upstream received %d calls, and the audit log has %d\n", len(sent), len(logged))
	return errors.Join(receivedErr, auditErr, checkOnce("what the upstream received", arrived, c.called), checkOnce("the audit log", logged, sent))
}

// checkOnce checks that found holds each id that is wanted, and none twice.
func checkOnce(where string, found []string, wanted []int) error {
	seen := map[string]bool{}
	for _, id := range found {
		if seen[id] {
			return fmt.Errorf("run %s is twice in %s", id, where)
		}
		seen[id] = true
	}
	for _, id := range wanted {
		if !seen[strconv.Itoa(id)] {
			return fmt.Errorf("run %d is missing from %s", id, where)
		}
	}
	return nil
}
