package vfs

import (
	"io/fs"
	"slices"
	"strings"
)

// These read many files or folders in one operation, which looks at each folder on the way once.
// They say nothing of why one cannot be read: Open and ReadDir do.

func (f *FS) readMany() *op {
	o := f.read()
	o.near = map[string]*node{}
	return o
}

// SmallFile is the size of the largest file that ReadSmall gives.
const SmallFile = 256 << 10

// The bounds of a batch.
const (
	batchBytes = 1 << 20
	batchFiles = 512
)

// ReadSmall returns the contents of the first one or more of the files named: up
// to 512 files, or about 1 MB. An entry is nil where the name is not a readable,
// regular file of at most 256 KB.
func (f *FS) ReadSmall(names []string) [][]byte {
	return SplitSmall(f.AppendSmall([]byte{}, names, batchBytes))
}

// SplitSmall turns AppendSmall's results into ReadSmall's.
func SplitSmall(data []byte, sizes []int) [][]byte {
	contents := make([][]byte, len(sizes))
	for i, size := range sizes {
		if size >= 0 {
			contents[i], data = data[:size:size], data[size:]
		}
	}
	return contents
}

// AppendSmall is ReadSmall into the caller's memory. It appends the contents to data one after
// another until it has added enough, and returns their sizes, with -1 in place of nil.
func (f *FS) AppendSmall(data []byte, names []string, enough int) (_ []byte, sizes []int) {
	o := f.readMany()
	defer o.end()
	sizes = make([]int, 0, min(len(names), batchFiles))
	for limit := len(data) + enough; len(sizes) < cap(sizes) && len(data) < limit; {
		var size int
		data, size = o.appendSmall(data, names[len(sizes)], SmallFile)
		sizes = append(sizes, size)
	}
	return data, sizes
}

// EachSmall shows use the contents of the first one or more of the files, as ReadSmall would give them
// if they have up to largest bytes, until use returns false. Each is read into buffer, which may grow.
func (f *FS) EachSmall(buffer *[]byte, names []string, largest int64, use func(content []byte) bool) {
	o := f.readMany()
	defer o.end()
	for i, total := 0, 0; i < min(len(names), batchFiles) && total < batchBytes; i++ {
		var size int
		*buffer, size = o.appendSmall((*buffer)[:0], names[i], largest)
		content := *buffer
		if size < 0 {
			content = nil
		}
		if !use(content) {
			return
		}
		total += len(content)
	}
}

func (o *op) appendSmall(data []byte, name string, largest int64) (_ []byte, size int) {
	n := o.findNear(name)
	if n == nil || !n.mode.IsRegular() || !n.allows(mayRead) {
		return data, -1
	}
	expected := n.content.size
	if n.origin != nil {
		expected = n.origin.size
	}
	if expected > largest {
		return data, -1
	}
	end := len(data)
	data = slices.Grow(data, int(expected)+1)
	room := data[end : end+int(expected)+1]
	var err error
	if n.origin == nil {
		size = n.content.readAt(room, 0)
	} else {
		size, err = o.source(n.mount).read(n.origin.path, room)
	}
	if err != nil || size == len(room) { // it has grown
		return data, -1
	}
	return data[:end+size], size
}

// Detail says how much a listing must tell of each entry that is not a folder.
type Detail int

const (
	// Details is all that Lstat tells.
	Details Detail = iota
	// NamesAndTypes is Name and the type bits of Mode, which the host gives without a call for each file.
	NamesAndTypes
)

// ReadTree lists folders as a walk meets them: the first one named, then in the same way
// each folder that it holds, then the next one named. It follows no link that it finds, and
// stops once the folders and their entries are more than limit. A listing is as from
// ReadDir, or nil if that fails.
func (f *FS) ReadTree(folders []string, detail Detail, limit int) [][]fs.FileInfo {
	t := treeReader{op: f.readMany(), detail: detail, room: limit}
	defer t.end()
	for _, name := range folders {
		if t.room >= 0 {
			t.read(t.findNear(name), len(strings.TrimSuffix(name, "/")))
		}
	}
	return t.listings
}

type treeReader struct {
	*op
	detail   Detail
	room     int
	listings [][]fs.FileInfo
}

// read lists dir, which may be nil. The length of its path says which below it ReadDir would refuse.
func (t *treeReader) read(dir *node, pathLength int) {
	var infos []fs.FileInfo
	if dir != nil && dir.isDir() && dir.allows(mayRead) {
		detail := t.detail
		if readers := dir.mode & 0o444; !dir.allows(readers >> 2) { // only a look at an entry shows who may not search it
			detail = Details
		}
		infos, _ = t.listWith(dir, detail)
	}
	t.listings = append(t.listings, infos)
	t.room -= 1 + len(infos)
	for _, info := range infos {
		if !info.IsDir() || t.room < 0 {
			continue
		}
		length := pathLength + 1 + len(info.Name())
		if length > maxPath || !dir.allows(maySearch) {
			t.read(nil, length)
		} else {
			t.read(dir.listed(info.(*fileInfo)), length)
		}
	}
}

// listed is op.child for a folder that has just been listed in n.
func (n *node) listed(info *fileInfo) *node {
	if own, known := n.entries[info.name]; known {
		return own
	}
	child := originNode(n.mount, within(n.origin.path, info.name), info)
	child.parent, child.name = n, info.name
	return child
}
