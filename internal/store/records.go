package store

import (
	"cmp"
	"database/sql"
	"errors"
	"hash/crc32"
	"iter"
	"math/rand/v2"
	"time"

	"github.com/toolpipe/toolpipe/vfs"
)

// A removed path keeps a row with no meta for this many versions, so that other servers hear of it.
const removalsKept = 1000

var errChecksum = errors.New("a file does not match its checksum")

// checksum goes with each row of a file, since a database does not notice decay within a value.
func checksum(path, data []byte) int64 {
	return int64(crc32.Update(crc32.ChecksumIEEE(path), crc32.IEEETable, data))
}

// A transaction remembers its first error, and does nothing after it.
type transaction struct {
	tx       *sql.Tx
	prepared map[string]*sql.Stmt
	err      error
}

// prepare returns nil after an error. SQLite numbers $1, $2 and so on as they first appear, so they must be in order.
func (t *transaction) prepare(query string) *sql.Stmt {
	if t.err == nil && t.prepared[query] == nil {
		t.prepared[query], t.err = t.tx.Prepare(query)
	}
	if t.err != nil {
		return nil
	}
	return t.prepared[query]
}

func (t *transaction) exec(query string, args ...any) {
	if statement := t.prepare(query); statement != nil {
		_, t.err = statement.Exec(args...)
	}
}

// rows yields each time that it has scanned a row.
func (t *transaction) rows(query string, args []any, into ...any) iter.Seq[struct{}] {
	return func(yield func(struct{}) bool) {
		statement := t.prepare(query)
		if statement == nil {
			return
		}
		rows, err := statement.Query(args...)
		if t.err = err; err != nil {
			return
		}
		defer rows.Close()
		for rows.Next() {
			t.err = rows.Scan(into...)
			if t.err != nil || !yield(struct{}{}) || t.err != nil {
				return
			}
		}
		t.err = rows.Err()
	}
}

// row leaves into as it is if there is no row.
func (t *transaction) row(query string, args []any, into ...any) {
	for range t.rows(query, args, into...) {
		break
	}
}

type head struct {
	Version
	used int64
}

const selectHead = `select id, version, used from workspaces where config = $1 and mounts = $2 and caller = $3 and name = $4`

func (k Key) values() []any { return []any{k.Config, k.Mounts, k.Caller, k.Name} }

func scanHead(row *sql.Row) (h head, err error) {
	if err = row.Scan(&h.workspace, &h.number, &h.used); errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return h, err
}

func (t *transaction) head(key Key) (h head) {
	t.row(selectHead, key.values(), &h.workspace, &h.number, &h.used)
	return h
}

func (t *transaction) changes(since, now Version) (d vfs.Delta) {
	if since == now {
		return d
	}
	if since.workspace != now.workspace || since.number > now.number { // or the store was put back from a copy
		d.Anew, since = since.workspace != 0, Version{}
	}
	var r vfs.Record
	var path, data []byte
	var crc int64
	newer := []any{now.workspace, since.number}
	for range t.rows(`select path, meta, file, size, mounted, crc from entries where workspace = $1 and version > $2`,
		newer, &path, &r.Meta, &r.File, &r.Size, &r.Mounted, &crc) {
		if r.Meta != nil && crc != checksum(path, r.Meta) {
			t.err = errChecksum
		}
		r.Path = string(path)
		if r.Meta != nil || since.number > 0 {
			d.Records = append(d.Records, r)
		}
	}
	d.Contents = map[int64][][]byte{}
	for range t.rows(`select file, crc, data from pieces where workspace = $1
			and file in (select file from entries where workspace = $1 and version > $2) order by file, number`, newer, &r.File, &crc, &data) {
		if crc != checksum(nil, data) {
			t.err = errChecksum
		}
		d.Contents[r.File] = append(d.Contents[r.File], data)
	}
	if since.number > 0 && since.number < now.number-removalsKept {
		d.Standing = map[string]bool{}
		for range t.rows(`select path from entries where workspace = $1`, newer[:1], &path) {
			d.Standing[string(path)] = true
		}
	}
	return d
}

func (t *transaction) write(key Key, before Version, d vfs.Delta, at time.Time) Version {
	v := Version{cmp.Or(before.workspace, 1+rand.Int64N(1<<62)), before.number + 1}
	t.exec(`insert into workspaces (config, mounts, caller, name, id, version, used) values ($1, $2, $3, $4, $5, $6, $7)
		on conflict (id) do update set version = excluded.version, used = excluded.used`, append(key.values(), v.workspace, v.number, at.Unix())...)
	for file, pieces := range d.Contents {
		for number, data := range pieces {
			if data != nil {
				t.exec(`insert into pieces (workspace, file, number, crc, data) values ($1, $2, $3, $4, $5)
					on conflict (workspace, file, number) do update set crc = excluded.crc, data = excluded.data`,
					v.workspace, file, number, checksum(nil, data), data)
			}
		}
		t.exec(`delete from pieces where workspace = $1 and file = $2 and number >= $3`, v.workspace, file, len(pieces))
	}
	for file := range t.writeRecords(v, d.Records) {
		t.exec(`delete from pieces where workspace = $1 and file = $2
			and not exists (select 1 from entries where workspace = $1 and file = $2)`, v.workspace, file)
	}
	// Without the subquery, SQLite would go through all the workspace's rows.
	t.exec(`delete from entries where workspace = $1 and meta is null
		and path in (select path from entries where workspace = $1 and version = $2)`, v.workspace, v.number-removalsKept)
	return v
}

// writeRecords returns the files that have lost a name.
func (t *transaction) writeRecords(v Version, records []vfs.Record) map[int64]bool {
	unnamed := map[int64]bool{}
	for _, r := range records {
		if r.Meta == nil {
			continue
		}
		before := r.File
		t.row(`select file from entries where workspace = $1 and path = $2`, []any{v.workspace, []byte(r.Path)}, &before)
		if before != r.File {
			unnamed[before] = true
		}
		t.exec(`insert into entries (workspace, path, version, meta, file, size, mounted, crc) values ($1, $2, $3, $4, $5, $6, $7, $8)
			on conflict (workspace, path) do update set version = excluded.version, meta = excluded.meta,
			file = excluded.file, size = excluded.size, mounted = excluded.mounted, crc = excluded.crc`,
			v.workspace, []byte(r.Path), v.number, r.Meta, r.File, r.Size, r.Mounted, checksum([]byte(r.Path), r.Meta))
	}
	for _, r := range records {
		if r.Meta == nil {
			t.remove(v, r.Path, r.Path+"\x00", unnamed)
			t.remove(v, r.Path+"/", r.Path+"0", unnamed) // the byte after the slash
		}
	}
	return unnamed
}

// remove marks the paths in a range as removed, but for those written in this version.
func (t *transaction) remove(v Version, from, before string, unnamed map[int64]bool) {
	const older = ` where version <> $1 and workspace = $2 and path >= $3 and path < $4 and meta is not null`
	args, found := []any{v.number, v.workspace, []byte(from), []byte(before)}, false
	var file int64
	for range t.rows(`select file from entries`+older, args, &file) {
		unnamed[file], found = true, true
	}
	if found {
		t.exec(`update entries set version = $1, meta = null, file = 0, size = 0, mounted = false`+older, args...)
	}
}
