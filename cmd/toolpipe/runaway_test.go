package main

import (
	"regexp"
	"strings"
	"testing"
)

// Each script would never end, or would take all memory, on a real machine.
var runaways = []struct{ script, limit string }{
	{`while :; do :; done`, "timeoutSeconds"},
	{`trap '' TERM INT; until false; do sleep 100; done`, "timeoutSeconds"},
	{`awk 'BEGIN { while (1) n++ }'`, "timeoutSeconds"},
	{`echo | sed ':a; ba'`, "timeoutSeconds"},
	{`jq -n 'last(repeat(0))'`, "timeoutSeconds"},
	{`mkfifo p; cat p`, "timeoutSeconds"},
	{`f() { f; }; f`, "memoryMB"},
	{`e='eval "$e"'; eval "$e"`, "memoryMB"},
	{`s=x; while :; do s=$s$s; done`, "memoryMB"},
	{`a=(x); while :; do a+=("${a[@]}"); done`, "memoryMB"},
	{`x=$(yes)`, "memoryMB"},
	{`: {1..9999}{1..9999}{1..9999}`, "memoryMB"},
	{`printf -v x '%2000000000s' ''`, "memoryMB"},
	{`jq -n '[range(1e9)]'`, "memoryMB"},
	{`jq -n '[] | .[5e8] = 1'`, "memoryMB"},
	{`jq -n 'def f: 1 + f; f'`, "memoryMB"},
	{`awk 'function f(n) { return 1 + f(n + 1) } BEGIN { f(0) }'`, "memoryMB"},
	{`awk 'BEGIN { s = "x"; while (1) s = s s }'`, "memoryMB"},
	{`echo x | sed ':a; G; h; ba'`, "memoryMB"},
	{`yes | sort`, "memoryMB"},
	{`f() { f & f & wait; }; f`, "jobs"},
	{`f() { f | f; }; f`, "jobs"},
	{`yes > made`, "filesMB"},
	{`mkdir made; for ((n = 0; ; n++)); do : > made/$n; done`, "filesMB"},
	{`yes | gzip | gunzip > made`, "filesMB"},
	{`dd if=/dev/zero of=made bs=1M`, "filesMB"},
	{`yes`, "resultMB"},
	{`printf '%2000000000s' '' >&2`, "(resultMB|memoryMB)"},
	{`while :; do up.get_item > /dev/null; done`, "toolCalls"},
}

func TestEachRunawayEndsAtItsLimit(t *testing.T) {
	t.Parallel()
	c := newMachine(t, object{"limits": object{"memoryMB": 128, "filesMB": 2, "resultMB": 2, "toolCalls": 20, "jobs": 32}}).serve(clientOptions{})
	c.want("echo kept > keep", "(no output)")
	for _, r := range runaways {
		arguments, status := object{"script": r.script + "; rm keep"}, 137.0
		if r.limit == "timeoutSeconds" {
			arguments["timeout_seconds"], status = 0.3, 124
		}
		got := c.call("execute", arguments)
		named := regexp.MustCompile(`(?m)^\[exit status \d+: .*limits\.` + r.limit + ` is .*\]$`)
		if got.meta("exitCode") != status || !named.MatchString(got.text) || strings.Contains(got.text, "goroutine") {
			t.Errorf("%s\ngave %q", r.script, got.text[max(0, len(got.text)-500):])
		}
		c.want("rm -rf made p; cat keep", "kept\n")
	}
}

func TestABacktrackingRegexIsNeverTakenForNoMatch(t *testing.T) {
	t.Parallel()
	got := newMachine(t, nil).serve(clientOptions{}).execute(`printf %s a{,,,}{,,,}{,,,} cb | grep -P '^(?=a)(a|aa)+\1b' 2>/dev/null`)
	wantIn(t, got.text, "exit status 2", "backtracking")
}

func TestDeepNestingIsAnErrorAndNoCrash(t *testing.T) {
	t.Parallel()
	c := newMachine(t, object{"limits": object{"memoryMB": 128}}).serve(clientOptions{})
	const depth = 200_000
	nested := func(open, middle, shut string) string {
		return strings.Repeat(open, depth) + middle + strings.Repeat(shut, depth)
	}
	for _, script := range []string{
		nested("( ", "false", " )"),
		"echo " + nested("$(", "", ")") + "; false",
		"(( " + nested("(", "0", ")") + " ))",
		"jq -e 'false' <<< '" + nested("[", "", "]") + "'",
		"jq -ne '" + nested("[", "", "]") + " | false'",
		"awk 'BEGIN { exit " + nested("(", "1", ")") + " }'",
		"grep -E '" + nested("(", "a", ")") + "' /dev/null",
		"up.get_item '{\"text\": " + nested("[", "", "]") + "}'",
	} {
		if got := c.execute(script); !got.IsError || strings.Contains(got.text, "goroutine") || strings.Contains(got.text, "crashed") {
			t.Errorf("%.40s…\ngave %q", script, got.text[max(0, len(got.text)-500):])
		}
	}
	c.want("up.get_item", "{}\n")
}
