package search

import (
	"bufio"
	"compress/gzip"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// startsWith waits for no more than it must, so that a short line from a pipe is not held back.
func startsWith(in *bufio.Reader, mark string) bool {
	for n := 1; n <= len(mark); n++ {
		if start, _ := in.Peek(n); string(start) != mark[:n] {
			return false
		}
	}
	return true
}

// Gunzip is a [Scanner.Decode] that unpacks gzip, and passes anything else on.
func Gunzip(in *bufio.Reader) (io.Reader, error) {
	if startsWith(in, "\x1f\x8b") {
		return gzip.NewReader(in)
	}
	return in, nil
}

// FromBOM is a [Scanner.Decode] that obeys a byte order mark, and drops it.
func FromBOM(in *bufio.Reader) (io.Reader, error) {
	if startsWith(in, "\xef\xbb\xbf") || startsWith(in, "\xff\xfe") || startsWith(in, "\xfe\xff") {
		return transform.NewReader(in, unicode.BOMOverride(transform.Nop)), nil
	}
	return in, nil
}
