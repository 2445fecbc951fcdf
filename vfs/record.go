package vfs

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"path"
	"strings"
	"time"
)

// A Delta is what has changed in a tree's own state: its files in memory, and what its overlays hold.
type Delta struct {
	Records []Record

	// Contents has the pieces of each regular file among the records, by its File.
	// In a delta from [Journal.Take], a nil piece is one that has not changed.
	Contents map[int64][][]byte

	// Standing, unless nil, is every path that has a record, for a reader so far behind
	// that some removals have been forgotten.
	Standing map[string]bool

	// Anew says that all that was stored before is gone, though nobody removed the files.
	Anew bool
}

// A Record is the state of one path.
type Record struct {
	Path    string
	Meta    []byte // nil if nothing is left at or below the path, but for the delta's other records
	File    int64  // the same for all the names of one file
	Size    int64  // its share of the quota
	Mounted bool   // it makes an overlay differ from the host
}

// meta is the start of Record.Meta. The link's target and the origin's path follow it.
// Stores keep it, so its layout never changes without a new Kind.
type meta struct {
	Kind        uint8
	Mode        uint32
	Size        int64
	Seconds     [3]int64 // modified, accessed, changed
	Nanos       [3]int32
	TargetBytes uint32
}

const (
	kindRemoved = iota // a host's file that the overlay no longer shows; only Kind is stored
	kindOwn
	kindOrigin
	kindAltered // with an origin, but its own mode and times
)

var errBadRecord = errors.New("a stored file cannot be read")

func (n *node) times() [3]*time.Time { return [3]*time.Time{&n.modified, &n.accessed, &n.changed} }

// record describes a node, or a name removed from its folder's origin if n is nil.
func record(at string, n *node) Record {
	r := Record{Path: at, Meta: []byte{kindRemoved}, Size: nameCost(path.Base(at)), Mounted: true}
	if n == nil {
		return r
	}
	m, rest := meta{Kind: kindOwn, Mode: uint32(n.mode), Size: n.content.size, TargetBytes: uint32(len(n.target))}, n.target
	for i, t := range n.times() {
		m.Seconds[i], m.Nanos[i] = t.Unix(), int32(t.Nanosecond())
	}
	if n.origin != nil {
		m.Kind, rest = kindOrigin, rest+n.origin.path
		if n.origin.altered {
			m.Kind = kindAltered
		}
	}
	r.Meta, _ = binary.Append(nil, binary.LittleEndian, m)
	r.Meta, r.File = append(r.Meta, rest...), n.stored
	r.Size += n.cost() / int64(max(n.links, 1))
	onlyOnTheWay := n.isDir() && n.origin != nil && !n.movedTo(at)
	r.Mounted = n.mount != nil && n.keep == 0 && !onlyOnTheWay
	if n.keep != 0 {
		r.Size = 0
	}
	return r
}

// movedTo reports whether the node at a path shows a host's file of another name.
func (n *node) movedTo(at string) bool {
	return n.origin != nil && path.Join(n.mount.guest, n.origin.path) != at
}

// decode undoes record. The node has no mount yet.
func (r Record) decode(pieces [][]byte) (*node, error) {
	if len(r.Meta) == 0 || r.Meta[0] == kindRemoved {
		return nil, nil
	}
	var m meta
	read, err := binary.Decode(r.Meta, binary.LittleEndian, &m)
	if err != nil || m.Kind > kindAltered || int(m.TargetBytes) > len(r.Meta)-read {
		return nil, errBadRecord
	}
	n, rest := newNode(fs.FileMode(m.Mode)), string(r.Meta[read:])
	n.stored, n.target, n.content.size = r.File, rest[:m.TargetBytes], m.Size
	for i, t := range n.times() {
		*t = time.Unix(m.Seconds[i], int64(m.Nanos[i]))
	}
	if m.Kind != kindOwn {
		n.origin = &origin{path: rest[m.TargetBytes:], links: 1, altered: m.Kind == kindAltered}
	}
	for _, data := range pieces {
		n.content.chunks = append(n.content.chunks, chunk{data: data, shared: true, saved: true})
	}
	return n, nil
}

// unsaved returns the chunks that have changed, or all, and counts them as saved.
// They are shared from now on, so they can be read without the tree's lock.
func (c *content) unsaved(all bool) [][]byte {
	pieces := make([][]byte, len(c.chunks))
	for i := range c.chunks {
		if piece := &c.chunks[i]; all || !piece.saved {
			pieces[i], piece.shared, piece.saved = piece.bytes(), true, true
		}
	}
	return pieces
}

// bytes is not nil even for a hole.
func (c *chunk) bytes() []byte {
	if c.data == nil {
		return []byte{}
	}
	return c.data
}

// splitPath returns a clean path's folder, which is "" at the root, and its name.
func splitPath(at string) (folder, name string) {
	slash := strings.LastIndexByte(at, '/')
	return at[:max(slash, 0)], at[slash+1:]
}

func isWithin(at, folder string) bool {
	below, found := strings.CutPrefix(at, folder)
	return found && (below == "" || below[0] == '/')
}
