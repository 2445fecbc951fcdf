// Package zipfile is the command lines of zip, unzip and zipinfo, over archive/zip.
package zipfile

import (
	"archive/zip"
	"bytes"
	"compress/bzip2"
	"errors"
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/toolpipe/toolpipe/builtins/internal/search"
	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/internal/text/glob"
	"github.com/toolpipe/toolpipe/shell/command"
)

const methodBzip2 = 12

// An archive is read into memory whole, which costs less than the many small reads of its entries would.
type archive struct {
	*zip.Reader
	size int
}

func readArchive(c *command.Call, name string) (*archive, error) {
	data, err := textio.ReadFile(c, name)
	if err != nil {
		return nil, err
	}
	reader, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, err
	}
	reader.RegisterDecompressor(methodBzip2, func(in io.Reader) io.ReadCloser { return io.NopCloser(bzip2.NewReader(in)) })
	return &archive{reader, len(data)}, nil
}

// nameOf returns an entry's name as UTF-8 with slashes, which programs for Windows do not always write.
func nameOf(entry *zip.FileHeader) string {
	name := entry.Name
	if !utf8.ValidString(name) {
		name, _ = charmap.CodePage437.NewDecoder().String(name)
	}
	if fromDOS := entry.CreatorVersion>>8 == 0; fromDOS && !strings.Contains(name, "/") {
		name = strings.ReplaceAll(name, `\`, "/")
	}
	return name
}

// timeOf returns an entry's time. An old one has no zone, and is taken to be in ours.
func timeOf(entry *zip.FileHeader, zone *time.Location) time.Time {
	t := entry.Modified
	if t.Location() == time.UTC {
		return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), 0, zone)
	}
	return t.In(zone)
}

// saving returns the percentage that compression has saved.
func saving(size, compressed uint64) float64 {
	if size == 0 {
		return 0
	}
	return 100 - 100*float64(compressed)/float64(size)
}

// patterns are globs, in which * matches a slash too.
type patterns struct {
	globs   []string
	matched map[string]bool
}

func (p *patterns) match(name string, foldCase bool) (matched bool) {
	for _, pattern := range p.globs {
		if pattern == name || glob.Match(strings.TrimPrefix(pattern, "./"), name, glob.Options{FoldCase: foldCase}) {
			if p.matched == nil {
				p.matched = map[string]bool{}
			}
			p.matched[pattern], matched = true, true
		}
	}
	return matched
}

func (p *patterns) unmatched() []string {
	return slices.DeleteFunc(slices.Clone(p.globs), func(pattern string) bool { return p.matched[pattern] })
}

// list declares a flag that takes all the operands after it, up to the next flag.
func (p *patterns) list(c *command.Call, f *command.Flags, short, long, help string) {
	var args []string
	listing := false
	for i, arg := range c.Args {
		if len(arg) > 1 && arg[0] == '-' {
			listing = false
		} else if listing {
			args = append(args, short)
		} else {
			listing = i > 0 && (c.Args[i-1] == short || c.Args[i-1] == long)
		}
		args = append(args, arg)
	}
	c.Args = args
	f.Func(short+", "+long+"=PATTERN...", help, func(pattern string) error {
		if list, isFile := strings.CutPrefix(pattern, "@"); isFile {
			lines, err := search.ReadLines(c, list)
			p.globs = append(p.globs, lines...)
			return err
		}
		p.globs = append(p.globs, pattern)
		return nil
	})
}
