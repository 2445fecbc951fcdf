package wire

import (
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"syscall"
	"time"

	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/vfs"
)

// Fields builds a frame's body. A [Reader] takes them off in the same order.
type Fields []byte

// Int appends a number.
func (f Fields) Int(n int64) Fields { return binary.AppendVarint(f, n) }

// Bool appends a truth value.
func (f Fields) Bool(b bool) Fields {
	if b {
		return f.Int(1)
	}
	return f.Int(0)
}

// Text appends a string.
func (f Fields) Text(s string) Fields { return append(f.Int(int64(len(s))), s...) }

// Bytes appends a byte string.
func (f Fields) Bytes(b []byte) Fields { return append(f.Int(int64(len(b))), b...) }

// Texts appends a list of strings.
func (f Fields) Texts(list []string) Fields {
	f = f.Int(int64(len(list)))
	for _, s := range list {
		f = f.Text(s)
	}
	return f
}

// Time appends an instant.
func (f Fields) Time(t time.Time) Fields { return f.Int(t.Unix()).Int(int64(t.Nanosecond())) }

// Info appends a file's description.
func (f Fields) Info(info fs.FileInfo) Fields {
	inode, ok := info.Sys().(*vfs.Inode)
	if !ok {
		inode = &vfs.Inode{Links: 1, Accessed: info.ModTime(), Changed: info.ModTime()}
	}
	return f.Text(info.Name()).Int(info.Size()).Int(int64(info.Mode())).Time(info.ModTime()).
		Int(int64(inode.Number)).Int(int64(inode.Links)).Time(inode.Accessed).Time(inode.Changed)
}

// Infos appends a list of files' descriptions, or nil.
func (f Fields) Infos(infos []fs.FileInfo, detail vfs.Detail) Fields {
	f = f.Bool(infos != nil).Int(int64(len(infos)))
	for _, info := range infos {
		if detail == vfs.NamesAndTypes && !info.IsDir() {
			f = f.Bool(true).Text(info.Name()).Int(int64(info.Mode().Type()))
		} else {
			f = f.Bool(false).Info(info)
		}
	}
	return f
}

// An error crosses as a positive errno or as one of these.
const (
	codeNone = -iota
	codeEOF
	codeSpecial
	codeText
)

// Cause appends an error's cause, without its path, or that there was none.
func (f Fields) Cause(err error) Fields {
	errno, isErrno := errors.AsType[syscall.Errno](err)
	switch {
	case err == nil:
		return f.Int(codeNone)
	case errors.Is(err, io.EOF):
		return f.Int(codeEOF)
	case errors.Is(err, vfs.ErrSpecial):
		return f.Int(codeSpecial)
	case isErrno:
		return f.Int(int64(errno))
	}
	return f.Int(codeText).Text(command.Reason(err))
}

// A Reader takes fields off a frame's body. It trusts nothing in it: past a
// malformed field it returns zero values, and Malformed says so.
type Reader struct {
	rest      []byte
	malformed bool
}

// NewReader returns a Reader of body.
func NewReader(body []byte) *Reader { return &Reader{rest: body} }

// Malformed reports whether a field could not be read.
func (r *Reader) Malformed() bool { return r.malformed }

func (r *Reader) fail() { r.rest, r.malformed = nil, true }

// Int reads a number.
func (r *Reader) Int() int64 {
	n, size := binary.Varint(r.rest)
	if size <= 0 {
		r.fail()
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// Count reads a number from 0 to limit.
func (r *Reader) Count(limit int) int {
	n := r.Int()
	if n < 0 || n > int64(limit) {
		r.fail()
		return 0
	}
	return int(n)
}

// Bool reads a truth value.
func (r *Reader) Bool() bool { return r.Int() != 0 }

// Bytes reads a byte string, which shares the body's memory.
func (r *Reader) Bytes() []byte {
	n := r.Count(len(r.rest))
	if n > len(r.rest) {
		r.fail()
		return nil
	}
	b := r.rest[:n:n]
	r.rest = r.rest[n:]
	return b
}

// Text reads a string.
func (r *Reader) Text() string { return string(r.Bytes()) }

// ShortText reads a string of at most limit bytes.
func (r *Reader) ShortText(limit int) string {
	b := r.Bytes()
	if len(b) > limit {
		r.fail()
		return ""
	}
	return string(b)
}

// Texts reads a list of at most limit strings.
func (r *Reader) Texts(limit int) []string {
	list := make([]string, r.Count(min(limit, len(r.rest))))
	for i := range list {
		list[i] = r.Text()
	}
	return list
}

// Tail returns all that is left.
func (r *Reader) Tail() []byte { return r.rest }

// Time reads an instant.
func (r *Reader) Time() time.Time { return time.Unix(r.Int(), r.Int()).UTC() }

// Info reads a file's description.
func (r *Reader) Info() fs.FileInfo { return new(r.info()) }

func (r *Reader) info() fileInfo {
	return fileInfo{name: r.Text(), size: r.Int(), mode: fs.FileMode(r.Int()), modified: r.Time(),
		inode: vfs.Inode{Number: uint64(r.Int()), Links: int(r.Int()), Accessed: r.Time(), Changed: r.Time()}}
}

// Infos reads a list of files' descriptions, or nil.
func (r *Reader) Infos() []fs.FileInfo {
	listed, all := r.Bool(), make([]fileInfo, r.Count(len(r.rest)))
	if !listed {
		return nil
	}
	infos := make([]fs.FileInfo, len(all))
	for i := range all {
		if brief := r.Bool(); brief {
			all[i].name, all[i].mode = r.Text(), fs.FileMode(r.Int())
		} else {
			all[i] = r.info()
		}
		infos[i] = &all[i]
	}
	return infos
}

// Cause reads an error's cause, or nil.
func (r *Reader) Cause() error {
	switch code := r.Int(); code {
	case codeNone:
		return nil
	case codeEOF:
		return io.EOF
	case codeSpecial:
		return vfs.ErrSpecial
	case codeText:
		return errors.New(r.Text())
	default:
		return syscall.Errno(code)
	}
}

type fileInfo struct {
	name     string
	size     int64
	mode     fs.FileMode
	modified time.Time
	inode    vfs.Inode
}

func (i *fileInfo) Name() string       { return i.name }
func (i *fileInfo) Size() int64        { return i.size }
func (i *fileInfo) Mode() fs.FileMode  { return i.mode }
func (i *fileInfo) ModTime() time.Time { return i.modified }
func (i *fileInfo) IsDir() bool        { return i.mode.IsDir() }
func (i *fileInfo) Sys() any           { return &i.inode }
