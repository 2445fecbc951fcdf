package search

import (
	"github.com/toolpipe/toolpipe/internal/text/regex"
	"github.com/toolpipe/toolpipe/shell/command"
)

// A sifter is ReadSmall, but may give a file that lacks all the needles as empty.
type sifter interface {
	Sift(names []string, needles regex.Needles) [][]byte
}

type siftedFS struct {
	command.FS
	sifter  sifter
	needles regex.Needles
}

func (s siftedFS) ReadSmall(names []string) [][]byte { return s.sifter.Sift(names, s.needles) }

// Sifted returns a call whose inputs may be empty where they have no match.
// It is for a search that says the same of both.
func Sifted(c *command.Call, re *regex.Regexp) *command.Call {
	files, ok := c.FS.(sifter)
	if !ok {
		return c
	}
	sifted := *c
	sifted.FS = siftedFS{c.FS, files, re.Needles()}
	return &sifted
}
