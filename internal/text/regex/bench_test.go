package regex

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"
)

func sampleLog() (log []byte) {
	r := rand.New(rand.NewPCG(7, 8))
	word := func() string {
		return pick(r, "cache", "timeout", "deploy", "refused", "queue", "token", "retry", "build")
	}
	for n := range 10_000 {
		log = fmt.Appendf(log, "2026-01-01T00:%02d:%02dZ %s user=u%d path=/api/%s status=%s ms=%d %s %s\n", n/60%60, n%60,
			pick(r, "INFO", "INFO", "INFO", "WARN"), r.IntN(5000), word(), pick(r, "200", "200", "200", "503"), r.IntN(900), word(), word())
	}
	return log
}

func BenchmarkFindLine(b *testing.B) {
	log := sampleLog()
	for _, c := range []struct {
		name, pattern string
		opts          Options
	}{
		{"literal", `status=503`, basic},
		{"absent", `panic`, basic},
		{"rare", `WARN user=u7 `, basic},
		{"folded", `user=u[0-9]+7 .*(timeout|refused)`, Options{Syntax: Extended, FoldCase: true}},
		{"alternatives", `error|fatal|panic`, extended},
		{"classes", `[a-z]+[0-9]{5}`, extended},
		{"lookbehind", `(?<=ms=)\d\b`, perl},
		{"backref", `(\w+) \1$`, extended},
	} {
		b.Run(c.name, func(b *testing.B) {
			re, _ := Compile(c.pattern, c.opts)
			b.SetBytes(int64(len(log)))
			for b.Loop() {
				for pos, end := 0, 0; end >= 0; pos += end + 1 {
					_, end, _ = re.FindLine(log[pos:], '\n')
				}
			}
		})
	}
}

func BenchmarkSubmatches(b *testing.B) {
	log := sampleLog()
	for name, pattern := range map[string]string{
		"prefix": `user=u([0-9]+)`, "fields": `^([^ ]+) ([A-Z]+) (.*)$`, "greedy": `.*ms=([0-9]+).*`, "trim": ` +$`,
	} {
		b.Run(name, func(b *testing.B) {
			re, _ := Compile(pattern, extended)
			b.SetBytes(int64(len(log)))
			groups := make([]int, 8)
			for b.Loop() {
				for line := range bytes.Lines(log) {
					_, _ = re.Submatches(line[:len(line)-1], 0, groups)
				}
			}
		})
	}
}

func BenchmarkCompileAndMatch(b *testing.B) {
	for b.Loop() {
		re, _ := compile([]string{`^\s*(def|class) \w+`}, extended)
		_, _ = re.MatchString("  class Store:")
	}
}
