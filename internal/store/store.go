// Package store keeps workspaces' files in a database that several servers may share.
//
// A workspace is a set of [vfs.Record]s and a version that each write raises. A server
// holds the files in memory, and asks only for what is newer than the version that it has.
// No lock is held between calls, so servers never wait for each other's runs.
//
// The statements here are those that SQLite and PostgreSQL both take. What differs is a [backend].
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/toolpipe/toolpipe/vfs"
)

const (
	// maxIdle is how long a workspace with no changes to a mount is kept without use.
	maxIdle = 30 * 24 * time.Hour

	// Use that changes nothing is noted this often, and idle workspaces are looked for.
	chores = time.Hour
)

// ErrNotMade is the cause of a failure where there is no store, and so nothing in it to be missed.
var ErrNotMade = errors.New("it cannot be made")

// A Key names a workspace.
type Key struct {
	Config string // the config file's path
	Mounts string // a line for each
	Caller string
	Name   string
}

// A Version says how much of a stored workspace a server has. The zero one is nothing.
type Version struct {
	workspace int64 // random, so that one made again under its old key is another
	number    int64
}

// A backend is a kind of database.
type backend interface {
	// connect returns the database with its schema up to date. On it, a transaction
	// that may write waits for any other, and a read-only one sees a single moment.
	connect() (*sql.DB, error)

	// current reports whether what connect returned is still the store.
	current() bool

	// explain adds the cure to an error, if there is one.
	explain(err error) error
}

// A Store is safe for concurrent use. It connects at its first use, and again after a failure.
type Store struct {
	name    string
	backend backend
	now     func() time.Time

	mu     sync.Mutex
	conn   *connection // nil until it is needed
	swept  time.Time
	closed bool
}

type connection struct {
	*sql.DB
	head *sql.Stmt
}

// Check refuses a location that is not a file's path.
func Check(location string) error {
	switch scheme, _, isURL := strings.Cut(location, "://"); {
	case !isURL:
		return nil
	case scheme == "postgres" || scheme == "postgresql":
		return errors.New(`PostgreSQL is not supported as a store; give the path of a SQLite file, or "memory"`)
	}
	return errors.New(`give the path of a SQLite file, or "memory", and not a URL`)
}

// New returns the store in a SQLite file, and touches nothing yet.
func New(path string) *Store {
	return &Store{name: path, backend: &sqliteFile{path: path}, now: time.Now}
}

// Close ends the store's use.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	return s.disconnect()
}

func (s *Store) disconnect() error {
	if s.conn == nil {
		return nil
	}
	defer func() { s.conn = nil }()
	return s.conn.Close()
}

func (s *Store) connection() (*connection, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errors.New("it is closed")
	}
	if s.conn == nil || !s.backend.current() {
		_ = s.disconnect()
		db, err := s.backend.connect()
		if err != nil {
			return nil, err
		}
		head, err := db.Prepare(selectHead)
		if err != nil {
			return nil, errors.Join(err, db.Close())
		}
		s.conn = &connection{db, head}
	}
	if now := s.now(); now.Sub(s.swept) > chores {
		s.swept = now
		_, _ = s.conn.Exec(dropIdle, now.Add(-maxIdle).Unix()) // a full disk must not keep anyone from reading
	}
	return s.conn, nil
}

const dropIdle = `delete from workspaces where used < $1 and not exists (select 1 from entries where workspace = workspaces.id and mounted)`

// use runs work on the database, and names the store in its error.
func (s *Store) use(work func(*connection) error) error {
	conn, err := s.connection()
	if err == nil {
		err = work(conn)
	}
	if err != nil {
		return fmt.Errorf("the store %s: %w", s.name, s.backend.explain(err))
	}
	return nil
}

// Read returns what was written after a version, and the version that this leads to.
func (s *Store) Read(key Key, since Version) (d vfs.Delta, now Version, err error) {
	err = s.use(func(conn *connection) error {
		h, err := scanHead(conn.head.QueryRow(key.values()...))
		if err != nil {
			return err
		}
		if h.workspace != 0 && s.now().Sub(time.Unix(h.used, 0)) > chores {
			_, _ = conn.Exec(`update workspaces set used = $1 where id = $2`, s.now().Unix(), h.workspace)
		}
		if now = h.Version; now == since {
			return nil
		}
		return conn.transact(true, func(t *transaction) {
			now = t.head(key).Version
			d = t.changes(since, now)
		})
	})
	return d, now, err
}

// Peek returns all that a workspace holds, and does not count as a use of it.
func (s *Store) Peek(key Key) (d vfs.Delta, err error) {
	err = s.use(func(conn *connection) error {
		return conn.transact(true, func(t *transaction) { d = t.changes(Version{}, t.head(key).Version) })
	})
	return d, err
}

// Write hands merge what Read would return, and stores what merge returns, with no other
// write in between. If it succeeds, the changes are on disk; else none of them is.
func (s *Store) Write(key Key, since Version, merge func(theirs vfs.Delta, now Version) (vfs.Delta, error)) (now Version, err error) {
	err = s.use(func(conn *connection) error {
		return conn.transact(false, func(t *transaction) {
			now = t.head(key).Version
			theirs := t.changes(since, now)
			if t.err != nil {
				return
			}
			var ours vfs.Delta
			if ours, t.err = merge(theirs, now); len(ours.Records) > 0 {
				now = t.write(key, now, ours, s.now())
			}
		})
	})
	return now, err
}

// A Summary describes a stored workspace.
type Summary struct {
	Key
	Used    time.Time // within an hour
	Size    int64     // as it counts against the quota; 0 if it is empty
	Mounted bool      // it holds changes to a mount
}

// List returns the workspaces whose keys match, in the order of their keys.
func (s *Store) List(match func(Key) bool) (all []Summary, err error) {
	err = s.use(func(conn *connection) error {
		return conn.transact(true, func(t *transaction) {
			var ids []int64
			var w Summary
			var id, used int64
			for range t.rows(`select id, config, mounts, caller, name, used from workspaces order by config, mounts, caller, name`,
				nil, &id, &w.Config, &w.Mounts, &w.Caller, &w.Name, &used) {
				if w.Used = time.Unix(used, 0); match(w.Key) {
					all, ids = append(all, w), append(ids, id)
				}
			}
			for i, id := range ids {
				t.row(`select coalesce(sum(size), 0), count(case when mounted then 1 end) > 0 from entries where workspace = $1`,
					[]any{id}, &all[i].Size, &all[i].Mounted)
			}
		})
	})
	return all, err
}

// transact commits what work has done, unless it leaves an error.
func (c *connection) transact(readOnly bool, work func(*transaction)) error {
	tx, err := c.BeginTx(context.Background(), &sql.TxOptions{ReadOnly: readOnly})
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // there is a better error, or a commit
	t := &transaction{tx: tx, prepared: map[string]*sql.Stmt{}}
	work(t)
	if t.err != nil {
		return t.err
	}
	return tx.Commit()
}
