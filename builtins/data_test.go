package builtins_test

import (
	"regexp"
	"strings"
	"testing"
)

func TestDataCommandsOfOurOwn(t *testing.T) {
	for script, want := range map[string]string{
		`whoami; hostname; id; arch; uname -a`:    "agent\ntoolpipe\nuid=1000(agent) gid=1000(agent) groups=1000(agent)\nx86_64\nLinux toolpipe 6.1.0 #1 SMP x86_64 GNU/Linux\n",
		`uuidgen -s -n @dns -N www.example.com`:   "2ed6657d-e927-568b-95e1-2665a8aea6a2\n", // RFC 9562, A.4
		`jq -nr '"é😀" | gsub(""; "-")'`:           "-é-😀-\n",
		`jq -n 'def f: f; try f' 2>&1; echo $?`:   "jq: error: functions nest more than 200000 deep; try reduce, until or while for the loop\n5\n",
		`jq -n '1 | | 2' 2>&1 | tail -3; echo $?`: "    1 | | 2\n        ^\njq: 1 compile error\n0\n",
	} {
		if got := run(t, script); got.stdout != want {
			t.Errorf("%s: got %+v, want %q", script, got, want)
		}
	}
}

func TestUuidgenIsRandom(t *testing.T) {
	ids := strings.Fields(run(t, `uuidgen; uuidgen`).stdout)
	form := regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`)
	if len(ids) != 2 || ids[0] == ids[1] || !form.MatchString(ids[0]) {
		t.Errorf("got %q", ids)
	}
}

func TestDataCommandsRefuseByName(t *testing.T) {
	for _, script := range []string{
		`jq --stream-errors .`, `xxd -a`, `xxd -r -b`, `od -S`, `hexdump -e '"%f"'`, `cksum -a sm3`, `uuidgen -t`, `env -S '"a b"'`, `getopt -s csh a`,
	} {
		if got := run(t, script+" 2>/dev/null"); got.status == 0 || !strings.Contains(strings.Join(got.notes, ""), "is not supported") {
			t.Errorf("%s: got %+v", script, got)
		}
	}
}

func FuzzDumpFormats(f *testing.F) {
	f.Add(`"%08_ax " 4/1 "%02x " "\n"`, "x1z")
	f.Add(`/2 "%d" "%_Ad"`, "fDa")
	f.Fuzz(func(t *testing.T, format, types string) {
		if len(format) > 40 || regexp.MustCompile(`\d{3}`).MatchString(format) {
			t.Skip("only slow")
		}
		quote := strings.NewReplacer("'", `'\''`, "\x00", "").Replace
		got := run(t, "echo abcde >f; hexdump -e '"+quote(format)+"' f; od -t '"+quote(types)+"' f; echo '"+quote(format)+"' | xxd -r -p")
		if strings.Contains(got.stderr, "internal error") {
			t.Error(got.stderr)
		}
	})
}
