package shell

import (
	"fmt"
	"testing"
)

func TestInputs(t *testing.T) {
	const none, sure, unsure = "[] []", "[X] []", "[] [X]"
	files := map[string]string{"sets.sh": "X=1", "reads.sh": "echo $X", "loop.sh": ". loop.sh"}
	for want, scripts := range map[string][]string{
		sure: {
			`echo $X`, `echo "${X:-a}"`, `X=${X:-a}; echo $X`, `: "${X:=a}"`, `f() { X=${X:-a}; }`, `export X; echo $X`, `export X=${X:-a}`,
			`[ -z "$X" ] && X=a`, `echo $((X + 1))`, `echo $(( $X + 1 ))`, "cat <<E\n$X\nE", `echo "$(echo "${#X}")"`, `[[ -v X ]]`, `[[ $X == a ]]`, `case $X in a) ;; esac`,
			`echo > "$X"`, `for a in $X; do :; done`, `jq -n '$ENV.X'`, `awk 'BEGIN{print ENVIRON["X"]}'`, `printenv X`, `trap 'echo $X' EXIT`,
			`bash -c 'echo $X'`, `source reads.sh`, `echo $X; eval "$(a)"`, `. loop.sh; echo $X`, `read -p "$X" a`,
		},
		none: {
			`X=1; echo $X`, `read -r a X; echo $X`, `while read X; do echo $X; done`, `for X in a; do echo $X; done`, `for ((X=0; X<2; X++)); do :; done`,
			`getopts a X; echo $X $OPTARG`, `declare -A X; echo ${X[@]}`, `f() { local X; echo $X; }`, `export X=1; echo $X`, `mapfile -t X; echo $X`,
			`printf -v X a; echo $X`, `X+=(a); echo $X`, `let X=1; echo $X`, `exec {X}>f; echo $X`, `unset X; echo $X`, `f() { echo $X; }; X=1; f`,
			`trap 'echo $X' EXIT; X=1`, `source "$(dirname "$0")/sets.sh"; echo $X`, `echo '$X' \$X # $X`, "cat <<'E'\n$X\nE", `jq '.env.X, $X'`,
			`X=1 jq -n '$ENV.X'`, `eval X=1; echo $X`, `echo $HOME $RANDOM $1 $?`, `if`,
		},
		unsure: {`eval "$(a)"; echo $X`, `source /mnt/vars; echo $X`, `export $(a); echo $X`},
	} {
		for _, script := range scripts {
			if got := fmt.Sprint(Inputs(script, func(name string) (string, bool) { return files[name], files[name] != "" })); got != want {
				t.Errorf("%s: got %s, want %s", script, got, want)
			}
		}
	}
}
