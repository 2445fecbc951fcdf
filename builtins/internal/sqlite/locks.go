package sqlite

import (
	"cmp"
	"errors"
	"syscall"

	"github.com/ncruces/go-sqlite3"
	lite "github.com/ncruces/go-sqlite3/vfs"

	"github.com/toolpipe/toolpipe/vfs"
)

type byteRange struct{ start, length int64 }

// The first three are the bytes that every SQLite locks, so other programs obey our locks and we theirs.
var (
	pendingByte  = byteRange{1 << 30, 1}
	reservedByte = byteRange{1<<30 + 1, 1}
	sharedBytes  = byteRange{1<<30 + 2, 510}
	turnByte     = byteRange{1 << 62, 1}
)

// A database is a file with SQLite's locks.
//
// Programs share a database in WAL mode through shared memory, which we cannot. So SQLite runs it in
// exclusive mode, and jobs take turns by turnByte. The exclusive lock that SQLite asks for is taken only
// at the first write, so that a host process's database can be read; verify then catches its changes.
type database struct {
	*file
	locker  vfs.Locker // nil at LOCK_NONE
	level   lite.LockLevel
	wal     bool
	version version // of a database in WAL mode, when it was locked
}

func (db *database) set(kind vfs.LockKind, r byteRange) error {
	err := db.locker.Lock(kind, r.start, r.length)
	if errors.Is(err, syscall.EAGAIN) {
		return sqlite3.BUSY
	}
	return err
}

func (db *database) Lock(level lite.LockLevel) error {
	switch {
	case level <= db.level:
		return nil
	case level == lite.LOCK_SHARED:
		err := db.lockShared()
		if err != nil {
			_ = db.Unlock(lite.LOCK_NONE)
		}
		return err
	case db.wal:
		return nil
	case level == lite.LOCK_RESERVED:
		if err := db.raise(lite.LOCK_RESERVED, reservedByte); err != nil {
			return err
		}
		return db.openToWrite() // now, so that a database that is read-only gets no journal
	}
	return db.lockExclusive()
}

func (db *database) raise(level lite.LockLevel, r byteRange) error {
	err := db.set(vfs.Exclusive, r)
	if err == nil {
		db.level = level
	}
	return err
}

func (db *database) lockShared() error {
	handle, err := db.s.c.FS.OpenFile(db.name, vfs.ForLocking, 0)
	if err != nil {
		return err
	}
	locker, ok := handle.(vfs.Locker)
	if !ok {
		return cmp.Or(handle.Close(), error(sqlite3.IOERR_LOCK))
	}
	db.locker = locker
	if db.s.holding { // two who keep their shared locks could never write
		if err := db.set(vfs.Exclusive, turnByte); err != nil {
			return err
		}
	}
	if err := db.set(vfs.Shared, pendingByte); err != nil {
		return err
	}
	if err := cmp.Or(db.set(vfs.Shared, sharedBytes), db.set(vfs.Unlock, pendingByte)); err != nil {
		return err
	}
	_ = db.file.Close() // another job's first write may have moved the file into an overlay
	db.level, db.wal = lite.LOCK_SHARED, db.s.holding && db.inWALMode()
	if db.wal {
		db.version = db.currentVersion()
	}
	return nil
}

func (db *database) lockExclusive() error {
	if err := db.raise(lite.LOCK_PENDING, pendingByte); err != nil {
		return err
	}
	return db.raise(lite.LOCK_EXCLUSIVE, sharedBytes)
}

func (f *file) inWALMode() bool {
	const readVersionAt = 19
	var version [1]byte
	_, _ = f.ReadAt(version[:], readVersionAt)
	return version[0] == 2
}

// A version tells the states of a database in WAL mode apart.
type version struct {
	pages struct { // changes at a checkpoint, and when the log starts afresh
		size, modified int64
		logHeader      [32]byte
	}
	logSize int64
}

func (db *database) currentVersion() (v version) {
	log := &file{s: db.s, name: db.name + "-wal"}
	defer log.Close()
	_, _ = log.ReadAt(v.pages.logHeader[:], 0)
	v.logSize, _ = log.Size()
	if info, err := db.s.c.FS.Stat(db.name); err == nil {
		v.pages.size, v.pages.modified = info.Size(), info.ModTime().UnixNano()
	}
	return v
}

// verify checks that what was read of the databases in WAL mode still holds. Their logs may have grown.
func (s *storage) verify() error {
	for _, db := range s.databases {
		if db.wal && db.level != lite.LOCK_EXCLUSIVE && db.currentVersion().pages != db.version.pages {
			return errors.New("another process changed the database while it was being read; try again")
		}
	}
	return nil
}

// claim takes the exclusive lock on a database in WAL mode, which must not have changed at all.
func (db *database) claim() error {
	if db.level == lite.LOCK_EXCLUSIVE {
		return nil
	}
	if db.s.closing { // one who only read leaves the log as it is
		return sqlite3.BUSY
	}
	// No waiting: jobs wait for their turn, and a host process keeps its lock as long as it has the database open.
	err := db.lockExclusive()
	if err == nil && db.currentVersion() != db.version {
		err = sqlite3.BUSY_SNAPSHOT
	}
	if errors.Is(err, sqlite3.BUSY) {
		db.s.c.Shell.Note("sqlite3: " + db.name + " is in WAL mode and another program is using it, so it can only be read; " +
			"close that program, write through it, or work on a copy made with .backup")
	}
	if err != nil {
		db.level = lite.LOCK_SHARED
		return cmp.Or(db.set(vfs.Shared, sharedBytes), db.set(vfs.Unlock, pendingByte), err)
	}
	return nil
}

func (db *database) Unlock(level lite.LockLevel) error {
	was := db.level
	db.level = min(was, level)
	switch {
	case db.locker == nil:
	case level == lite.LOCK_NONE:
		locker := db.locker
		db.locker = nil
		return locker.Close()
	case was > level:
		return cmp.Or(db.set(vfs.Shared, sharedBytes), db.set(vfs.Unlock, reservedByte), db.set(vfs.Unlock, pendingByte))
	}
	return nil
}

func (db *database) CheckReservedLock() (bool, error) {
	if db.locker == nil || db.level >= lite.LOCK_RESERVED {
		return db.locker != nil, nil
	}
	err := db.set(vfs.Probe, reservedByte)
	if errors.Is(err, sqlite3.BUSY) {
		return true, nil
	}
	return false, err
}

func (db *database) Close() error {
	if db.s.databases[db.name] == db {
		delete(db.s.databases, db.name)
	}
	return cmp.Or(db.file.Close(), db.Unlock(lite.LOCK_NONE))
}
