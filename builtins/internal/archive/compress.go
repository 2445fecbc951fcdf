package archive

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/bzip2"
	"compress/flate"
	"compress/gzip"
	"errors"
	"io"
	"strings"

	"github.com/toolpipe/toolpipe/shell/command"
)

// IsGzip reports whether data starts as gzip's does.
func IsGzip(start []byte) bool { return bytes.HasPrefix(start, []byte{0x1f, 0x8b}) }

// A GzipWriter is a gzip.Writer that hands on its output in large pieces.
type GzipWriter struct {
	*gzip.Writer
	buffer *bufio.Writer
}

// NewGzipWriter returns a writer that compresses at a level from 1 to 9.
func NewGzipWriter(to io.Writer, level int) GzipWriter {
	const unix = 3
	buffer := bufio.NewWriterSize(to, 64<<10)
	writer, _ := gzip.NewWriterLevel(buffer, level)
	writer.OS = unix
	return GzipWriter{writer, buffer}
}

// Close ends the compressed stream, and leaves what it writes to open.
func (w GzipWriter) Close() error { return cmp.Or(w.Writer.Close(), w.buffer.Flush()) }

// GzipReason words an error from reading compressed data.
func GzipReason(err error) string {
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	switch {
	case errors.Is(err, gzip.ErrHeader):
		return "not in gzip format"
	case errors.Is(err, gzip.ErrChecksum):
		return "invalid compressed data--crc error"
	case errors.Is(err, io.ErrUnexpectedEOF):
		return "unexpected end of file"
	case corrupt:
		return "invalid compressed data--format violated"
	}
	return command.Reason(err)
}

// A Counter counts the bytes that it hands on.
type Counter struct {
	To    io.Writer
	Count int64
}

func (c *Counter) Write(p []byte) (int, error) {
	n, err := c.To.Write(p)
	c.Count += int64(n)
	return n, err
}

var errOtherCompression = command.Unsupported("this compression", "tar writes gzip (-z), and reads gzip and bzip2")

// decompress returns an archive's content, whatever its first bytes say it is packed with.
func decompress(in io.Reader, mustBeGzip bool) (io.Reader, error) {
	from := bufio.NewReaderSize(in, 64<<10)
	start, _ := from.Peek(10)
	switch text := string(start); {
	case IsGzip(start) || mustBeGzip:
		reader, err := gzip.NewReader(from)
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		return reader, err
	case strings.HasPrefix(text, "BZh") && len(text) == 10 && text[4:] == "1AY&SY":
		return bzip2.NewReader(from), nil
	case strings.HasPrefix(text, "\xfd7zXZ"), strings.HasPrefix(text, "\x28\xb5\x2f\xfd"):
		return nil, errOtherCompression
	}
	return from, nil
}
