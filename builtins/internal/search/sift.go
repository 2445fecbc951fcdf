package search

import (
	"bytes"

	"github.com/toolpipe/toolpipe/internal/text/regex"
	"github.com/toolpipe/toolpipe/shell/command"
)

// A sifter is ReadSmall, but may give a file that lacks all the needles as empty.
type sifter interface {
	Sift(names []string, needles regex.Needles) [][]byte
}

type siftedFS struct {
	command.FS
	scanner *Scanner
}

// ReadSmall is called for several batches at once, so what it rules out is searched on all processors.
func (s siftedFS) ReadSmall(names []string) [][]byte {
	needles := s.scanner.Regexp.Needles()
	if files, ok := s.FS.(sifter); ok && len(needles) > 0 {
		return files.Sift(names, needles)
	}
	contents := s.FS.ReadSmall(names)
	for i, text := range contents {
		if len(text) > 0 && s.lacksMatch(text) {
			contents[i] = text[:0]
		}
	}
	return contents
}

// lacksMatch is false in doubt: a byte order mark or a NUL may change what the lines are.
func (s siftedFS) lacksMatch(text []byte) bool {
	if text[0] >= 0xEF || bytes.IndexByte(text, 0) >= 0 {
		return false
	}
	start, _, err := s.scanner.Regexp.FindLine(text, s.scanner.Delim)
	return start < 0 && err == nil
}

// Sifted returns a call whose inputs may be empty where they have no match.
// It is for a search that says the same of both.
func (s *Scanner) Sifted(c *command.Call) *command.Call {
	sifted := *c
	sifted.FS = siftedFS{c.FS, s}
	return &sifted
}
