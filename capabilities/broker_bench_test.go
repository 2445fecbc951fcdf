package capabilities

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell/command"
)

// BenchmarkCall measures what the broker adds to a call whose source answers at once.
func BenchmarkCall(b *testing.B) {
	const full = `{"allow": [{"tool": "s.*", "when": ".repo == \"shop\""}], "redact": ["email", "phone", "card"], "rates": [{"tool": "s.*", "parallel": 4}]}`
	for _, c := range []struct{ name, policy, log string }{
		{"plain", `{}`, ""}, {"audit", `{}`, filepath.Join(b.TempDir(), "a")}, {"audit+when+rate+redact", full, filepath.Join(b.TempDir(), "b")},
	} {
		b.Run(c.name, func(b *testing.B) {
			broker, s := newRig(b, c.policy, Config{AuditPath: c.log, Limits: policy.Limits{ToolCalls: 1 << 30}})
			s.always(textResult(`{"by":"ann@example.com","log":"`+strings.Repeat("step done. ", 90)+`"}`, false))
			r := broker.Begin(RunOptions{})
			req := command.Request{Args: strings.Fields("s.get_checks --repo shop --pr-number 7")}
			for b.Loop() {
				if reply := r.Run(context.Background(), req); reply.Status != 0 {
					b.Fatal(reply.Stderr)
				}
			}
		})
	}
}

// BenchmarkSearch searches 10,000 tools of about 1 KB each, whose words are as unevenly used as a language's.
func BenchmarkSearch(b *testing.B) {
	vocabulary := strings.Fields("get list create update delete repository issue file user pull request merge message page search comment name branch")
	for i := range 20_000 {
		vocabulary = append(vocabulary, fmt.Sprintf("w%dq", i))
	}
	zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 2, uint64(len(vocabulary)-1))
	words := func(n int, separator string) string {
		picked := make([]string, n)
		for i := range picked {
			picked[i] = vocabulary[zipf.Uint64()]
		}
		return strings.Join(picked, separator)
	}
	broker, _ := newRig(b, `{"deny": ["*.delete_*"]}`, Config{})
	for server := range 100 {
		list := &source.List{}
		for i := range 100 {
			var properties []string
			for p := range 6 {
				properties = append(properties, fmt.Sprintf(`"%s%d":{"type":"string","description":"%s"}`, words(2, "_"), p, words(12, " ")))
			}
			list.Tools = append(list.Tools, source.Tool{
				Name: fmt.Sprint(words(3, "_"), i), Description: words(8, " ") + ". " + words(40, " "),
				InputSchema: []byte(`{"type":"object","properties":{` + strings.Join(properties, ",") + `}}`),
			})
		}
		addRecorder(b, broker, fmt.Sprint("server", server), &recorder{list: list})
	}
	search := func() {
		if _, err := broker.Search(context.Background(), Query{Text: "list the comments of a pull request, and " + words(4, " ")}); err != nil {
			b.Fatal(err)
		}
	}
	start := time.Now()
	search()
	first := time.Since(start)
	for b.Loop() {
		search()
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(first.Milliseconds()), "first-ms")
	b.ReportMetric(float64(memory.Sys>>20), "process-MB")
}
