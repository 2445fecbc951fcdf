// Package wire is the messages between a worker and its parent.
//
// A frame is a 4-byte length, a 1-byte Op, a 4-byte id and that many bytes of
// fields. A request with id 0 gets no reply.
package wire

import (
	"bufio"
	"encoding/binary"
	"io"
	"math"
	"sync"
	"time"
)

// An Op says what a frame is.
type Op byte

// Sent by the parent.
const (
	Run         Op = iota + 1 // start a script
	Interrupt                 // stop the script, as by a signal
	Reply                     // the answer to the request with the same id
	Data                      // a Reply that is only bytes that were read
	InSlot                    // a Data whose bytes lie in the slot that was named; it holds their number
	ToolReads                 // the tool call with this id wants a file's contents
	ToolWrites                // the tool call with this id writes a file
	firstWorker               // the first Op of the other kind
)

// Sent by the worker.
const (
	Hello Op = iota + firstWorker // the protections in force
	Done                          // the script has ended
	Stdin
	Stdout
	Stderr
	Note
	Program // see ProgramStart
	Trapped // the script has set a trap, so its end needs a moment
	Running // asks whether a process id belongs to a run that goes on

	HasTool
	RunTool
	CancelTool
	ToolFile // the answer to ToolReads or ToolWrites

	Open
	Stat
	Lstat
	ReadDir
	ReadSmall
	ReadTree
	Readlink
	EvalSymlinks
	Mkdir
	MkdirAll
	Mkfifo
	Remove
	RemoveAll
	Rename
	Link
	Symlink
	Chmod
	Chown
	Chtimes
	Lchtimes
	Volumes

	FileRead
	FileReadAt
	FileWrite
	FileWriteAt
	FileSeek
	FileStat
	FileTruncate
	FileReaddir
	FileCommit
	FileLock
	FileClose
)

// What a worker may send.
const (
	MaxChunk    = 256 << 10 // bytes of a stream or a file in one frame
	MaxPath     = 4096
	MaxBatch    = 512     // names in a ReadSmall or a ReadTree
	MaxTree     = 1024    // entries that a ReadTree lists ahead
	MaxFrame    = 4 << 20 // any frame but a tool call's
	MaxText     = 2000    // a note, or the command that failed
	MaxToolArgs = 1 << 16
)

const headerSize = 9

// A Header starts a frame.
type Header struct {
	Op   Op
	ID   uint32
	Size int
}

// A Conn is one end of the connection. Any goroutine may send; one reads.
type Conn struct {
	in *bufio.Reader

	mu      sync.Mutex
	out     io.Writer
	scratch []byte
	outbox  *outbox // nil if nothing is ever held
	flusher *time.Timer
}

// NewConn returns a connection over a pair of streams.
func NewConn(in io.Reader, out io.Writer) *Conn {
	return &Conn{in: bufio.NewReaderSize(in, 32<<10), out: out}
}

// ReadHeader waits for the next frame, whose Size bytes must be read next.
func (c *Conn) ReadHeader() (Header, error) {
	b, err := c.in.Peek(headerSize)
	if err != nil {
		return Header{}, err
	}
	h := Header{Size: int(binary.LittleEndian.Uint32(b) & math.MaxInt32), Op: Op(b[4]), ID: binary.LittleEndian.Uint32(b[5:])}
	_, err = c.in.Discard(headerSize)
	return h, err
}

// ReadBody fills body from the current frame.
func (c *Conn) ReadBody(body []byte) error {
	_, err := io.ReadFull(c.in, body)
	return err
}

// Send writes one frame: the fields, then tail as it is.
func (c *Conn) Send(op Op, id uint32, fields Fields, tail []byte) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.hold(op, id, fields, tail) {
		return c.flush()
	}
	return c.send(op, id, fields, tail)
}

func (c *Conn) send(op Op, id uint32, fields Fields, tail []byte) error {
	const worthCopying = 32 << 10
	if err := c.flush(); err != nil {
		return err
	}
	size, rest := len(fields)+len(tail), [][]byte{fields, tail}
	defer c.outbox.passedBy(headerSize + size)
	frame := appendHeader(c.scratch[:0], op, id, size)
	for len(rest) > 0 && len(rest[0]) <= worthCopying {
		frame, rest = append(frame, rest[0]...), rest[1:]
	}
	c.scratch = frame
	_, err := c.out.Write(frame)
	for _, part := range rest {
		if err == nil && len(part) > 0 {
			_, err = c.out.Write(part)
		}
	}
	return err
}

func appendHeader(to []byte, op Op, id uint32, size int) []byte {
	to = binary.LittleEndian.AppendUint32(to, uint32(size))
	return binary.LittleEndian.AppendUint32(append(to, byte(op)), id)
}
