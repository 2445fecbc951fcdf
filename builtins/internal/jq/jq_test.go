package jq

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/toolpipe/toolpipe/builtins/internal/jsonval"
	"github.com/toolpipe/toolpipe/internal/dev/fuzzing"
)

func outputs(ctx context.Context, source string, input value) (string, error) {
	program, err := Compile(source, Options{})
	if err != nil {
		return "", err
	}
	var out []byte
	err = program.Runner(ctx, Host{}).Run(input, func(v value) error {
		out = jsonval.Append(out, v)
		return nil
	})
	return string(out), err
}

func TestEveryBuiltinCompiles(t *testing.T) {
	names, _ := natives()["builtins/0"](nil).one(nil, nil)
	for _, signature := range names.(*array).Items() {
		call, arity, _ := strings.Cut(signature.(string), "/")
		if arity != "0" {
			call += "(." + strings.Repeat(";.", int(arity[0]-'1')) + ")"
		}
		if _, err := Compile(call, Options{}); err != nil {
			t.Errorf("%s: %v", signature, err)
		}
	}
}

// accumulations build a value from %d items, one update at a time.
var accumulations = []string{
	`[range(%d) | {id: .}] | INDEX(.id)`,
	`reduce range(%d) as $i ({}; .["k\($i / 2 | floor)"] += 1)`,
	`reduce range(%d) as $i ({}; if has("k\($i)") then . else . + {"k\($i)": length} end)`,
	`reduce range(%d) as $i ([]; . + [$i])`,
	`reduce range(%d) as $i ({}; .n += 1 | .by["k\($i %% 3)"] += [$i])`,
	`reduce range(%d) as $i (""; . + "item ")`,
	`[range(%d)] | .[] |= . + 1`,
	`[range(%d) | [.]] | add`,
	`[range(%d)] | del(.[] | select(. %% 2 == 0))`,
}

// Bytes allocated stand in for time, which a busy machine would blur.
func TestAccumulationIsLinear(t *testing.T) {
	cost := func(source string) uint64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		if _, err := outputs(t.Context(), source+" | length", nil); err != nil {
			t.Fatal(err)
		}
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	for _, source := range accumulations {
		if small, large := cost(fmt.Sprintf(source, 2000)), cost(fmt.Sprintf(source, 20000)); large > 20*small {
			t.Errorf("%s: %d bytes, and %d for ten times the items", source, small, large)
		}
	}
}

func TestEndlessProgramsEndWithTheContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, source := range []string{
		`repeat(empty)`, `range(infinite) | empty`, `until(false; .)`, `try (recurse(.) | empty)`,
		`def f: if . < 99 then (. + 1 | f) + (. + 1 | f) else 0 end; 0 | f`, `reduce range(99) as $i (0; [., .]) | .. | empty`,
	} {
		if _, err := outputs(ctx, source, nil); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: %v", source, err)
		}
	}
}

func TestProgramsAreShareable(t *testing.T) {
	var all sync.WaitGroup
	for i := range 8 {
		all.Go(func() {
			got, err := outputs(t.Context(), `tostring as $k | {a: 1} | .[$k] = ($k | test($k)) | . + {b: 2}`, jsonval.Int(i))
			if want := fmt.Sprintf(`{"a":1,"%d":true,"b":2}`, i); got != want || err != nil {
				t.Errorf("got %s, %v; want %s", got, err, want)
			}
		})
	}
	all.Wait()
}

func FuzzPrograms(f *testing.F) {
	for _, seed := range []string{
		`.a[1:] |= map(tostring)`, `def f($x; g): $x | g; f(.a[]; . as [$y] ?// $y | {$y})`, `label $l | foreach .. as {a: $x} (0; 1; break $l)`,
		`.b | sub("(?<x>.)"; "\(.x)"; "g") | strptime("%Y-%j %z")`, `del(.a[0], .c) | [paths, tostream] | sort_by(.[0])`, `try @sh "\(.a)" catch -1.e3`,
	} {
		f.Add(seed)
	}
	greedy := regexp.MustCompile(`\d{3}|\de|inf|repeat|while|until|recurse|now`)
	f.Fuzz(func(t *testing.T, source string) {
		if greedy.MatchString(strings.ToLower(source)) {
			t.Skip("may only use up memory")
		}
		ctx := fuzzing.Context(t)
		const text = `{"a":[1,[2.50],{"a":null}],"b":"é-1","c":true}`
		input, _ := jsonval.Parse(text)
		if _, err := outputs(ctx, source, input); errors.Is(err, errEmpty) || errors.Is(err, errEnough) {
			t.Errorf("%v left the package", err)
		}
		if got := jsonval.Text(input); got != text {
			t.Errorf("the input became %s", got)
		}
	})
}

func BenchmarkAccumulate(b *testing.B) {
	for i, source := range accumulations {
		for _, n := range []int{10_000, 100_000} {
			b.Run(fmt.Sprintf("%d/%d", i, n), func(b *testing.B) {
				for b.Loop() {
					if _, err := outputs(b.Context(), fmt.Sprintf(source, n)+" | length", nil); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func BenchmarkRecords(b *testing.B) {
	text, err := outputs(b.Context(), `[range(20000) | {id: ., title: "issue number \(.) of the many", state: ["open", "closed"][. % 2],
		user: {login: "u\(. * 7 % 500)", id: (. * 31)}, labels: [{name: "bug"}, {name: "cache"}], body: ("some words " * 28)}]`, nil)
	if err != nil {
		b.Fatal(err)
	}
	for _, test := range [][2]string{
		{"decode", `length`}, {"encode", `.`}, {"filter", `.[] | select(.state == "open") | {id, title}`},
		{"group", `group_by(.user.login) | map(length)`}, {"sort", `sort_by(.title)[0]`}, {"regex", `map(.title | gsub("\\d+"; "N")) | length`},
	} {
		b.Run(test[0], func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				input, _ := jsonval.NewDecoder(strings.NewReader(text)).Next()
				if _, err := outputs(b.Context(), test[1], input); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
