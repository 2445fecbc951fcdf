// Package store keeps workspaces' files in a database that several servers may share.
//
// A workspace is a set of [vfs.Record]s and a version that each write raises. A server
// holds the files in memory, and asks only for what is newer than the version that it has.
// No lock is held between calls, so servers never wait for each other's runs.
//
// One set of statements serves SQLite and PostgreSQL. What differs is a [backend] and its [dialect].
package store

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/toolpipe/toolpipe/internal/store/postgres"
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

// resultsConfig stands in a key for the config, to set a workspace's results apart from its files.
const resultsConfig = "/calls"

// OfResults returns the key of the workspace's kept results. [Store.List] leaves those out.
func (k Key) OfResults() Key {
	k.Config = resultsConfig
	return k
}

// A Version says how much of a stored workspace a server has. The zero one is nothing.
type Version struct {
	workspace int64 // random, so that one made again under its old key is another
	number    int64
}

// A backend is a kind of database. It connects at its first use, and again after a failure.
type backend interface {
	// transact commits what work has done, unless that leaves an error. A transaction that is
	// writing a workspace waits for any other that is. One that is not sees a single moment.
	transact(writing *Key, work func(*transaction)) error

	// alone carries out one statement, at less cost.
	alone(statement) error

	// explain adds the cure to an error, if there is one.
	explain(err error) error

	close() error
}

// A Store is safe for concurrent use.
type Store struct {
	name    string
	backend backend
	now     func() time.Time

	mu     sync.Mutex
	swept  time.Time
	closed bool
}

// These would otherwise become the names of files, passwords and all.
var otherConnectionString = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(^|[\s;])(host|hostaddr|server|service|dbname|database|user|password)\s*=|^\W*postgres(ql)?:|:[^/\\]+@`)
})

// Open returns the store in a SQLite file or at a PostgreSQL URL, and touches nothing yet.
func Open(location string) (*Store, error) {
	if !strings.Contains(location, "://") && !otherConnectionString().MatchString(location) {
		return &Store{name: location, backend: &sqliteFile{path: location}, now: time.Now}, nil
	}
	if !IsDatabase(location) {
		return nil, errors.New(`give the path of a SQLite file, a URL such as postgres://USER:PASSWORD@HOST/DATABASE, or "memory"`)
	}
	db, err := postgres.Open(location)
	if err != nil {
		return nil, err
	}
	return &Store{name: db.String(), backend: postgresBackend{db}, now: time.Now}, nil
}

// IsDatabase reports whether a location is a PostgreSQL URL.
func IsDatabase(location string) bool {
	return strings.HasPrefix(location, "postgres://") || strings.HasPrefix(location, "postgresql://")
}

// Close ends the store's use.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	return s.backend.close()
}

const dropIdle = `delete from workspaces where used < $1 and not exists (select 1 from entries where workspace = workspaces.id and mounted)`

// use runs work on the database, and names the store in its error.
func (s *Store) use(work func() error) error {
	s.mu.Lock()
	now, closed := s.now(), s.closed
	due := now.Sub(s.swept) > chores
	if due {
		s.swept = now
	}
	s.mu.Unlock()
	if closed {
		return fmt.Errorf("the store %s: it is closed", s.name)
	}
	if due { // a full disk must not keep anyone from reading
		_ = s.backend.alone(statement{text: dropIdle, args: []any{now.Add(-maxIdle).Unix()}})
	}
	if err := work(); err != nil {
		return fmt.Errorf("the store %s: %w", s.name, s.backend.explain(err))
	}
	return nil
}

// Read returns what was written after a version, and the version that this leads to.
func (s *Store) Read(key Key, since Version) (d vfs.Delta, now Version, err error) {
	err = s.use(func() error {
		var h head
		if err := s.backend.alone(h.read(key)); err != nil {
			return err
		}
		if h.workspace != 0 && s.now().Sub(time.Unix(h.used, 0)) > chores {
			_ = s.backend.alone(statement{text: `update workspaces set used = $1 where id = $2`, args: []any{s.now().Unix(), h.workspace}})
		}
		now = h.Version
		if now == since {
			return nil
		}
		return s.backend.transact(nil, func(t *transaction) {
			now = t.version(key)
			d = t.changes(since, now)
		})
	})
	return d, now, err
}

// Peek returns all that a workspace holds, and does not count as a use of it.
func (s *Store) Peek(key Key) (d vfs.Delta, err error) {
	err = s.use(func() error {
		return s.backend.transact(nil, func(t *transaction) { d = t.changes(Version{}, t.version(key)) })
	})
	return d, err
}

// Write hands merge what Read would return, and stores what merge returns, with no other
// write in between. If it succeeds, the changes are on disk; else all of them are, or none.
func (s *Store) Write(key Key, since Version, merge func(theirs vfs.Delta, now Version) (vfs.Delta, error)) (now Version, err error) {
	err = s.use(func() error {
		return s.backend.transact(&key, func(t *transaction) {
			now = t.version(key)
			theirs := t.changes(since, now)
			if t.err != nil {
				return
			}
			var ours vfs.Delta
			ours, t.err = merge(theirs, now)
			if len(ours.Records) > 0 {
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

// List returns the workspaces whose keys match, in the order of their keys. Given a caller, it looks only at that one's.
func (s *Store) List(caller string, match func(Key) bool) (all []Summary, err error) {
	query, args := `select id, config, mounts, caller, name, used from workspaces`, []any{}
	if caller != "" {
		query, args = query+` where caller = $1`, []any{caller}
	}
	err = s.use(func() error {
		return s.backend.transact(nil, func(t *transaction) {
			var ids []int64
			var w Summary
			var id, used int64
			t.query(query+` order by config, mounts, caller, name`, args, []any{&id, &w.Config, &w.Mounts, &w.Caller, &w.Name, &used}, func() error {
				w.Used = time.Unix(used, 0)
				if w.Config != resultsConfig && match(w.Key) {
					all, ids = append(all, w), append(ids, id)
				}
				return nil
			})
			_ = t.wait() // transact returns it
			for i, id := range ids {
				t.query(`select coalesce(sum(size), 0), count(case when mounted then 1 end) > 0 from entries where workspace = $1`,
					[]any{id}, []any{&all[i].Size, &all[i].Mounted}, scanOnly)
			}
		})
	})
	return all, err
}
