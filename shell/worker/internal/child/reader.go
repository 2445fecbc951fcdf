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
	buffer *chunkBuffer // behind atHand
}

type chunkBuffer [wire.MaxChunk]byte

var chunkBuffers = sync.Pool{New: func() any { return new(chunkBuffer) }}

// A chunk is a part of the file that has been asked for ahead.
type chunk struct {
	request *request
	buffer  *chunkBuffer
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
		n, err := f.fs.link.read(wire.FileReadAt, handle.Int(int64(len(p))).Int(f.offset), p)
		if n == len(p) {
			f.askAhead(handle, f.offset+int64(n))
		}
		return n, err
	}
	if f.buffer != nil && !f.isLast {
		f.askAhead(handle, f.offset+int64(len(f.atHand)))
	}
	n := copy(p, f.atHand)
	f.atHand = f.atHand[n:]
	return n, nil
}

// askAhead has the chunks that follow an offset on their way.
func (f *fileReader) askAhead(handle wire.Fields, from int64) {
	for link := f.fs.link; f.streak >= streakToReadAhead && len(f.coming) < chunksAhead; {
		next := chunk{buffer: chunkBuffers.Get().(*chunkBuffer), asked: link.toAnything.stamp()}
		var err error
		where := handle.Int(wire.MaxChunk).Int(from + int64(len(f.coming))*wire.MaxChunk)
		if next.request, err = link.begin(wire.FileReadAt, where, next.buffer[:]); err != nil {
			return
		}
		f.coming = append(f.coming, next)
	}
}

// receive waits for the next chunk. An error is left for a plain read to meet again.
func (f *fileReader) receive() {
	next := f.coming[0]
	size, _ := next.request.awaitData()
	f.dropBuffer()
	f.coming, f.buffer, f.atHand, f.asked = f.coming[1:], next.buffer, next.buffer[:size], next.asked
	if size < wire.MaxChunk {
		f.coming, f.streak = nil, -int64(size)
	}
}

// forget drops all that was read ahead. The buffers still to be filled are left to the collector.
func (f *fileReader) forget() {
	f.dropBuffer()
	f.atHand, f.isLast, f.coming, f.streak = nil, false, nil, 0
}

func (f *fileReader) dropBuffer() {
	if f.buffer != nil {
		chunkBuffers.Put(f.buffer)
		f.buffer = nil
	}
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
