package diff

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
)

func randomText(random *rand.Rand, lines, kinds int) (text []byte) {
	for range lines {
		text = fmt.Appendf(text, "line %d\n", random.IntN(kinds))
	}
	return text
}

func commonLength(a, b [][]byte) int {
	row := make([]int, len(b)+1)
	for _, x := range a {
		diagonal := 0
		for j, y := range b {
			if bytes.Equal(x, y) {
				diagonal++
			}
			row[j+1], diagonal = max(row[j], row[j+1], diagonal), row[j+1]
		}
	}
	return row[len(b)]
}

// kept checks that the lines outside the changes are equal, and counts them.
func kept(t *testing.T, s *Script) (count int) {
	t.Helper()
	for spans, changed := range s.groups() {
		if changed {
			continue
		}
		if count += spans[0].len(); !bytes.Equal(bytes.Join(s.text(0, spans[0]), nil), bytes.Join(s.text(1, spans[1]), nil)) {
			t.Fatalf("lines %v and %v are kept, but differ", spans[0], spans[1])
		}
	}
	return count
}

func TestScriptsAreRightAndMinimalOnesShortest(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for round := range 1000 {
		kinds := 1 + random.IntN(30)
		before, after := randomText(random, random.IntN(60), kinds), randomText(random, random.IntN(60), kinds)
		options := Options{Minimal: round%2 == 0, Horizon: round % 5}
		s, _ := Compare(t.Context(), before, after, &options)
		if got, most := kept(t, s), commonLength(s.lines[0], s.lines[1]); options.Minimal && got != most {
			t.Fatalf("kept %d lines of a possible %d:\n%s--\n%s", got, most, before, after)
		}
	}
}

func TestExpensiveSearchSettlesForAGuess(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	s, err := Compare(t.Context(), randomText(random, 6000, 200), randomText(random, 6000, 200), &Options{})
	if err != nil || kept(t, s) == 0 {
		t.Errorf("nothing was kept; error %v", err)
	}
}

func TestCompareStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	random := rand.New(rand.NewPCG(7, 8))
	if _, err := Compare(ctx, randomText(random, 9000, 9), randomText(random, 9000, 9), &Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got error %v", err)
	}
}

func BenchmarkCompare(b *testing.B) {
	before := randomText(rand.New(rand.NewPCG(1, 2)), 150000, 1e6)
	after := bytes.ReplaceAll(before, []byte("77\n"), []byte("78\n"))
	b.SetBytes(int64(len(before)))
	for b.Loop() {
		_, _ = Compare(b.Context(), before, after, &Options{})
	}
}
