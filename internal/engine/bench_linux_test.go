package engine

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/internal/dev/testdb"
	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell"
)

// BenchmarkStore times whole runs on each kind of store, one at a time and then 16 at once.
// For PostgreSQL it also gives the processor time that the database spends on a run.
func BenchmarkStore(b *testing.B) {
	db := testdb.For(b)
	configs := map[string]Config{
		"memory":   {},
		"sqlite":   {Store: filepath.Join(b.TempDir(), "store.db")},
		"postgres": {Store: db.URL, Database: db.URL},
	}
	scripts := map[string]string{
		"no change":  "echo hi",
		"one file":   "echo $RANDOM > f",
		"read":       "t.get",
		"write+file": "t.post > f$((RANDOM % 2)); echo $RANDOM > f",
	}
	for _, store := range []string{"memory", "sqlite", "postgres"} {
		e := openForBenchmark(b, configs[store])
		for _, name := range []string{"no change", "one file", "read", "write+file"} {
			run := func(workspace string) {
				r, err := e.Start(Request{Script: shell.Script{Source: scripts[name]}, Caller: workspace, Workspace: workspace})
				if err != nil {
					b.Error(err)
				} else if report := r.Attend(b.Context(), Attendant{}); report.Status != 0 {
					b.Error(report.Text)
				}
			}
			b.Run(store+"/"+name, func(b *testing.B) {
				run("w")
				for b.Loop() {
					run("w")
				}
			})
			b.Run(store+"/"+name+"/parallel", func(b *testing.B) {
				var clients atomic.Int32
				before := databaseTime(b, db)
				b.SetParallelism(8)
				b.RunParallel(func(pb *testing.PB) {
					for workspace := fmt.Sprint(clients.Add(1)); pb.Next(); {
						run(workspace)
					}
				})
				b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "runs/s")
				b.ReportMetric(float64((databaseTime(b, db)-before).Microseconds())/float64(b.N), "database-µs/op")
			})
		}
		_ = e.Close()
	}
}

func openForBenchmark(b *testing.B, c Config) *Engine {
	for name, readOnly := range map[string]bool{"t.get": true, "t.post": false} {
		c.Funcs = append(c.Funcs, NewFunc(capabilities.Func{Name: name, ReadOnly: readOnly},
			func(context.Context, map[string]any) (string, error) { return strings.Repeat("x", 1000), nil }))
	}
	c.Policy.Allow = []policy.Rule{{Tool: "t.post"}}
	if c.Database == "" {
		c.Audit = filepath.Join(b.TempDir(), "audit.jsonl")
	}
	e, err := Open(c)
	if err != nil {
		b.Fatal(err)
	}
	return e
}

// databaseTime is the processor time that the database's present processes have had.
func databaseTime(b *testing.B, db *testdb.Server) (total time.Duration) {
	var pids []int32
	if err := db.Query(`select array_agg(pid) from pg_stat_activity where pid <> pg_backend_pid()`, &pids); err != nil {
		b.Fatal(err)
	}
	for _, pid := range pids {
		var used time.Duration
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/schedstat", pid))
		_, _ = fmt.Sscan(string(text), &used)
		total += used
	}
	return total
}
