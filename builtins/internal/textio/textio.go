// Package textio is how commands read their inputs and write their outputs: by the chunk, by the line or whole.
package textio

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/builtins/internal/lines"
	"github.com/toolpipe/toolpipe/shell/command"
)

// ChunkSize is how much is read at a time.
const ChunkSize = 128 << 10

// Chunks holds buffers of ChunkSize bytes, for reuse.
var Chunks = sync.Pool{New: func() any { return new([ChunkSize]byte) }}

// EachChunk hands use all of a stream, a read at a time. use may change the bytes.
func EachChunk(in io.Reader, use func(chunk []byte)) error {
	buf := Chunks.Get().(*[ChunkSize]byte)
	defer Chunks.Put(buf)
	for {
		n, err := in.Read(buf[:])
		if n > 0 {
			use(buf[:n])
		}
		if err != nil {
			return UnlessEOF(err)
		}
	}
}

// UnlessEOF returns err, or nil for the end of the input.
func UnlessEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// Copy writes all of in to out.
func Copy(out Writer, in io.Reader) error {
	return EachChunk(in, func(chunk []byte) { out.Write(chunk) })
}

// AppendAll appends all of an input to data.
func AppendAll(data []byte, in *command.Input) ([]byte, error) {
	err := EachChunk(in, func(chunk []byte) {
		if len(chunk) > cap(data)-len(data) {
			// append grows by a quarter, which would copy a large input many times.
			room := len(data) + len(chunk)
			if len(chunk) == ChunkSize {
				_, size := in.Kind()
				room = max(room, int(size))
			}
			data = append(make([]byte, 0, len(data)+room+1), data...)
		}
		data = append(data, chunk...)
	})
	return data, err
}

// ReadFile returns all of a file operand.
func ReadFile(c *command.Call, name string) ([]byte, error) {
	in, err := c.Open(name)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	return AppendAll(nil, in)
}

// ReadRecords returns the records of a file operand, without the delimiters that end them.
func ReadRecords(c *command.Call, name, delim string) ([]string, error) {
	data, err := ReadFile(c, name)
	if err != nil || len(data) == 0 {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(string(data), delim), delim), nil
}

// EachInput calls use on each file operand, and reports those that fail.
func EachInput(c *command.Call, names []string, use func(in *command.Input) error) {
	for name, in := range c.Inputs(names, nil) {
		c.Report(name, use(in))
	}
}

// EachLine calls use on each line of each file operand. ended is false for a
// last line that lacks its delimiter.
func EachLine(c *command.Call, names []string, delim byte, use func(line []byte, ended bool)) {
	reader := lines.NewReader(nil, delim)
	EachInput(c, names, func(in *command.Input) error {
		reader.Reset(in)
		for line, ok := reader.Next(); ok; line, ok = reader.Next() {
			use(line, reader.Terminated())
		}
		return reader.Err()
	})
}

// A Writer is stdout or a buffered file. Either deals with a failed write itself.
type Writer interface {
	Write(p []byte) (int, error)
	WriteString(s string) (int, error)
	WriteByte(b byte) error
}

// WriteTo lets write fill the named file, or stdout if the name is empty.
func WriteTo(c *command.Call, name string, write func(out Writer) error) error {
	if name == "" {
		return write(c.Stdout)
	}
	return replace(c, name, write)
}

// WriteOperand is WriteTo for a command to which "-" is stdout too.
func WriteOperand(c *command.Call, name string, write func(out Writer) error) error {
	if name == "-" {
		name = ""
	}
	return WriteTo(c, name, write)
}

func replace(c *command.Call, name string, write func(out Writer) error) error {
	return files.Replace(c, name, func(file io.Writer) error {
		out := bufio.NewWriterSize(file, 32<<10)
		return cmp.Or(write(out), out.Flush())
	})
}

// Save makes data a file's content, as [files.Replace] does.
func Save(c *command.Call, name string, data []byte) error {
	return replace(c, name, func(out Writer) error { out.Write(data); return nil })
}

// Append adds data to a file, which need not exist.
func Append(c *command.Call, name string, data []byte) error {
	file, err := c.FS.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return cmp.Or(err, file.Close())
}

// WriteNumber writes n, padded on the left with blanks to width.
func WriteNumber(out Writer, n int64, width int) {
	var digits [20]byte
	at := len(digits)
	for rest := n; at == len(digits) || rest > 0; rest /= 10 {
		at--
		digits[at] = byte('0' + rest%10)
	}
	Repeat(out, ' ', width-(len(digits)-at))
	for _, digit := range digits[at:] {
		out.WriteByte(digit)
	}
}

// Repeat writes one byte many times.
func Repeat(out Writer, b byte, times int) {
	for range times {
		out.WriteByte(b)
	}
}

// IsBlank reports whether b separates fields by default.
func IsBlank(b byte) bool { return b == ' ' || b == '\t' || b == '\n' }

// CompareFolded compares bytes with ASCII letters taken as capitals.
func CompareFolded(a, b []byte) int {
	upper := func(b byte) byte {
		if b >= 'a' && b <= 'z' {
			return b - 'a' + 'A'
		}
		return b
	}
	for i := range min(len(a), len(b)) {
		if order := cmp.Compare(upper(a[i]), upper(b[i])); order != 0 {
			return order
		}
	}
	return cmp.Compare(len(a), len(b))
}
