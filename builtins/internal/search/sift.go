package search

import (
	"bytes"

	"github.com/toolpipe/toolpipe/internal/text/regex"
	"github.com/toolpipe/toolpipe/shell/command"
)

type siftedFS struct {
	command.FS
	sifter regex.Sifter
	sieve  regex.Sieve
}

func (s siftedFS) ReadSmall(names []string) [][]byte { return s.sifter.Sift(names, s.sieve) }

// Sifted returns a call whose inputs may be empty where they have no match. It is for a search that
// says the same of both. Several batches of files are sifted at once, on as many processors.
func (s *Scanner) Sifted(c *command.Call) *command.Call {
	files, ok := c.FS.(regex.Sifter)
	if !ok {
		return c
	}
	sieve := regex.Sieve{Needles: s.Regexp.Needles()}
	if s.Regexp.IsLinear() { // a search that ends early still waits for the batches ahead
		sieve.Wanted = s.mayMatch
	}
	sifted := *c
	sifted.FS = siftedFS{c.FS, files, sieve}
	return &sifted
}

// mayMatch is true in doubt: a byte order mark or a NUL may change what the lines are.
func (s *Scanner) mayMatch(text []byte) bool {
	start, _, err := s.Regexp.FindLine(text, s.Delim)
	return start >= 0 || err != nil || text[0] >= 0xEF || bytes.IndexByte(text, 0) >= 0
}
