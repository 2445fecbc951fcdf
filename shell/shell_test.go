package shell_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/toolpipe/toolpipe/shell"
	"github.com/toolpipe/toolpipe/vfs"
)

// What the shell has in common with Bash is tested by the cases in testdata/cases.

func run(t *testing.T, source string) (stdout, notes string, status int) {
	var output, noted strings.Builder
	sh := shell.New(shell.Config{FS: vfs.New(1 << 20), Note: func(text string) { noted.WriteString(text) }})
	result := sh.Run(t.Context(), shell.Script{Source: source, Stdout: &output})
	return output.String(), noted.String(), result.Status
}

func TestRefusalsAreNoted(t *testing.T) {
	for _, script := range []string{
		`: >/dev/tty`, `ulimit -n 10`, `fg`, `jobs -n`, `jobs -x :`, `kill -STOP $$`, `trap : CHLD`,
		`complete -F f g`, `history -s a`, `bash -i`, `compgen -u`, `enable`, `exec -a name true`,
		`set -k`, `set -r`, `set -o history`, `shopt -s assoc_expand_once`, `shopt -s compat42`, `shopt -s gnu_errfmt`,
		`BASH_ALIASES[a]=b`, `BASH_CMDS[a]=b`, `BASH_COMPAT=42`, `DIRSTACK[1]=/`, `EXECIGNORE=a`,
		`r='^((a*)*)*\1\2$'; [[ $(printf 'a%.0s' {1..99})b =~ $r ]]`,
	} {
		if _, notes, status := run(t, "{ "+script+"; } 2>/dev/null"); status == 0 || !strings.Contains(notes, "is not supported") {
			t.Errorf("%s: status %d, notes %q", script, status, notes)
		}
	}
}

func TestDifferencesOnPurpose(t *testing.T) {
	for script, want := range map[string]string{
		"echo a\nfi":                      "",
		"\uFEFFecho a\r\necho b\r\n":      "a\nb\n",
		": >a >b; echo !(a)":              "b\n",
		"case ab in +(a|b)) echo y; esac": "y\n",
		"PATH=/none; command -v sh":       "/usr/bin/sh\n",
		"echo $USER $UID $HOSTNAME ~":     "agent 1000 toolpipe /home/agent\n",
	} {
		if got, _, _ := run(t, script); got != want {
			t.Errorf("%q: got %q, want %q", script, got, want)
		}
	}
}

func TestEndlessRecursionCanBeKilled(t *testing.T) {
	for _, script := range []string{
		`f() { f; }; f`, `f() { (f); }; f`, `f() { : $(f); }; f`, `x='eval "$x"'; eval "$x"`,
		`echo '. ./s' >s; . ./s`, `echo 'bash s' >s; bash s`,
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		result := shell.New(shell.Config{FS: vfs.New(1 << 20)}).Run(ctx, shell.Script{Source: script})
		if cancel(); result.Status != 130 {
			t.Errorf("%s: got %+v, want status 130", script, result)
		}
	}
}
