package sqlite_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/toolpipe/toolpipe/builtins"
	"github.com/toolpipe/toolpipe/shell"
	"github.com/toolpipe/toolpipe/shell/worker"
	"github.com/toolpipe/toolpipe/vfs"
)

func TestMain(m *testing.M) {
	worker.Main(builtins.All())
	os.Exit(m.Run())
}

// run runs a script in a real worker, and returns all that it printed.
func run(t *testing.T, files *vfs.FS, script string) string {
	pool := worker.NewPool(worker.Config{})
	defer pool.Close()
	var stdout, stderr strings.Builder
	result, err := pool.Run(t.Context(), worker.Job{Script: shell.Script{Source: script, Stdout: &stdout, Stderr: &stderr}, FS: files, Timeout: 5 * time.Minute})
	if err != nil || result.Limit != nil {
		t.Errorf("%s: %v %v", script, err, result.Limit)
	}
	return stdout.String() + stderr.String() + strings.Join(result.Notes, "\n")
}

func expect(t *testing.T, files *vfs.FS, script, want string) {
	t.Helper()
	if got := run(t, files, script); got != want {
		t.Errorf("%s\ngot  %q\nwant %q", script, got, want)
	}
}

func mount(t *testing.T, host string, mode vfs.MountMode) *vfs.FS {
	files := vfs.New(64 << 20)
	t.Cleanup(func() { _ = files.Close() })
	if err := files.Mount(vfs.Mount{Host: host, Guest: "/m", Mode: mode}); err != nil {
		t.Fatal(err)
	}
	return files
}

// onHost opens d.db as another program would: through the library's own files, locks and shared memory.
func onHost(t *testing.T, dir, sql string) *sqlite3.Conn {
	db, err := sqlite3.Open(filepath.Join(dir, "d.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	execute(t, db, sql)
	return db
}

func execute(t *testing.T, db *sqlite3.Conn, sql string) {
	t.Helper()
	if err := db.Exec(sql); err != nil {
		t.Fatal(err)
	}
}

func TestJobsAndRunsOnOneDatabaseLoseNoWrite(t *testing.T) {
	const writes = `for j in 1 2 3; do for i in 1 2 3 4 5; do
		sqlite3 /m/d.db '.timeout 200000' 'begin immediate; update n set n = n + 1; insert into t values (randomblob(9000)); commit'
		sqlite3 /m/d.db '.timeout 200000' 'select 1 from n where n != (select count(*) from t)'
	done & done; wait`
	for _, journal := range []string{"delete", "wal"} {
		for name, mode := range map[string]vfs.MountMode{"overlay": vfs.Overlay, "rw": vfs.ReadWrite} {
			t.Run(journal+" "+name, func(t *testing.T) {
				host := t.TempDir()
				_ = onHost(t, host, "pragma journal_mode="+journal+"; create table t(b); create table n as select 0 n").Close()
				files := mount(t, host, mode)
				var runs sync.WaitGroup
				for range 2 {
					runs.Go(func() { expect(t, files.Handle(), writes, "") })
				}
				runs.Wait()
				expect(t, files, "sqlite3 /m/d.db 'select n, count(*) from n, t; pragma integrity_check'; ls /m", "30|30\nok\nd.db\n")
			})
		}
	}
}

const locked = "Error in 3rd command line argument: database is locked\n"

func TestAHostProcessAndAScriptObeyEachOthersLocks(t *testing.T) {
	for _, mode := range []vfs.MountMode{vfs.ReadWrite, vfs.Overlay} {
		host := t.TempDir()
		other, files := onHost(t, host, "create table t(x); insert into t values (1); begin; insert into t values (2)"), mount(t, host, mode)
		expect(t, files, "sqlite3 /m/d.db 'select sum(x) from t'; sqlite3 /m/d.db '.timeout 0' 'delete from t'", "1\n"+locked)
		execute(t, other, "commit")

		var refused error
		whileHeld := writerFunc(func() { refused = other.Exec("insert into t values (8)") })
		script := "sqlite3 /m/d.db 'begin; select x from t where 0' '.print' '.shell :' 'insert into t values (4); commit'"
		shell.New(shell.Config{FS: files, Commands: builtins.All()}).Run(t.Context(), shell.Script{Source: script, Stdout: whileHeld})
		if !errors.Is(refused, sqlite3.BUSY) {
			t.Errorf("the host wrote during the script's transaction: %v", refused)
		}
		expect(t, files, "sqlite3 /m/d.db 'select sum(x) from t'", "7\n")
	}
}

type writerFunc func()

func (w writerFunc) Write(p []byte) (int, error) {
	w()
	return len(p), nil
}

func TestALiveWALDatabaseIsReadAndNeverWritten(t *testing.T) {
	for _, mode := range []vfs.MountMode{vfs.ReadWrite, vfs.Overlay, vfs.ReadOnly} {
		host := t.TempDir()
		other, files := onHost(t, host, "pragma journal_mode=wal; create table t(x); insert into t values (1)"), mount(t, host, mode)
		stop := files.Watch(func(c vfs.Change) { t.Errorf("%s was changed", c.Path) })
		expect(t, files, "sqlite3 /m/d.db 'select x from t' 'delete from t'", "1\n"+locked+"sqlite3: /m/d.db is in WAL mode and another program is using it, "+
			"so it can only be read; close that program, write through it, or work on a copy made with .backup")
		stop()
		execute(t, other, "insert into t values (2)")
		expect(t, files, "sqlite3 /m/d.db 'select sum(x) from t'", "3\n")

		var stderr strings.Builder
		checkpoint := writerFunc(func() { execute(t, other, "pragma wal_checkpoint(truncate); insert into t values (4)") })
		script := "sqlite3 /m/d.db 'select x from t' '.shell :' 'select x from t'"
		result := shell.New(shell.Config{FS: files, Commands: builtins.All()}).Run(t.Context(), shell.Script{Source: script, Stdout: checkpoint, Stderr: &stderr})
		if result.Status != 1 || !strings.Contains(stderr.String(), "another process changed the database") {
			t.Errorf("a checkpoint during a read gave status %d and %q", result.Status, stderr.String())
		}
	}
}

func TestAQueryChangesNothingInAMount(t *testing.T) {
	for _, journal := range []string{"delete", "wal"} {
		host := t.TempDir()
		_ = onHost(t, host, "pragma journal_mode="+journal+"; create table t as select 1 x").Close()
		files := mount(t, host, vfs.Overlay)
		files.Watch(func(c vfs.Change) { t.Errorf("%s was changed", c.Path) })
		expect(t, files, "sqlite3 /m/d.db 'select x from t'", "1\n")
		expect(t, mount(t, host, vfs.ReadOnly), "sqlite3 /m/d.db 'select x from t' 'delete from t'", "1\nError in 3rd command line argument: attempt to write a readonly database\n")
	}
}

func TestAWorkerThatDiesInATransactionLeavesTheOldState(t *testing.T) {
	files := vfs.New(4 << 20)
	expect(t, files, "sqlite3 d.db 'create table t as select 1 x'", "")
	pool := worker.NewPool(worker.Config{})
	defer pool.Close()
	script := shell.Script{Source: "sqlite3 d.db 'pragma cache_size=10; begin; update t set x = 2; insert into t select randomblob(9000) from generate_series(1, 9999); commit'"}
	if result, _ := pool.Run(t.Context(), worker.Job{Script: script, FS: files}); result.Limit == nil {
		t.Fatal("the quota did not end the run")
	}
	expect(t, files, "ls; sqlite3 d.db 'select x from t; pragma integrity_check'; ls", "d.db\nd.db-journal\n1\nok\nd.db\n")
}

// The kernel refuses the memory or, where it has no cap, the parent ends the run.
func TestAQueryThatWantsTooMuchMemoryFails(t *testing.T) {
	pool := worker.NewPool(worker.Config{})
	defer pool.Close()
	var output strings.Builder
	const query = "select length(group_concat(hex(zeroblob(200000000)))), length(hex(zeroblob(400000000))) from generate_series(1,9)"
	script := shell.Script{Source: "sqlite3 :memory: '" + query + "' 2>&1", Stdout: &output}
	result, _ := pool.Run(t.Context(), worker.Job{Script: script, FS: vfs.New(1 << 20), Timeout: 5 * time.Minute})
	refused := result.Status == 1 && strings.Contains(output.String(), "a query may take")
	ended := result.Limit != nil && result.Limit.Key == "memoryMB"
	if !refused && !ended {
		t.Errorf("got %+v and %q", result, output.String())
	}
}
