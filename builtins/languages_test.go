package builtins_test

import (
	"strings"
	"testing"

	"github.com/toolpipe/toolpipe/builtins"
	"github.com/toolpipe/toolpipe/internal/dev/fuzzing"
	"github.com/toolpipe/toolpipe/shell"
	"github.com/toolpipe/toolpipe/vfs"
)

// runBriefly fails on a panic in a command. The fuzzer itself reports a run that
// ignores its deadline.
func runBriefly(t *testing.T, source string, args ...string) {
	ctx := fuzzing.Context(t)
	sh := shell.New(shell.Config{FS: vfs.New(1 << 20), Commands: builtins.All(), Note: func(text string) {
		if strings.HasPrefix(text, "bash: internal error") {
			t.Error(text)
		}
	}})
	sh.Run(ctx, shell.Script{Source: source, Args: args})
}

func FuzzAwk(f *testing.F) {
	for _, program := range []string{
		`NR==1,/c/ { $5 = toupper($1) substr($2, 2, 3); NF--; s += $3 ^ 2 % 7; print $0, s > "o" } END { print NR; exit 1 }`,
		`function f(a, n) { if (n) a[n][1] = f(a, n-1); return n } BEGIN { f(x, 2); for (k in x) delete x[k]; print length(x) }`,
		`{ printf "%-5s %*d %.2e %c %x %%\n", $1, 4, $2, $3, $1, -1; gsub(/[a-c]+/, "<&>"); print gensub(/(.)(.)/, "\\2\\1", 2) }`,
		`BEGIN { RS = "\n+|,"; FPAT = "[^ ]*"; PROCINFO["sorted_in"] = "@val_num_desc" } { split($0, a, //, s); asorti(a, b); print RT }`,
		`BEGIN { FIELDWIDTHS = "1 2:1 *"; while ((getline l < "f") > 0) print l; "echo a" | getline; close("f"); CONVFMT = OFMT = "%d" }`,
		`{ match($0, /(a)|é/, m); switch ($1) { case /a/: next; default: do i++; while (i < 2) } print strftime("%F", mktime($0)), lshift(1, $2) }`,
	} {
		f.Add(program, "a 12 3.5\n\nc é,\"x\" -1e3")
	}
	f.Fuzz(func(t *testing.T, program, input string) {
		runBriefly(t, `echo "$2" >f; awk -- "$1" f; awk --csv -b -- "$1" f`, program, input)
	})
}

func FuzzDate(f *testing.F) {
	f.Add("2024-02-29T12:30:45.5+05:30 + 1 month ago", "%F %T.%3N %:::z %-d %_10B %^a %s", "America/New_York")
	f.Add("last fri 3pm EST", "%G-%V %Ey %#Z %+6Y %q", "CET-1CEST,M3.5.0,M10.5.0/3")
	f.Add(`TZ="Asia/Tokyo" Jan 5, 99 (note) third day`, "%c", "<+03>-3")
	f.Add("@-1.5", "%020s", "")
	f.Add("1/2/2020 20200102 17-JUN-1992", "%", ":UTC")
	f.Fuzz(func(t *testing.T, date, format, zone string) {
		runBriefly(t, `export TZ=$3; date -d "$1" "+$2"; date "+$2"`, date, format, zone)
	})
}

func FuzzBc(f *testing.F) {
	for _, seed := range []string{
		`scale=5; 1/3 + 2^-2 % 7; sqrt(2); length(1.50); last`, `s(1); c(2); a(.5); l(3); e(-1); j(1,2)`,
		`ibase=16; obase=14; FF.8; -A`, `for (i=0; i<3; i++) { if (i==1 || !i) continue else print i, "\n" }; while (1) break`,
		"define f(n, *a[]) { auto b[]; a[n] += 1; if (n) return f(n-1, a[]); return }\nf(2, x[]) /* c */; halt",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, program string) { runBriefly(t, `bc -l <<<"$1"`, program) })
}

func FuzzExpr(f *testing.F) {
	f.Add(`( 1 + 2 ) * -3 % 2 >= a | length é & + match`)
	f.Add(`substr héllo 2 3 : \(.\)l* / index abc c`)
	f.Fuzz(func(t *testing.T, words string) { runBriefly(t, `set -f; expr $1`, words) })
}

func TestLanguagesRefuseByName(t *testing.T) {
	for _, script := range []string{
		`bc <<<'9^999999999'`, `bc <<<'scale=10^9; 1/3'`, `bc <<<'x=2; while (1) x*=x'`, `bc -l <<<'e(10^9)'`, `bc -l <<<'j(0, 10^9)'`,
		`awk 'BEGIN { PROCINFO["NONFATAL"] = 1 }'`, `awk 'BEGIN { PROCINFO["-", "READ_TIMEOUT"] = 1 }'`, `awk 'BEGIN { print 1 |& "cat" }'`,
		`awk 'BEGIN { print length(SYMTAB) }'`, `awk -M 1`, `date -s now`,
	} {
		if got := run(t, script+" 2>/dev/null"); got.status == 0 || !strings.Contains(strings.Join(got.notes, ""), "is not supported") {
			t.Errorf("%s: got %+v", script, got)
		}
	}
}
