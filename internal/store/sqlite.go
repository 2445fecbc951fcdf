package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/driver"
)

// migrations[n] takes a store from version n to the next. Those that are released never change.
var migrations = []string{`
	create table workspaces (
		id integer primary key, config text not null, mounts text not null, caller text not null, name text not null,
		version integer not null, used integer not null,
		unique (config, mounts, caller, name));
	create table entries (
		workspace integer not null references workspaces on delete cascade, path blob not null,
		version integer not null, meta blob, file integer not null, size integer not null, mounted boolean not null, crc integer not null,
		primary key (workspace, path)) without rowid;
	create index entries_by_version on entries (workspace, version);
	create index entries_by_file on entries (workspace, file);
	create table pieces (
		workspace integer not null references workspaces on delete cascade,
		file integer not null, number integer not null, crc integer not null, data blob not null,
		unique (workspace, file, number));`,
}

const (
	applicationID = 0x74706970 // "tpip"
	connections   = 3          // each has memory of its own, and only one can write at a time
	lockWait      = 30 * time.Second
)

// Files returns all the files that the store at path may have.
func Files(path string) []string {
	return []string{path, path + "-wal", path + "-shm", path + "-journal", path + "-lock"}
}

var sqliteDialect = dialect{
	pathKey: `workspace, path`,
	atPath:  `path = $2`,
	inRange: `path >= $3 and path < $4`,
	// Without the subquery, SQLite would go through all the workspace's rows.
	ofVersion: `path in (select path from entries where workspace = $1 and version = $2)`,
}

type sqliteFile struct {
	path string

	mu     sync.Mutex
	db     *sql.DB // nil until it is needed
	head   *sql.Stmt
	opened fs.FileInfo
}

func (f *sqliteFile) close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.disconnect()
}

func (f *sqliteFile) disconnect() error {
	if f.db == nil {
		return nil
	}
	defer func() { f.db = nil }()
	return f.db.Close()
}

// connection connects again once the file has been removed or replaced, when writes to it would be lost.
func (f *sqliteFile) connection() (db *sql.DB, head *sql.Stmt, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if info, err := os.Stat(f.path); f.db != nil && err == nil && os.SameFile(info, f.opened) {
		return f.db, f.head, nil
	}
	_ = f.disconnect()
	db, err = f.connect()
	if err != nil {
		return nil, nil, err
	}
	head, err = db.Prepare(selectHead)
	if err != nil {
		return nil, nil, errors.Join(err, db.Close())
	}
	f.db, f.head = db, head
	return db, head, nil
}

func (f *sqliteFile) alone(s statement) error {
	db, head, err := f.connection()
	if err != nil {
		return err
	}
	if s.text == selectHead { // which every run sends
		return runPrepared(head, s)
	}
	_, err = db.Exec(s.text, s.args...)
	return err
}

// One transaction writes at a time, whatever its workspace.
func (f *sqliteFile) transact(writing *Key, work func(*transaction)) error {
	db, _, err := f.connection()
	if err != nil {
		return err
	}
	tx, err := db.BeginTx(context.Background(), &sql.TxOptions{ReadOnly: writing == nil})
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // there is a better error, or a commit
	t := &transaction{link: sqliteLink{tx, map[string]*sql.Stmt{}}, dialect: sqliteDialect}
	work(t)
	if t.err != nil {
		return t.err
	}
	return tx.Commit()
}

type sqliteLink struct {
	tx       *sql.Tx
	prepared map[string]*sql.Stmt
}

func (l sqliteLink) flush() error { return nil }

func (l sqliteLink) send(s statement) error {
	if l.prepared[s.text] == nil {
		prepared, err := l.tx.Prepare(s.text)
		if err != nil {
			return err
		}
		l.prepared[s.text] = prepared
	}
	return runPrepared(l.prepared[s.text], s)
}

func runPrepared(prepared *sql.Stmt, s statement) error {
	if s.each == nil {
		_, err := prepared.Exec(s.args...)
		return err
	}
	rows, err := prepared.Query(s.args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for err == nil && rows.Next() {
		err = rows.Scan(s.into...)
		if err == nil {
			err = s.each()
		}
	}
	return cmp.Or(err, rows.Err())
}

func (f *sqliteFile) connect() (*sql.DB, error) {
	if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
		return nil, err
	}
	// Setting up takes several transactions, between which no other server may come.
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	lock := flock.New(f.path + "-lock")
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return nil, err
	}
	defer lock.Close()
	file, err := os.OpenFile(f.path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	f.opened, err = file.Stat()
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	if f.opened.Size() == 0 { // these would be a removed store's, and another server may still have them open
		_, _ = os.Remove(f.path+"-wal"), os.Remove(f.path+"-shm")
	}
	escaped := strings.ReplaceAll(url.QueryEscape(f.path), "+", "%20")
	db, err := driver.Open("file:"+escaped+"?modeof="+escaped, configure)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	if _, err := db.Exec(`select 1 from workspaces limit 1`); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	_ = os.Chmod(f.path+"-shm", 0o600) // which modeof leaves out
	return db, nil
}

// configure readies each connection.
func configure(c *sqlite3.Conn) error {
	if err := c.BusyTimeout(lockWait); err != nil {
		return err
	}
	if err := migrate(c); err != nil {
		return err
	}
	return c.Exec(`pragma journal_mode = wal; pragma synchronous = full; pragma foreign_keys = on; pragma journal_size_limit = 8000000`)
}

// migrate brings the schema up to date. It changes nothing in a file that it refuses.
func migrate(c *sqlite3.Conn) error {
	query, _, err := c.Prepare(`select application_id, user_version, (select count(*) from sqlite_schema) from pragma_application_id, pragma_user_version`)
	if err != nil {
		return err
	}
	query.Step()
	id, version, tables := query.ColumnInt(0), query.ColumnInt(1), query.ColumnInt(2)
	switch err := errors.Join(query.Err(), query.Close()); {
	case err != nil:
		return err
	case id != applicationID && tables > 0:
		return errors.New(`it is another program's database; set "store" to a file of its own`)
	case version > len(migrations):
		return fmt.Errorf(`it has version %d, from a newer toolpipe, and this one reads up to %d; upgrade, or set "store" to another file`, version, len(migrations))
	case version == 0: // the file shrinks as workspaces go
		if err := c.Exec(`pragma auto_vacuum = full`); err != nil {
			return err
		}
	}
	for ; version < len(migrations); version++ {
		const step = `begin immediate; %s; pragma application_id = %d; pragma user_version = %d; commit`
		if err := c.Exec(fmt.Sprintf(step, migrations[version], applicationID, version+1)); err != nil {
			return err
		}
	}
	return nil
}

func (f *sqliteFile) explain(err error) error {
	if _, missing := os.Stat(f.path); missing != nil && !errors.Is(missing, fs.ErrPermission) {
		return fmt.Errorf(`%w (%w); set "store" in the config to another file, or to "memory"`, ErrNotMade, err)
	}
	if errors.Is(err, sqlite3.CORRUPT) || errors.Is(err, sqlite3.NOTADB) || errors.Is(err, errChecksum) {
		return fmt.Errorf("it is damaged (%w); move it away, and a new one is started", err)
	}
	return err
}
