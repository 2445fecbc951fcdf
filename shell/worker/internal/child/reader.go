package child

import (
	"io"
	"io/fs"
	"sync"
	"syscall"

	"github.com/toolpipe/toolpipe/shell/worker/internal/wire"
)

// A fileReader is a regular file that is open only for reading. Its start comes with
// the answer to Open, so a small file costs one round trip. Of a large one, the
// parent sends the next chunks while the command works on the last.
type fileReader struct {
	*remoteFile
	info   fs.FileInfo
	opened stamp // of info

	mu     sync.Mutex
	offset int64
	atHand []byte // what follows offset
	isLast bool   // the file ends with atHand
	asked  stamp  // of atHand, or of the last read if there is none

	streak int64 // bytes read in order, with nothing changed meanwhile
	coming []chunk
	slot   slot // behind atHand
}

// A chunk is a part of the file that has been asked for ahead.
type chunk struct {
	request *request
	into    slot
	asked   stamp
}

const (
	streakToReadAhead = 64 << 10
	chunksAhead       = 2
)

func (f *fileReader) Stat() (fs.FileInfo, error) {
	if f.opened.fresh() {
		return f.info, f.use("stat", func(wire.Fields) error { return nil })
	}
	return f.remoteFile.Stat()
}

func (f *fileReader) Read(p []byte) (n int, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	err = f.use("read", func(handle wire.Fields) (err error) {
		n, err = f.read(handle, p)
		f.offset += int64(n)
		f.streak += int64(n)
		return err
	})
	return n, err
}

func (f *fileReader) read(handle wire.Fields, p []byte) (int, error) {
	if len(f.atHand) == 0 && len(f.coming) > 0 {
		f.receive()
	}
	if !f.asked.fresh() {
		f.forget()
	}
	if len(f.atHand) == 0 && len(p) > 0 {
		if f.isLast {
			f.isLast = false // whoever asks again is waiting for it to grow
			return 0, io.EOF
		}
		p, f.asked = p[:min(len(p), wire.MaxChunk)], f.fs.link.toAnything.stamp()
		n, err := f.readAt(handle, p, f.offset)
		if n == len(p) {
			f.askAhead(handle, f.offset+int64(n))
		}
		return n, err
	}
	if f.slot.bytes != nil && !f.isLast {
		f.askAhead(handle, f.offset+int64(len(f.atHand)))
	}
	n := copy(p, f.atHand)
	f.atHand = f.atHand[n:]
	return n, nil
}

// askAhead has the chunks that follow an offset on their way.
func (f *fileReader) askAhead(handle wire.Fields, from int64) {
	for link := f.fs.link; f.streak >= streakToReadAhead && len(f.coming) < chunksAhead; {
		next := chunk{into: link.parent.slots.take(), asked: link.toAnything.stamp()}
		if next.into.bytes == nil {
			next.into.bytes = make([]byte, wire.MaxChunk)
		}
		var err error
		where := readFields(handle, wire.MaxChunk, from+int64(len(f.coming))*wire.MaxChunk, next.into)
		next.request, err = link.begin(wire.FileReadAt, where, next.into.bytes)
		if err != nil {
			link.parent.slots.giveBack(next.into)
			return
		}
		f.coming = append(f.coming, next)
	}
}

// receive waits for the next chunk. An error is left for a plain read to meet again.
func (f *fileReader) receive() {
	next := f.coming[0]
	size, _ := next.request.awaitData()
	f.fs.link.parent.slots.giveBack(f.slot)
	f.coming, f.slot, f.atHand, f.asked = f.coming[1:], next.into, next.into.bytes[:size], next.asked
	if size < wire.MaxChunk {
		f.abandonComing()
		f.streak = -int64(size)
	}
}

// forget drops all that was read ahead.
func (f *fileReader) forget() {
	f.abandonComing()
	f.fs.link.parent.slots.giveBack(f.slot)
	f.slot, f.atHand, f.isLast, f.streak = slot{}, nil, false, 0
}

func (f *fileReader) abandonComing() {
	for _, c := range f.coming {
		go func() {
			<-c.request.replies
			f.fs.link.parent.slots.giveBack(c.into)
		}()
	}
	f.coming = nil
}

func (f *fileReader) Seek(offset int64, whence int) (int64, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch whence {
	case io.SeekCurrent:
		offset += f.offset
	case io.SeekEnd:
		info, err := f.Stat()
		if err != nil {
			return 0, err
		}
		offset += info.Size()
	}
	if offset < 0 {
		return 0, &fs.PathError{Op: "seek", Path: f.name, Err: syscall.EINVAL}
	}
	if offset != f.offset {
		f.forget()
		f.offset = offset
	}
	return offset, nil
}

func (f *fileReader) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.forget()
	return f.remoteFile.Close()
}
