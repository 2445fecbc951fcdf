package main

import (
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"
)

var writableProject = object{"mounts": []string{"~/project:/project:rw"}}

// hostDatabase opens project/d.db as a process of the host would.
func (m *machine) hostDatabase(sql string) *sqlite3.Conn {
	db, err := sqlite3.Open(m.path("project/d.db"))
	if err == nil {
		m.Cleanup(func() { _ = db.Close() })
		err = db.Exec(sql)
	}
	if err != nil {
		m.Fatal(err)
	}
	return db
}

func TestADryRunLeavesAHostDatabaseAlone(t *testing.T) {
	for _, journal := range []string{"delete", "wal"} {
		m := newMachine(t, writableProject)
		m.write("project/a", "")
		_ = m.hostDatabase("pragma journal_mode=" + journal + "; create table t as select 1 x").Close()
		before := m.read("project/d.db")
		got := m.toolpipe("run", "--dry-run", "-c", "cd /project; sqlite3 d.db 'insert into t values (2); vacuum' '.backup b.db'; sqlite3 d.db 'select sum(x) from t'")
		if got.stdout != "3\n" || m.read("project/d.db") != before {
			t.Errorf("%s: the database was changed, or the run gave %+v", journal, got)
		}
		m.inProject(`test "$(echo *)" = "a d.db"`)
	}
}

// converse keeps a Python program running, which evaluates the lines that ask gives it.
const converse = `coproc python3 -Suc 'import fcntl,os,sqlite3,sys
sql = lambda text, c=[]: (c or c.append(sqlite3.connect("d.db", 0, isolation_level=None)) or c)[0].execute(text).fetchall()
for line in sys.stdin:
    try: print(eval(line))
    except Exception as e: print(e)'
ask() { echo "$1" >&${COPROC[1]}; read -ru ${COPROC[0]} r; echo "$r"; }; trap 'kill $COPROC_PID; wait' EXIT
sql() { ask "sql('$1')"; }; now() { sqlite3 d.db '.timeout 0' "$@" 2>&1 | sed 's/.*: //'; }
`

func TestAProgramAndTheBuiltinShareADatabase(t *testing.T) {
	const race = `cd /project; sqlite3 d.db 'create table t(b); create table n as select 0 n'
export change='begin immediate; update n set n = n + 1; insert into t values (randomblob(5000)); commit'
for j in 1 2; do python3 -Sc 'import os,sqlite3,time
c = sqlite3.connect("d.db", 100)
for i in range(30): c.executescript(os.environ["change"]); time.sleep(0.01)' & done
until [ "$(sqlite3 d.db '.timeout 100000' 'select n from n')" != 0 ]; do :; done
for i in {1..30}; do sqlite3 d.db '.timeout 100000' "$change"; done; wait
sqlite3 d.db 'select n, count(*) from n, t; pragma integrity_check'`
	for _, config := range []object{nil, writableProject} {
		newCoder(t, config).serve(clientOptions{}).want(race, "90|90\nok\n")
	}
	newCoder(t, nil).serve(clientOptions{}).wantEach(t, []scriptCase{
		{"a program's transaction", converse + `now 'create table t(x)'; sql 'begin'; sql 'insert into t values (1)'; now 'insert into t values (2)'
sql commit; now 'insert into t values (4)'; sql 'select sum(x) from t'`, "[]\n[]\ndatabase is locked\n[]\n[(5,)]"},
		{"a killed program", `py 'import os,sqlite3
c = sqlite3.connect("d.db"); c.executescript("create table t as select 1; begin exclusive; delete from t"); os._exit(0)'; sqlite3 d.db '.timeout 0' 'select * from t'`, "1"},
	})
}

func TestAProgramObeysTheHostsDatabaseLocks(t *testing.T) {
	t.Parallel() // SQLite tries for ten seconds to get at the log's index
	m := newCoder(t, writableProject)
	c, db := m.serve(clientOptions{}), m.hostDatabase("create table t(x); begin; insert into t values (1)")
	const insert = "cd /project; " + converse + "sql 'insert into t values (2)'"
	c.want(insert, "database is locked\n")
	if err := db.Exec("commit; pragma journal_mode=wal; insert into t values (4)"); err != nil {
		t.Fatal(err)
	}
	c.want(insert, "locking protocol\n")
	_ = db.Close()
	wantIn(t, c.execute(insert+"; now 'select sum(x) from t' 'delete from t'").text, "[]\n7\ndatabase is locked\n", "is in WAL mode")
}

func TestProgramsLockRangesOfBytes(t *testing.T) {
	const try = `try() { for at; do py "import fcntl; fcntl.lockf(open('a.txt', 'a'), fcntl.LOCK_EX | fcntl.LOCK_NB, 1, $at)" 2>/dev/null; echo $?; done | xargs; }
ask 'fcntl.lockf(f := open("a.txt", "r+"), fcntl.LOCK_EX, 10)' >/dev/null; `
	newCoder(t, nil).serve(clientOptions{}).wantEach(t, []scriptCase{
		{"a hole", converse + try + `ask 'fcntl.lockf(f, fcntl.LOCK_UN, 2, 4)'; try 3 4 6 10`, "None\n1 0 1 0"},
		{"closing", converse + try + `ask 'f.close()'; try 0`, "None\n0"},
		{"waiting", converse + try + `wait_='import fcntl; fcntl.lockf(open("a.txt", "a"), fcntl.LOCK_EX); print("got")'
timeout 1 python3 -Sc "$wait_"; echo $?; py "$wait_" > out & ask 'f.close()'; wait $!; cat out`, "124\nNone\ngot"},
	})
}

// An interim reply stores the workspace in mid-transaction, with pages already written.
func TestAStoredDatabaseIsWholeAfterAKill(t *testing.T) {
	for _, journal := range []string{"delete", "wal"} {
		m := newMachine(t, object{"limits": object{"timeoutSeconds": 0.2, "maxTimeoutSeconds": 600}})
		s := m.serveMortal()
		got := s.call("execute", object{"timeout_seconds": 600, "script": `sqlite3 d.db 'pragma journal_mode=` + journal + `; pragma cache_size=10' \
'create table t as select 1 x, randomblob(3000) from generate_series(1, 200)' 'begin; update t set x = 2' '.shell echo written; sleep 500'`})
		for !strings.Contains(got.text, "written") {
			got = s.call("execute", object{"resume": got.meta("resume")})
		}
		s.kill()
		after := m.toolpipe("run", "--timeout", "100", "--workspace", "default", "-c", "ls | wc -l; sqlite3 d.db 'select sum(x) from t; pragma integrity_check'")
		if after.stdout != "2\n200\nok\n" {
			t.Errorf("%s: got %+v", journal, after)
		}
	}
}
