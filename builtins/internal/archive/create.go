package archive

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"
	"time"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/vfs"
)

// recordSize is the multiple to which tar pads an archive.
const recordSize = 10240

// A packer writes an archive.
type packer struct {
	*job
	to     *tar.Writer
	self   fs.FileInfo
	names  map[uint64]string    // under which files with several were first stored
	stored map[string]time.Time // what -u finds in the archive
	done   []string             // for --remove-files, each folder after what it holds
}

func (j *job) create() error {
	if j.byName {
		switch path.Ext(j.file) {
		case ".gz", ".tgz":
			j.gzip, j.otherCompression = true, false
		case ".bz2", ".tbz2", ".tbz", ".xz", ".txz", ".zst":
			j.otherCompression = true
		}
	}
	switch {
	case j.otherCompression:
		return errOtherCompression
	case len(j.operands)+len(j.lists) == 0:
		return errors.New("Cowardly refusing to create an empty archive")
	case j.mode != 'c' && (j.gzip || j.file == "-"):
		return errors.New("Cannot update compressed archives, or stdout")
	}
	p := &packer{job: j, names: map[uint64]string{}, stored: map[string]time.Time{}}
	if j.file == "-" {
		j.listing = j.c.Stderr
		return p.finish(p.write(j.c.Stdout, 0))
	}
	flags := os.O_WRONLY | os.O_CREATE | vfs.ReplaceContent
	if j.mode != 'c' {
		flags = os.O_RDWR | os.O_CREATE
	}
	file, err := j.c.FS.OpenFile(j.file, flags, 0o666)
	if err != nil {
		return fmt.Errorf("%s: Cannot open: %s", j.file, command.Reason(err))
	}
	defer file.Close() // should a write to stdout fail
	var start int64
	p.self, _ = j.c.FS.Stat(j.file)
	if j.mode != 'c' {
		start, err = p.seekEnd(file)
	}
	if err == nil {
		err = p.write(file, start)
	}
	return p.finish(files.Finish(j.c, file, err))
}

// seekEnd moves to the end of an archive's last member.
func (p *packer) seekEnd(file io.ReadSeeker) (end int64, err error) {
	const blockSize = 512
	for reader := tar.NewReader(file); ; {
		h, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return file.Seek(end, io.SeekStart)
		} else if err != nil {
			return 0, errors.New("Cannot update: this is compressed, or not a tar archive")
		}
		if end, err = file.Seek(0, io.SeekCurrent); err != nil {
			return 0, err
		}
		end += (h.Size + blockSize - 1) / blockSize * blockSize
		if p.mode == 'u' {
			p.stored[h.Name] = h.ModTime
		}
	}
}

func (p *packer) write(out io.Writer, start int64) (err error) {
	buffered := bufio.NewWriterSize(out, 128<<10)
	counted, finish := &Counter{To: buffered, Count: start}, func() error { return nil }
	if p.gzip {
		compressor := NewGzipWriter(buffered, 6)
		counted.To, finish = compressor, compressor.Close
	}
	p.to = tar.NewWriter(counted)
	for _, operand := range p.operands {
		source := in(operand.dir, operand.name)
		if info, failure := p.c.FS.Lstat(source); failure != nil {
			p.unreadable(operand.name, "stat", failure)
		} else if err = p.add(&files.Entry{Path: source, Info: info}, files.TrimSlashes(operand.name), nil); err != nil {
			return err
		}
	}
	if err = p.to.Close(); err == nil {
		_, err = counted.Write(make([]byte, (recordSize-counted.Count%recordSize)%recordSize))
	}
	return cmp.Or(err, finish(), buffered.Flush())
}

// finish removes what --remove-files asks for, once the archive is safe.
func (p *packer) finish(err error) error {
	if err != nil {
		return err
	}
	for _, name := range p.done {
		p.fail(name, "unlink", p.c.FS.Remove(name))
	}
	return nil
}

func (p *packer) unreadable(name, what string, err error) {
	if p.ignoreFailed {
		p.c.Warnf("%s: Warning: Cannot %s: %s", name, what, command.Reason(err))
	} else {
		p.fail(name, what, err)
	}
}

// add stores a file, whose content may be at hand. It returns only errors that spoil the archive.
func (p *packer) add(e *files.Entry, name string, content []byte) error {
	if files.MatchesTail(p.exclude, name) {
		return nil
	}
	if p.follow {
		if err := e.Follow(p.c.FS); err != nil || e.Loop() != nil {
			p.unreadable(name, "stat", cmp.Or(err, error(syscall.ELOOP)))
			return nil
		}
	}
	if p.self != nil && files.Same(e.Info, p.self) {
		p.c.Warnf("%s: archive cannot contain itself; not dumped", name)
		return nil
	}
	h, err := p.header(e, name)
	var from io.Reader = bytes.NewReader(content)
	if err == nil && h.Size > 0 && int64(len(content)) != h.Size {
		var file *command.Input
		if file, err = files.Open(p.c, e.Path); err == nil {
			defer file.Close()
			from = file
		}
	}
	if err != nil {
		p.unreadable(name, "open", err)
		return nil
	}
	if err := p.store(e, name, h, from); err != nil {
		return fmt.Errorf("%s: %s", name, command.Reason(err))
	}
	if e.Info.IsDir() && !p.flat {
		err = p.addEntries(e, name)
	}
	if p.removeFiles {
		p.done = append(p.done, e.Path)
	}
	return cmp.Or(err, p.c.Ctx.Err())
}

func (p *packer) store(e *files.Entry, name string, h *tar.Header, from io.Reader) error {
	if old, ok := p.stored[h.Name]; ok && !h.ModTime.After(old) {
		return nil
	}
	shown := *h
	shown.Name = name
	if e.Info.IsDir() {
		shown.Name = files.Join(name, "")
	}
	p.announce(&shown, p.verbose)
	if err := p.to.WriteHeader(h); err != nil {
		return err
	}
	if inode := files.Inode(e.Info); inode.Links > 1 && h.Typeflag == tar.TypeReg {
		p.names[inode.Number] = h.Name
	}
	written, err := files.Stream(p.to, io.LimitReader(from, h.Size))
	if err == nil && written < h.Size {
		err = errors.New("file shrank as it was read")
	}
	return err
}

func (p *packer) addEntries(dir *files.Entry, name string) error {
	if dir.Depth == 0 {
		files.NoteHidden(p.c, dir.Path, dir.Info)
	}
	infos, err := p.c.FS.ReadDir(dir.Path)
	if err != nil {
		p.unreadable(name, "open", err)
	}
	contents := files.NewPrefetch(p.c.FS, dir.Path, infos)
	for _, info := range infos {
		if err := p.add(dir.Child(info), files.Join(name, info.Name()), contents.Next(info)); err != nil {
			return err
		}
	}
	return nil
}

func (p *packer) header(e *files.Entry, name string) (h *tar.Header, err error) {
	agent := &account{files.Owner, files.OwnerID}
	owner, group := cmp.Or(p.owner, agent), cmp.Or(p.group, agent)
	h = &tar.Header{
		Name: p.rename(p.safeName(name)), Format: p.format, Uid: owner.id, Gid: group.id,
		Mode:    int64(files.Bits(p.modeChange.Apply(e.Info.Mode(), p.c.Shell.Umask()))),
		ModTime: cmp.Or(p.modified, new(e.Info.ModTime())).Truncate(time.Second),
	}
	if !p.numeric {
		h.Uname, h.Gname = owner.name, group.name
	}
	switch first := p.names[files.Inode(e.Info).Number]; {
	case first != "":
		h.Typeflag, h.Linkname = tar.TypeLink, first
	case e.Info.Mode().IsRegular():
		h.Typeflag, h.Size = tar.TypeReg, e.Info.Size()
	case e.Info.IsDir():
		h.Typeflag, h.Name = tar.TypeDir, files.Join(h.Name, "")
	case files.IsLink(e.Info):
		h.Typeflag = tar.TypeSymlink
		h.Linkname, err = p.c.FS.Readlink(e.Path)
	case e.Info.Mode()&fs.ModeNamedPipe != 0:
		h.Typeflag = tar.TypeFifo
	default:
		err = syscall.ENXIO
	}
	return h, err
}
