package shell_test

import (
	"context"
	"strings"
	"testing"

	"github.com/toolpipe/toolpipe/internal/dev/fuzzing"
	"github.com/toolpipe/toolpipe/shell"
	"github.com/toolpipe/toolpipe/vfs"
)

// runBriefly fails on a panic in the shell. The fuzzer itself reports a run that
// ignores its deadline.
func runBriefly(t *testing.T, source string, args ...string) {
	ctx := fuzzing.Context(t)
	sh := shell.New(shell.Config{FS: vfs.New(1 << 20), Note: func(text string) {
		if strings.HasPrefix(text, "bash: internal error") {
			t.Error(text)
		}
	}})
	sh.Run(ctx, shell.Script{Source: source, Args: args})
}

func FuzzArithmetic(f *testing.F) {
	for _, seed := range []string{
		`1+2*3**4%5`, `x=y=3, x<<=2, x++ - --y`, `a[1]+a[-1]+m[k]++`, `x ? 16#ff : 0x1f/010`, `!(~x&3|4^5)&&s||e`,
		`-9223372036854775808/-1`, `a[a[0]=1]=$x`, `64#@_`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, expression string) {
		runBriefly(t, `x=2 s=s e='x+1' a=(1 2 3); declare -A m=([k]=1); declare -i n
			: $(($1))
			eval "(($1))"
			n+=$1
			: "${e:$1:$1}" "${a[@]:$1:$1}"
			a[$1]=1`, expression)
	})
}

func FuzzPrintf(f *testing.F) {
	f.Add(`%-+ #08.3d|%5s|%c|%x|%o|%u\n`, "-12", "0x1F")
	f.Add(`%e %.20f %#g %a %G`, "1.5e300", "0x1.8p-3")
	f.Add(`%*.*s %b %q %.2Q %n`, "4", `a\0101\c`)
	f.Add(`%(%F %T %z %-5j)T \u00e9\x4\101%%`, "86400", "'é")
	f.Fuzz(func(t *testing.T, format, first, second string) {
		runBriefly(t, `printf "$@"; echo -e "$1"; : "${1@E}" "${1@P}" "${1@Q}"; TIMEFORMAT=$1; time :`, format, first, second)
	})
}

func FuzzPatterns(f *testing.F) {
	f.Add(`*a?[!b-d]\*`, "xaée*")
	f.Add(`@(a|+(b*|!(c)))?([[:upper:]])*(é)`, "abbBé")
	f.Add(`^(a|b{1,2})+[^]x[:digit:]]\.$`, "abbz.")
	f.Add(`**/[[.a.][=b=]]*`, "a")
	f.Fuzz(func(t *testing.T, pattern, subject string) {
		runBriefly(t, `shopt -s extglob globstar; : >a >.b >é
			for LC_ALL in C.UTF-8 C; do
				[[ $2 == $1 ]]; [[ $2 =~ $1 ]]
				: $1 "${2#$1}" "${2##$1}" "${2%$1}" "${2%%$1}" "${2//$1/[&]}" "${2/%$1}" "${2^^$1}"
				IFS=$1 read -r a b <<<"$2"
				shopt -s nocasematch nocaseglob
			done`, pattern, subject)
	})
}

func FuzzScript(f *testing.F) {
	for _, seed := range []string{
		`a=(x "y z" [5]=w); echo "${a[@]:1:2}" ${#a[@]} ${!a[*]} "${a[@]/x/&&}" ${a[@]@A} ${u:-$'\t'} ~+ {a,b}{1..3}`,
		`declare -A m=([a.b]=1 [c d]=2); ((m[a.b]++)); declare -n r=m; declare -p r m; unset 'm[c d]'; echo ${!r} ${m[@]@K}`,
		`f() { local -i n=$1; ((n)) && f $((n-1)) || return 3; }; trap 'echo $LINENO' ERR RETURN EXIT; set -eEx; f 2; declare -f f`,
		"while read -r a b; do case $a in x|y*) continue 2;& *) echo `echo $b`;; esac; done <<-E\n\tx $((1+2)) $(echo z)\n\tE",
		`exec {fd}<>f 3>&1; echo a >&$fd; mapfile -t l < <(echo b) | : >(:) |& :; coproc { read x; }; kill %1; wait -n; jobs -l`,
		`for ((i=0; i<2; i++)); do [[ $i -lt 1 && ! ( a =~ ^(a)$ || -v x ) ]]; [ a = b -o ! -f c ]; done; select s in a; do :; done`,
		"shopt -s expand_aliases; alias e='echo ' w=if\ne w; getopts :ab: o -ab; pushd /tmp; dirs -v; popd +0; type -a e; umask u+x",
		`eval 'x=$(< /dev/null)'; echo 'shift; caller 0' >s; . ./s a; bash -c 'echo ${1:?} $-' n; hash -p /x y; compgen -W 'a b'`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) { runBriefly(t, source, "one", "two words") })
}

// A stopper ends a run once that has written so many times.
type stopper struct {
	writes int
	stop   func()
}

func (s *stopper) Write(p []byte) (int, error) {
	s.writes--
	if s.writes == 0 {
		s.stop()
	}
	return len(p), nil
}

// The fuzzer found this. It cannot be a seed, since a seed has to end by itself.
func TestEndlessRecursionEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	const source = `f() { f n-1 || return 3; }; trap 'echo $LINENO' ERR RETURN EXIT; set -eEx; f 2`
	sh := shell.New(shell.Config{FS: vfs.New(1 << 20)})
	if result := sh.Run(ctx, shell.Script{Source: source, Stderr: &stopper{1000, cancel}}); result.Status != 130 {
		t.Errorf("status %d, want that of an interrupt", result.Status)
	}
}
