package builtins

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/vfs"
)

const (
	splitDecimal = "0123456789"
	splitHex     = splitDecimal + "abcdef"
)

// splitPieces names and opens the outputs of split, one after another.
type splitPieces struct {
	c                 *command.Call
	prefix, extension string
	alphabet, first   string
	length            int
	filter            string
	verbose           bool

	suffix []byte // of the piece last opened
	widens bool   // suffixes grow rather than run out
	source fs.FileInfo
	out    textio.Writer
	end    func() error // of the open piece
	draft  io.Closer    // the last piece that was a file
}

// settleNames fixes the suffixes' length; count is the number of pieces, or 0 if that is not known.
func (p *splitPieces) settleNames(count int64) error {
	if strings.Trim(p.first, p.alphabet) != "" {
		return fmt.Errorf("‘%s’: invalid start value for numerical suffix", p.first)
	}
	if strings.Contains(p.extension, "/") {
		return fmt.Errorf("invalid suffix ‘%s’, contains directory separator", p.extension)
	}
	p.widens = p.length == 0 && p.first == "" && count == 0
	needed := 0
	if count > 0 {
		if first, err := strconv.ParseInt(p.first, 10, 64); err == nil && first < count {
			count += first
		}
		needed = len(strconv.FormatInt(count-1, len(p.alphabet)))
	}
	if p.length > 0 && p.length < needed {
		return fmt.Errorf("the suffix length needs to be at least %d", needed)
	}
	p.length, p.first = cmp.Or(p.length, max(needed, 2)), strings.TrimLeft(p.first, "0")
	if len(p.first) > p.length {
		return errors.New("numerical suffix start value is too large for the suffix length")
	}
	return nil
}

func (p *splitPieces) nextName() (string, error) {
	lowest, highest := p.alphabet[:1], p.alphabet[len(p.alphabet)-1:]
	if p.suffix == nil {
		p.suffix = []byte(strings.Repeat(lowest, p.length-len(p.first)) + p.first)
		return p.prefix + string(p.suffix) + p.extension, nil
	}
	at := len(bytes.TrimRight(p.suffix, highest)) - 1
	if at < 0 {
		return "", errors.New("output file suffixes exhausted")
	}
	p.suffix[at] = p.alphabet[strings.IndexByte(p.alphabet, p.suffix[at])+1]
	copy(p.suffix[at+1:], strings.Repeat(lowest, len(p.suffix)))
	if p.widens && p.suffix[0] == highest[0] {
		// After yz comes zaaa, so that the names still sort in order.
		p.prefix, p.suffix = p.prefix+highest, []byte(strings.Repeat(lowest, len(p.suffix)+1))
	}
	return p.prefix + string(p.suffix) + p.extension, nil
}

// next ends the open piece and starts another.
func (p *splitPieces) next() error {
	if err := p.finish(); err != nil {
		return err
	}
	name, err := p.nextName()
	if err != nil {
		return err
	}
	if p.filter != "" {
		piece := new(bytes.Buffer)
		p.out, p.end = piece, func() error { return p.runFilter(name, piece) }
		return nil
	}
	if p.verbose {
		p.c.Stdout.Printf("creating file '%s'\n", name)
	}
	if existing, err := p.c.FS.Stat(name); err == nil && p.source != nil && files.Same(existing, p.source) {
		return fmt.Errorf("'%s' would overwrite input; aborting", name)
	}
	file, err := files.Draft(p.c, name, vfs.ReplaceContent, 0o666)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	p.draft = file
	p.out, p.end = out, func() error { return files.Finish(p.c, file, out.Flush()) }
	return nil
}

func (p *splitPieces) finish() error {
	end := p.end
	p.end = nil
	if end == nil {
		return nil
	}
	return end()
}

// abandon drops a piece that a failed write to stdout has left open.
func (p *splitPieces) abandon() {
	if p.draft != nil {
		_ = p.draft.Close()
	}
}

func (p *splitPieces) runFilter(name string, piece io.Reader) error {
	if p.verbose {
		p.c.Stdout.Printf("executing with FILE=%s\n", name)
	}
	p.c.Stdout.Flush()
	status := p.c.Shell.Spawn(p.c.Ctx, command.Process{
		Args: []string{"bash", "-c", p.filter}, Stdin: piece, Env: append(p.c.Shell.Environ(), "FILE="+name),
	})
	if status != 0 {
		p.c.Warnf("with FILE=%s, exit %d from command: %s", name, status, p.filter)
		return command.Exit(status)
	}
	return nil
}
