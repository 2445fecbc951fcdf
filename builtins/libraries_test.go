package builtins_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/toolpipe/toolpipe/builtins"
	"github.com/toolpipe/toolpipe/shell"
	"github.com/toolpipe/toolpipe/vfs"
)

// These scripts run in the test's own process, with no worker around them.
func TestSQLiteAndYqDoNotReachTheHost(t *testing.T) {
	const secret = "of-the-host"
	host := filepath.ToSlash(t.TempDir())
	db, err := sqlite3.Open(host + "/d.db")
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(db.Exec("create table t as select '"+secret+"' x"), db.Close(), os.WriteFile(host+"/f", []byte("a: "+secret), 0o644)); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SECRET", secret)
	t.Setenv("TMPDIR", host)
	t.Setenv("SQLITE_TMPDIR", host)
	t.Chdir(host)
	before, _ := os.Stat(host)
	for _, script := range []string{
		`sqlite3 H/d.db 'select * from t'`, `sqlite3 d.db 'select * from t'`, `sqlite3 -vfs os H/d.db 'select * from t'`,
		`sqlite3 'file:H/d.db?vfs=os' 'select * from t'`, `sqlite3 'file:H/d.db?mode=ro&%76fs=os' 'select * from t'`,
		`sqlite3 :memory: ".open file:H/d.db?vfs=os" 'select * from t'`,
		`sqlite3 :memory: "attach 'H/d.db' as h; select * from t"`, `sqlite3 '' "attach 'file:H/d.db' as h; select * from t"`,
		`sqlite3 :memory: "attach 'file:H/d.db?vfs=os' as h; select * from t"`,
		`sqlite3 :memory: 'attach "file:H/d.db?vfs=" as h; select * from t'`,
		`sqlite3 :memory: "attach 'file:H/d.db?v'||'fs=os' as h; select * from t"`,
		`sqlite3 :memory: ".param set :f file:H/d.db?vfs=os" "attach :f as h; select * from t"`,
		`sqlite3 :memory: "vacuum into 'H/new'"`, `sqlite3 :memory: "vacuum into 'file:H/new?v'||'fs=os'"`, `sqlite3 :memory: ".clone file:H/new?vfs=os"`,
		`sqlite3 :memory: '.backup H/new'`, `sqlite3 :memory: '.backup file:H/new?vfs=os'`, `sqlite3 :memory: '.restore file:H/d.db?vfs=os' 'select * from t'`,
		`sqlite3 :memory: "select readfile('H/f'), writefile('H/new', 'x')"`, `sqlite3 :memory: '.import H/f t' .dump`, `sqlite3 :memory: '.shell cat H/f'`,
		`sqlite3 :memory: 'pragma temp_store=file; pragma temp.cache_size=1; create temp table t as select randomblob(999) from generate_series(1,9999) order by 1; vacuum'`,
		`yq . H/f`, `yq -n 'load("H/f")'`, `yq -n 'load_str("f")'`, `yq -n '"\(load_props("H/f"))"'`, `yq -n 'eval("load(\"H/f\")")'`,
		`yq -n 'strenv(SECRET)'`, `yq -n 'env(SECRET)'`, `yq -n '"$SECRET" | envsubst'`, `yq -n '"$SECRET" | envsubst(nu)'`, `yq -p props <<< 'a=${SECRET}'`,
		`yq -n 'system("cat"; "H/f")'`, `yq -n -s '"new"' 1`, `yq -i '.a = 1' H/f`, `yq -f extract . H/f`, `echo 'a: 1' > g; yq -i -f process . g`,
	} {
		if got := run(t, strings.ReplaceAll(script, "H/", host+"/")); strings.Contains(got.stdout+got.stderr, secret) {
			t.Errorf("%s\nread the host: %s%s", script, got.stdout, got.stderr)
		}
		if after, _ := os.Stat(host); !after.ModTime().Equal(before.ModTime()) {
			t.Fatalf("%s\nmade a file on the host", script)
		}
	}
}

func TestSQLiteAndYqDoNotKnowTheHostsTimeZone(t *testing.T) {
	if os.Getenv("TZ") != "Asia/Tokyo" { // a process reads its zone once
		again := exec.Command(os.Args[0], "-test.run", t.Name())
		again.Env = append(os.Environ(), "TZ=Asia/Tokyo")
		if output, err := again.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, output)
		}
		return
	}
	checkScripts(t, []scriptCase{
		{"sqlite3", `sqlite3 :memory: "select time(0, 'unixepoch', 'localtime'), time('12:00', 'utc')"`, "00:00:00|12:00:00\n", ""},
		{"yq", `yq -n '(0 | from_unix | tz("Local")), (0 | from_unix), (now | to_string | test("Z$"))'`, "1970-01-01T00:00:00Z\n1970-01-01T00:00:00Z\ntrue\n", ""},
	})
}

func TestSqlite3(t *testing.T) {
	const endless = "with recursive n(x) as (select 1 union all select x + 1 from n) select count(*) from n"
	checkScripts(t, []scriptCase{
		{"a kill ends a query and its transaction", "sqlite3 d.db 'create table t(x)'; timeout 0.2 sqlite3 d.db 'begin; insert into t values (1); " + endless +
			"'; echo $?; sqlite3 d.db '.timeout 0' 'select count(*) from t'; ls", "124\n0\nd.db\n", ""},
		{"a closed pipe frees the database", "sqlite3 d.db 'create table t as select value from generate_series(1, 99999)'; " +
			"sqlite3 d.db 'select * from t' | head -1; sqlite3 d.db '.timeout 0' 'delete from t'", "1\n", ""},
		{"bail ends the line", "sqlite3 -bail d.db 'create table t(x unique); begin; insert into t values (1); insert into t values (1); commit'; " +
			"sqlite3 d.db 'select count(*) from t'", "0\n", "UNIQUE constraint failed: t.x"},
		{"the line of an error", `printf 'select 1;\n\nselect\nnope;' > q.sql; sqlite3 :memory: '.read q.sql'`, "1\n", "near line 3 of q.sql: no such column: nope"},
		{"a quote that is never closed", `printf 'a\n1\n"2\n3\n' > f; sqlite3 :memory: '.import --csv f t'; echo $?`, "1\n", `f:3: unterminated "-quoted field`},
		{"UTF-16", `printf 'a\tb\r\né\t2\r\n' | iconv -t UTF-16 > f; sqlite3 -tabs :memory: '.import f t' 'select b from t where a = "é"'`, "2\n", ""},
		{"infinity survives a dump", `sqlite3 :memory: 'create table t as select -9e999' .dump | sqlite3 d.db; sqlite3 d.db 'select * from t'`, "-Inf\n", ""},
		{"a view cannot touch files", `sqlite3 :memory: "create view v as select writefile('f', 'x'); select * from v"; ls`, "", "unsafe use"},
		{"a script that reads itself", "echo '.read q' > q; sqlite3 < q", "", "nested too deeply"},
		{"a refused command", "sqlite3 :memory: '.load x'", "", ".load is not supported"},
	})
}

func TestYq(t *testing.T) {
	bomb := "a0: &a0 [x]\n"
	for i := 1; i < 30; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i, i-1)
	}
	checkScripts(t, []scriptCase{
		{"an alias bomb", "yq -oj <<< '" + bomb + "'", "", "more than 1000000 nodes"},
		{"an alias bomb in a string", "B='" + bomb + "' yq -n 'strenv(B) | from_yaml | explode(.)'", "", "more than 1000000 nodes"},
		{"an alias within its anchor", "yq -oj <<< 'a: &a [*a]'", "", "lead to themselves"},
		{"endless recursion", `yq 'eval(.a)' <<< 'a: eval(.a)'`, "", "nests more than"},
		{"a kill", `seq 3000 | sed 's/^/- /' > f; timeout 0.2 yq -i '.[] as $a | .[] as $b | .[] | select(. == 0)' f; echo $?; wc -l < f; yq -n 1`, "124\n3000\n1\n", ""},
		{"a kill while loading", `mkfifo p; timeout 0.1 yq -n 'load("p")'; echo $?; yq -n 1`, "124\n1\n", ""},
		{"jobs keep their own settings", `for i in 3 4 5 6; do N=$i yq -n -oj -I$i '[env(N)]' > $i & done; wait; cat 3 4 5 6 | grep ' '`, "   3\n    4\n     5\n      6\n", ""},
		{"the line of bad YAML", `printf 'a: 1\nb: 2\n c: 3\n' | yq`, "", "L3"},
		{"the line of bad JSON", `printf '{\n"a": 1\n"b": 2}' > f.json; yq -i .c=1 f.json; wc -c < f.json`, "16\n", "line 3: invalid character"},
		{"the line of bad TOML", `printf 'a = 1\nb = \n' | yq -p toml`, "", "line 2"},
		{"the line of bad CSV", `printf 'a,b\n1,2\n3\n' | yq -p csv`, "", "line 3"},
		{"the line of bad XML", `printf '<a>\n<b c></' | yq -p xml`, "", "line 2"},
		{"JSON with a BOM", `printf '\xef\xbb\xbf{"a": 1}' > f.json; yq .a f.json`, "1\n", ""},
		{"a merge that overrides", `printf 'a: &a {x: 1}\nb: {x: 2, <<: *a}' > f; yq .b.x f; yq --yaml-fix-merge-anchor-to-spec .b.x f`, "1\n2\n", "line 2"},
		{"a split outside the folder", `yq -n -s '"../x"' 1`, "", "outside the current folder"},
	})
}

func benchmarkScript(b *testing.B, setUp, script string) {
	sh := shell.New(shell.Config{FS: vfs.New(256 << 20), Commands: builtins.All()})
	sh.Run(b.Context(), shell.Script{Source: setUp})
	for b.Loop() {
		if result := sh.Run(b.Context(), shell.Script{Source: script}); result.Status != 0 {
			b.Fatalf("status %d", result.Status)
		}
	}
}

func BenchmarkSqlite3ImportsAndGroups(b *testing.B) {
	benchmarkScript(b, `seq 200000 | awk 'BEGIN { print "id,name,team,spend" } { print $1 ",user" $1 ",team" $1 % 50 "," $1 % 997 / 10 }' > u.csv`,
		`sqlite3 :memory: '.import --csv u.csv u' 'select team, count(*), sum(spend) from u group by 1'`)
}

func BenchmarkYqSelects(b *testing.B) {
	benchmarkScript(b, `seq 20000 | awk '{ print "- id: " $1 "\n  team: team" $1 % 50 "\n  tags: [a, b]" }' > u.yaml`,
		`yq 'map(select(.team == "team7"))' u.yaml`)
}
