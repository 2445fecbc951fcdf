package builtins_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/toolpipe/toolpipe/builtins"
	"github.com/toolpipe/toolpipe/shell"
	"github.com/toolpipe/toolpipe/vfs"
)

// These commands, or these answers, have no recording from a real program.
func TestTextCommandsOfOurOwn(t *testing.T) {
	for script, want := range map[string]string{
		`printf 'b\na\n' > f; sort f | sponge f; echo c | sponge -a f; sponge < f`:                                   "a\nb\nc\n",
		`printf '\357\273\277a\r\nb\rc\nd\r' | dos2unix`:                                                             "a\nb\rc\nd\r",
		`printf 'a\nb\r\nc' > f; unix2dos f 2>&1; cat f`:                                                             "unix2dos: converting file f to DOS format...\na\r\nb\r\nc",
		`printf 'a\r\nb' > f; dos2unix -q -e -n f g; cat f g`:                                                        "a\r\nba\nb\n",
		`printf '\0\r\n' > f; dos2unix f 2>&1; cat f; dos2unix -qf f; cat f`:                                         "dos2unix: Skipping binary file f\n\x00\r\n\x00\n",
		`dos2unix nope 2>&1; echo $?`:                                                                                "dos2unix: nope: No such file or directory\n1\n",
		`printf 'a\377é\n' | rev`:                                                                                    "é\xffa\n",
		`seq 3 > f; printf '%s\n' '--- f' '+++ f' '@@ -1 +1 @@' -1 +a ' 2' '@@ -3 +3 @@' -3 +c | patch >&2; echo $?`: "1\n",
		`seq 4 | split -n l/2/2`:                                                                                     "3\n4\n",
		`echo 'a   b c' | column -t -l2 -o '|'`:                                                                      "a|b c\n",
	} {
		if got := run(t, script); got.stdout != want {
			t.Errorf("%s\ngot %+v, want %q", script, got, want)
		}
	}
}

func TestTextRefusalsAreNoted(t *testing.T) {
	for _, line := range []string{"sort --debug", "column -t -W 1", "diff -l a b", "patch --merge", "strings -d", "iconv -t UTF-7", "dos2unix -ih"} {
		got := run(t, line+" 2>/dev/null")
		if got.status == 0 || len(got.notes) != 1 || !strings.Contains(got.notes[0], "is not supported") {
			t.Errorf("%s gave %+v", line, got)
		}
	}
}

// Each step waits until tail has shown the one before.
func TestTailFollowsTruncationAndReplacement(t *testing.T) {
	got := run(t, `
		await() { until grep -q "$1" out; do sleep 0.005; done; }
		echo first > f; : > out
		tail -F f >> out 2>&1 &
		await first; echo 2nd > f
		await 2nd; echo third > g; mv g f
		await third; kill $!; cat out`)
	want := "first\ntail: f: file truncated\n2nd\ntail: 'f' has been replaced;  following new file\nthird\n"
	if got.stdout != want {
		t.Errorf("got %+v, want %q", got, want)
	}
}

func TestPatchUndoesDiff(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func() string {
		var b strings.Builder
		for range random.IntN(25) {
			b.WriteString([]string{`a\n`, `b\n`, `\n`, `-- x\n`, `\t@@\n`, `c`}[random.IntN(6)])
		}
		return b.String()
	}
	for round := range 200 {
		format := []string{"-u", "-U1", "-U0", "-c", "--normal"}[round%5]
		script := fmt.Sprintf(`printf -- '%s' | tee a > f; printf -- '%s' > b; diff %s a b > p
			patch -s f p && cmp f b && patch -sR f p && cmp f a`, text(), text(), format)
		if got := run(t, script); got.status != 0 || got.stdout+got.stderr != "" {
			t.Fatalf("%s\ngave %+v", script, got)
		}
	}
}

// FuzzTextOperands feeds the small languages of the text commands, which must not panic.
func FuzzTextOperands(f *testing.F) {
	scripts := []string{
		`tr -s -- "$1" "$2" < f; tr -cd -- "$1" < f`,
		`cut -d, -f "$1" f; cut --complement -c "$2" f`,
		`diff --changed-group-format="$1" --line-format="$2" f - <<< a`,
		`join -o "$1" -t "$2" f f; paste -d "$1" f f`,
		`csplit -b "$1" f "$2"`,
		`tac -r -s "$1" f; fmt -p "$2" f; envsubst "$1" <<< "$2"`,
		`column -t -s "$1" -O "$2" f`,
	}
	for which, seed := range [][2]string{
		{`a-c[:upper:]\101[=x=]`, `[x*2][y*]`}, {"1,3-", "-2,4"}, {"%(n=1?%<:%03dF)", `%c'\012'%l`}, {"0,1.2", ","},
		{"%02x.txt", "/b/-1"}, {"[^a]+", " ${A}$b"}, {",é", "2,-"},
	} {
		f.Add(uint8(which), seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, which uint8, first, second string) {
		quote := strings.NewReplacer("'", `'\''`, "\x00", "")
		script := fmt.Sprintf("printf 'a,b c\\n\\nb,é' > f; set -- '%s' '%s'; { %s; } > /dev/null",
			quote.Replace(first), quote.Replace(second), scripts[int(which)%len(scripts)])
		if got := run(t, script); got.status > 2 || strings.Contains(got.stderr, "runtime error") {
			t.Errorf("%s\ngave %+v", script, got)
		}
	})
}

func BenchmarkText(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	var log strings.Builder
	for n := range 150000 {
		fmt.Fprintf(&log, "2026-01-01T00:%02d:%02dZ INFO user=u%d path=/api/cache status=200 ms=%d retry index build\n",
			n/60%60, n%60, random.IntN(5000), random.IntN(900))
	}
	sh := shell.New(shell.Config{FS: vfs.New(256 << 20), Commands: builtins.All()})
	sh.Run(b.Context(), shell.Script{Source: "cat > log", Stdin: strings.NewReader(log.String()), Stdout: io.Discard, Stderr: io.Discard})
	for _, bench := range []struct{ name, script string }{
		{"top", "cut -d' ' -f3 log | sort | uniq -c | sort -k1,1nr -k2 | head -3"},
		{"cat", "cat log"}, {"head", "head -n 100000 log"}, {"tail", "tail log"}, {"lines", "wc -l log"}, {"words", "wc log"},
		{"tr", "tr a-z A-Z < log"}, {"sort", "sort log"}, {"small", "echo 1 | tr 1 2 | sort | head -1"},
	} {
		b.Run(bench.name, func(b *testing.B) {
			for b.Loop() {
				if result := sh.Run(b.Context(), shell.Script{Source: bench.script, Stdout: io.Discard, Stderr: io.Discard}); result.Status != 0 {
					b.Fatal(result)
				}
			}
		})
	}
}
