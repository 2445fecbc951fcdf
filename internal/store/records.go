package store

import (
	"cmp"
	"errors"
	"hash/crc32"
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

type head struct {
	Version
	used int64
}

const selectHead = `select id, version, used from workspaces where config = $1 and mounts = $2 and caller = $3 and name = $4`

func (k Key) values() []any { return []any{k.Config, k.Mounts, k.Caller, k.Name} }

// read leaves h as it is if there is no such workspace.
func (h *head) read(key Key) statement {
	return statement{selectHead, key.values(), []any{&h.workspace, &h.number, &h.used}, scanOnly}
}

func (t *transaction) version(key Key) Version {
	var h head
	t.send(h.read(key))
	_ = t.wait() // the transaction keeps it
	return h.Version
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
	t.query(`select path, meta, file, size, mounted, crc from entries where workspace = $1 and version > $2`,
		newer, []any{&path, &r.Meta, &r.File, &r.Size, &r.Mounted, &crc}, func() error {
			if r.Meta != nil && crc != checksum(path, r.Meta) {
				return errChecksum
			}
			r.Path = string(path)
			if r.Meta != nil || since.number > 0 {
				d.Records = append(d.Records, r)
			}
			return nil
		})
	d.Contents = map[int64][][]byte{}
	t.query(`select file, crc, data from pieces where workspace = $1
			and file in (select file from entries where workspace = $1 and version > $2) order by file, number`,
		newer, []any{&r.File, &crc, &data}, func() error {
			if crc != checksum(nil, data) {
				return errChecksum
			}
			d.Contents[r.File] = append(d.Contents[r.File], data)
			return nil
		})
	if since.number > 0 && since.number < now.number-removalsKept {
		d.Standing = map[string]bool{}
		t.query(`select path from entries where workspace = $1`, newer[:1], []any{&path}, func() error {
			d.Standing[string(path)] = true
			return nil
		})
	}
	_ = t.wait()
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
	t.exec(`delete from entries where workspace = $1 and meta is null and `+t.ofVersion, v.workspace, v.number-removalsKept)
	return v
}

// writeRecords returns the files that have lost a name.
func (t *transaction) writeRecords(v Version, records []vfs.Record) map[int64]bool {
	unnamed := map[int64]bool{}
	var file int64
	unnameAllBut := func(kept int64) func() error {
		return func() error {
			if file != kept {
				unnamed[file] = true
			}
			return nil
		}
	}
	selectFile := `select file from entries where workspace = $1 and ` + t.atPath
	upsert := `insert into entries (workspace, path, version, meta, file, size, mounted, crc) values ($1, $2, $3, $4, $5, $6, $7, $8)
		on conflict (` + t.pathKey + `) do update set version = excluded.version, meta = excluded.meta,
		file = excluded.file, size = excluded.size, mounted = excluded.mounted, crc = excluded.crc`
	for _, r := range records {
		if r.Meta != nil {
			path := []byte(r.Path)
			t.query(selectFile, []any{v.workspace, path}, []any{&file}, unnameAllBut(r.File))
			t.exec(upsert, v.workspace, path, v.number, r.Meta, r.File, r.Size, r.Mounted, checksum(path, r.Meta))
		}
	}

	// A removal takes in all below its path, but for what is written in this version.
	older := ` where version <> $1 and workspace = $2 and meta is not null and ` + t.inRange
	remove := func(from, before string) {
		args := []any{v.number, v.workspace, []byte(from), []byte(before)}
		t.query(`select file from entries`+older, args, []any{&file}, unnameAllBut(0))
		t.exec(`update entries set version = $1, meta = null, file = 0, size = 0, mounted = false`+older, args...)
	}
	for _, r := range records {
		if r.Meta == nil {
			remove(r.Path, r.Path+"\x00")
			remove(r.Path+"/", r.Path+"0") // the byte after the slash
		}
	}
	_ = t.wait()
	return unnamed
}
