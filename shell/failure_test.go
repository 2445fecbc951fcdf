package shell_test

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/toolpipe/toolpipe/builtins"
	"github.com/toolpipe/toolpipe/shell"
	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/vfs"
)

// fakeTools has t.write, which reads the file after --file, and t.get, which
// echoes its argument or fails if that holds "bad".
type fakeTools struct {
	mu            sync.Mutex
	sent, refused int
	reason        string
}

func (*fakeTools) Denied() []string                        { return []string{"tac"} }
func (*fakeTools) Has(_ context.Context, name string) bool { return strings.HasPrefix(name, "t.") }

func (f *fakeTools) Run(ctx context.Context, req command.Request) command.Reply {
	words := strings.Join(req.Args[1:], " ")
	switch {
	case !f.Has(ctx, req.Args[0]):
		return command.Reply{Status: 127}
	case req.Args[0] == "t.get" && strings.Contains(words, "bad"):
		return command.Reply{Status: 1, Stderr: "t.get: boom", Note: "t.get: boom"}
	case req.Args[0] == "t.get":
		return command.Reply{Stdout: []byte(words + "\n")}
	case req.Args[0] == "t.hang":
		<-ctx.Done()
		return command.Reply{Status: 143}
	}
	if name, found := strings.CutPrefix(words, "--file "); found {
		_, _ = req.ReadFile(name)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if reason := req.FedBy(); reason != "" {
		f.refused++
		f.reason = reason
		return command.Reply{Status: 1, Note: "t.write: not sent"}
	}
	f.sent++
	return command.Reply{}
}

func runWithTools(t *testing.T, script string) *fakeTools {
	tools := new(fakeTools)
	shell.New(shell.Config{FS: vfs.New(1 << 20), Commands: builtins.All(), Tools: tools}).Run(t.Context(), shell.Script{Source: script})
	return tools
}

func lines(text string) []string { return strings.Split(strings.TrimSpace(text), "\n") }

func TestAFailureFeedsNoWrite(t *testing.T) {
	for _, script := range lines(`
t.write "$(t.get bad)"
set -euo pipefail; t.write "$(t.get bad)"
t.write $(t.get bad 2>/dev/null) x
t.write "$(t.get bad)" || true
t.write "$(nosuch)"
t.write "$(./nosuch)"
t.write "$(echo a | tac)"
t.write "$(echo a | grep --no-such-flag a)"
t.write "$(ulimit -n 1)"
t.write "$(echo 5 | jq .a)"
t.write "$(echo '5 {}' | jq .a)"
t.write "$(echo '{' | jq .)"
t.write "$(jq -n '.[')"
t.write "$(jq . nofile)"
t.write "$(jq -n '"x" | halt_error')"
t.write "$(timeout 0.01 t.hang)"
t.write "$(echo bad | xargs t.get)"
t.write "$(echo bad | xargs -P2 t.get)"
t.write "$(bash -c 't.get bad')"
t.write "$(t.get "$(t.get bad)")"
t.get bad | t.write --file -
t.get bad | jq -r .a | sort | t.write --file /dev/stdin
t.get bad | t.write --file - || true
{ echo a; sleep 0.05; t.get bad; } | t.write --file -
echo '{"a":1} 5' | jq .a | while read -r x; do t.write "$x"; done
echo '{"a":1} 5' | jq .a | xargs -n1 t.write
echo '{"a":1} 5' | jq .a | xargs sh -c 't.write "$1"' _
echo '{"a":1} 5' | jq '{a}' | each t.write
t.get bad | xargs t.write
t.get bad | wc -l | awk '{ system("t.write " $1) }'
t.write --file <(t.get bad)
cat <(t.get bad) | t.write --file -
t.get bad > >(t.write --file -); wait
mkfifo p; t.get bad > p & t.write --file p
t.write --file - <<<"$(t.get bad)"
x=$(t.get bad); eval $'t.write --file - <<E\n$x\nE'
x=$(t.get bad); t.write "$x"
x=$(t.get bad); echo; echo $?; t.write "$x"
x=$(t.get bad); t.write "$x" || t.write "$x"
x=$(t.get bad); y="a${x%b}"; z=$(printf %s "$y" | tr a b); t.write "${#z}"
x=$(t.get bad); x+=more; t.write "$x"
x=$(t.get bad); printf -v y %s "$x"; t.write "$y"
x=$(t.get bad); declare -n y=x; t.write "$y"
x=$(t.get bad); y=x; t.write "${!y}"
x=$(t.get bad); (t.write "$x") & wait
x=$(t.get bad); timeout 9 env A=1 t.write "$x"
x=$(t.get bad); eval "t.write '$x'"
n=$(t.get bad | wc -l); ((sum += n)); t.write $((sum + 1))
x=$(t.get bad | jq .) || exit; t.write "$x"
if x=$(t.get bad | jq .); then t.write "$x"; fi
if ! x=$(t.get bad | jq .); then exit; fi; t.write "$x"
x=$(t.get bad | jq . || echo default); t.write "$x"
trap 'echo $?' ERR; x=$(t.get bad); t.write "$x"
f() { local x=$(t.get bad) || return; t.write "$x"; }; f
f() { x=$(t.get bad); t.write "$x"; }; if f; then :; fi
f() { t.get bad || return 1; }; t.write "$(f)"
f() { if ! x=$(t.get bad); then echo oops >&2; exit 1; fi; echo "$x"; }; x=$(f); t.write "$x"
f() { t.get bad; echo done; }; t.write "$(f)"
f() { shift; t.write "$1"; }; f a "$(t.get bad)"
f() { t.write "$1"; }; f $(t.get bad)
retry() { "$@" || "$@"; }; retry t.write "$(t.get bad)"
f() { getopts m: o; t.write "$OPTARG"; }; f -m "$(t.get bad)"
set -- "$(t.get bad)"; for x; do t.write "$x"; done
a=($(t.get bad)); t.write "${a[@]}"
a=(1 "$(t.get bad)"); t.write "${a[1]}"
f() { local -a a=($(t.get bad)); t.write "${#a[@]}"; }; f
declare -A m; m[k]=$(t.get bad); t.write "${m[k]}"
read -r x < <(t.get bad); t.write "$x"
read -ra a <<<"$(t.get bad)"; t.write "${a[0]}"
mapfile -t a < <(t.get bad); t.write "${a[*]}"
for x in $(echo '{"a":1} 5' | jq .a); do t.write "$x"; done
export X=$(t.get bad); echo 1 | each t.write '{a: $ENV.X}'
X=$(t.get bad) bash -c 't.write "$X"'
export X=$(t.get bad); env Y=1 bash -c 't.write "$X"'
echo '{"a":"bad"} {"a":1}' | each t.get | jq -s 'map(.out.a) | add' | t.write --file -
echo '{"a":"bad"}' | each t.get | each t.write '{text: .out.a}'
`) {
		if got := runWithTools(t, script); got.sent > 0 || got.refused == 0 {
			t.Errorf("%s\n%d sent and %d refused; want all refused", script, got.sent, got.refused)
		}
	}
}

func TestAScriptThatHandlesItsFailuresWrites(t *testing.T) {
	for _, script := range lines(`
t.write "$(t.get bad || true)"
t.write "$(t.get bad || t.get good)"
t.write "$(t.get bad && echo up || echo down)"
t.write "$(if t.get bad; then echo up; else echo down; fi)"
t.write "$(! t.get bad)"
t.write "$(t.get bad; echo $?)"
t.write "$(t.get bad >/dev/null; echo a)"
t.write "$(t.get bad | jq . || true)"
t.write "$(timeout 9 t.get bad || echo none)"
t.write "$(bash -c 't.get bad' || echo none)"
t.write "$(t.get bad & wait $! || echo none)"
t.write "$(x=$(t.get bad); echo a)"
t.write "$(echo a | grep b)"
t.write "$(echo false | jq -e .)" "$(jq -ne empty)" "$(jq --version)"
t.write "$(echo 5 | jq '.a? // 1')"
t.write "$(false)" "$(diff <(echo a) <(echo b))"
f() { t.get bad || return 1; }; x=$(f) || t.write "$x" "$(f || true)"
f() { t.get bad || { echo down; return 1; }; }; t.write "$(f)"
t.write "$(t.get bad && echo up)"
t.get bad; t.write a
t.get bad | t.write a
t.get bad > f; t.write --file f
{ t.get bad || true; } | t.write --file -
{ echo '{"a":1} 5' | jq .a || { sleep 0.02; }; } | while read -r x; do t.write "$x"; done
f() { echo '{"a":1} 5' | jq .a; sleep 0.02; }; { f || true; } | cat | while read -r x; do t.write "$x"; done
for x in a bad b; do t.get $x || continue; done | while read -r x; do t.write "$x"; done
x=$(t.get bad) || true; t.write "$x"
x=$(t.get bad | jq .) || :; t.write "$x"
x=$(t.get bad 2>&1); status=$?; t.write "$status $x"
x=$(t.get bad); case $? in 1) t.write "$x"; esac
if ! x=$(t.get bad 2>&1); then t.write "$x"; fi
set -o pipefail; x=$(t.get bad | jq .) || t.write "$x"
t.write "$(t.get bad | cat; echo "${PIPESTATUS[0]}")"
f() { x=$(t.get bad); }; f || t.write "$x"
x=$(t.get bad); x=$(t.get good); t.write "$x"
x=$(t.get bad); [ -n "$x" ] || x=default; t.write "$x"
x=$(t.get bad); t.write "${x:-default}" ${x:+--flag "$x"}
x=$(t.get bad); : "${x:=default}"; t.write "$x"
x=$(t.get bad); if [[ -z $x ]]; then t.write none; fi
x=$(t.get bad); echo "$x"; unset x; t.write "$x"
x=$(t.get bad) y=a; t.write "$y"
x=$(t.get bad); declare y=$x z=a; t.write "$z"
x=$(t.get bad); f() { local x=a; t.write "$x"; }; f
x=$(t.get bad); for ((i = 0; i < 2; i++)); do t.write $i; echo "$x"; done
for try in bad bad good; do x=$(t.get $try) && break; done; t.write "$x"
for id in bad good; do x=$(t.get $id) || continue; all+=$x; done; t.write "$all"
try=bad; until x=$(t.get $try); do try=good; done; t.write "$x"
f() { t.write "$1"; echo "$2"; }; f a "$(t.get bad)"
f() { shift; t.write "$@"; }; f "$(t.get bad)" a
for x in "$(t.get bad)" a; do [ "$x" ] && t.write "$x"; done
declare -A m; for id in good bad; do m[$id]=$(t.get $id); done; t.write "${m[good]}"
a=(1); a+=("$(t.get bad)"); t.write "${a[0]}"
export X=$(t.get bad) XY=a; echo 1 | each t.write '{a: $ENV.XY}'
export X=$(t.get bad); bash -c 't.write a'
echo '{"a":"bad"} {"a":1}' | each t.get | jq -c 'select(.out) | .out' | each t.write
echo '{"a":"bad"} {"a":1}' | each t.get | grep -v '"error"' | each t.write '.out'
echo '{"a":"bad"} {"a":1}' | each t.get | jq '.out.a // empty' | t.write --file -
x=$(echo '{"a":"bad"} {"a":1}' | each t.get); t.write "$(jq -r 'select(.error) | .in.a' <<<"$x")"
echo '{"a":"bad"} {"a":1}' | each t.get | t.write --file -
echo '{"a":"bad"} {"a":1}' | { each t.get || true; } | jq .out | t.write --file -
`) {
		if got := runWithTools(t, script); got.sent == 0 || got.refused > 0 {
			t.Errorf("%s\n%d sent and %d refused (%s); want all sent", script, got.sent, got.refused, got.reason)
		}
	}
}

func TestOnlyTheWriteThatWasFedIsRefused(t *testing.T) {
	got := runWithTools(t, "for id in a bad b; do\n x=$(t.get $id)\n t.write \"$x\"\ndone")
	if got.sent != 2 || got.refused != 1 || got.reason != "line 2: t.get: boom" {
		t.Errorf("%d sent and %d refused, for %q", got.sent, got.refused, got.reason)
	}
}
