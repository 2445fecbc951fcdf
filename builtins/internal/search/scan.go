// Package search is what grep and rg share: it finds files, and in them the
// selected lines with their context.
package search

import (
	"bufio"
	"bytes"
	"io"
	"math"

	"github.com/toolpipe/toolpipe/builtins/internal/lines"
	"github.com/toolpipe/toolpipe/internal/text/regex"
	"github.com/toolpipe/toolpipe/shell/command"
)

// A file counts as binary from its start if a NUL lies this near to it.
const firstRead = 96 << 10

// Binary says what a NUL byte in the input does.
type Binary int

// The treatments of binary input.
const (
	AsText     Binary = iota // nothing
	SplitAtNUL               // it ends a line
	StopAtNUL                // it ends the scan
)

// A Line is selected, or is context. It is good only during the call that it is given to.
type Line struct {
	Text     []byte // without its last delimiter; several lines if a match spans them
	Number   int    // from 1, if the scan is Numbered
	Offset   int64
	Selected bool
	AfterGap bool // it does not directly follow the Line before it
	Ended    bool // it had a delimiter
}

// A Scanner goes through one input after another.
type Scanner struct {
	Regexp        *regex.Regexp
	Delim         byte
	Invert        bool
	Spanning      bool // matches may span lines, so the input is read whole
	Numbered      bool
	Passthru      bool // every line that is not selected is context
	Before, After int  // lines of context
	Max           int  // the most lines to select, if not negative
	Binary        Binary

	// Decode, if not nil, may put a decoder in front of an input, whose start it can peek at.
	Decode func(*bufio.Reader) (io.Reader, error)

	// Emit is given each line in order, and returns whether to go on.
	Emit func(*Line) bool

	Result
	reader    *lines.Reader
	streaming *lines.Reader // keeps its buffer for the next input that is not at hand
	peeker    *bufio.Reader
	block     []byte
	base      int64 // of block in the input
	counted   int   // how far into block number holds
	number    int
	owed      int    // lines of trailing context
	held      []Line // what may become leading context, from earlier blocks
	expected  int64  // the offset that would follow the last Line without a gap
	line      Line
	stopped   bool
}

// A Result is what a scan has found so far.
type Result struct {
	Count    int   // of selected lines
	NUL      int64 // the offset of the first NUL byte, or -1
	Read     int64 // bytes
	Consumed int64 // through the last selected line
}

// Scan goes through an input.
func (s *Scanner) Scan(in *command.Input) error {
	s.Result = Result{NUL: -1}
	s.base, s.number, s.owed, s.expected, s.held, s.stopped = 0, 1, 0, -1, s.held[:0], s.Max == 0
	if s.Passthru {
		s.owed, s.After = math.MaxInt, math.MaxInt
	}
	if err := s.open(in); err != nil {
		return err
	}
	for !s.stopped && s.nextBlock() {
		if err := s.scanBlock(); err != nil {
			return err
		}
	}
	return s.reader.Err()
}

func (s *Scanner) open(in *command.Input) error {
	if text := in.Whole(); text != nil && len(text) < firstRead && s.isPlain(text) {
		s.reader = lines.Of(text, s.Delim)
		return nil
	}
	if s.streaming == nil {
		s.streaming = lines.NewReader(in, s.Delim)
	}
	s.reader = s.streaming
	from, err := s.decoded(in)
	if err != nil {
		return err
	}
	s.reader.Reset(from)
	if kind, size := in.Kind(); kind.IsRegular() {
		s.reader.Reserve(int(min(2*size, firstRead)))
	}
	return nil
}

// isPlain reports whether Decode passes a text on as it is.
func (s *Scanner) isPlain(text []byte) bool {
	const longestMark = 4
	if s.Decode == nil {
		return true
	}
	from, err := s.decoded(bytes.NewReader(text[:min(len(text), longestMark)]))
	return err == nil && from == io.Reader(s.peeker)
}

func (s *Scanner) decoded(in io.Reader) (io.Reader, error) {
	if s.Decode == nil {
		return in, nil
	}
	if s.peeker == nil {
		s.peeker = bufio.NewReaderSize(in, firstRead)
	}
	s.peeker.Reset(in)
	return s.Decode(s.peeker)
}

// Fetched returns how many bytes the scan has taken from its input.
func (s *Scanner) Fetched() int64 { return s.Read + int64(s.reader.Buffered()) }

// Whole returns the text that a Spanning scan works on, and where a Line starts in it.
func (s *Scanner) Whole(line *Line) (text []byte, start int) {
	return s.block, int(line.Offset - s.base)
}

func (s *Scanner) nextBlock() (ok bool) {
	s.block, ok = s.reader.Block()
	if s.Spanning && ok {
		var whole []byte
		for more := true; more; s.block, more = s.reader.Block() {
			whole = append(whole, s.block...)
		}
		s.block = whole
	}
	s.base, s.counted = s.Read, 0
	s.Read += int64(len(s.block))
	if s.Binary == AsText || s.Delim == 0 {
		return ok
	}
	if at := bytes.IndexByte(s.block, 0); at >= 0 {
		s.noteNUL(s.base + int64(at))
		for i, b := range s.block {
			if b == 0 {
				s.block[i] = s.Delim
			}
		}
	} else if at := bytes.IndexByte(s.reader.Pending(), 0); at >= 0 {
		s.noteNUL(s.Read + int64(at))
	}
	return ok && (s.NUL < 0 || s.Binary != StopAtNUL)
}

func (s *Scanner) noteNUL(offset int64) {
	if s.NUL < 0 {
		s.NUL = offset
	}
}

func (s *Scanner) full() bool { return s.Count == s.Max }

func (s *Scanner) scanBlock() error {
	// Lines from passed up to pos are not selected, and have not been emitted.
	passed := 0
	for pos := 0; pos < len(s.block) && !s.stopped && !s.full(); {
		start, end, err := s.find(pos)
		if err != nil {
			return err
		}
		for s.Invert && pos < start && !s.stopped && !s.full() {
			next := s.lineAfter(pos)
			s.choose(passed, pos, next)
			passed, pos = next, next
		}
		if !s.Invert && start < end {
			s.choose(passed, start, end)
			passed = end
		}
		pos = end
	}
	s.hold(s.trail(passed, len(s.block)))
	s.stopped = s.stopped || s.full() && s.owed == 0
	s.numberAt(len(s.block))
	return nil
}

// find returns the next matching line with its delimiter, or the block's end twice.
func (s *Scanner) find(pos int) (start, end int, err error) {
	if s.Spanning {
		return s.findSpan(pos)
	}
	start, end, err = s.Regexp.FindLine(s.block[pos:], s.Delim)
	if start < 0 {
		return len(s.block), len(s.block), err
	}
	return pos + start, min(pos+end+1, len(s.block)), err
}

// findSpan returns the lines that a run of matches covers without a gap.
func (s *Scanner) findSpan(pos int) (start, end int, err error) {
	start, end = len(s.block), len(s.block)
	for first := true; pos <= len(s.block); first = false {
		from, to, err := s.Regexp.Find(s.block, pos)
		if from < 0 {
			return start, end, err
		}
		lineStart := bytes.LastIndexByte(s.block[:from], s.Delim) + 1
		if first {
			start = lineStart
		} else if lineStart > end {
			break
		}
		end, pos = s.lineAfter(max(from, to-1)), to
		if from == to {
			pos = s.Regexp.Step(s.block, to)
		}
	}
	return start, end, nil
}

func (s *Scanner) lineAfter(pos int) int {
	if i := bytes.IndexByte(s.block[pos:], s.Delim); i >= 0 {
		return pos + i + 1
	}
	return len(s.block)
}

// choose emits a selected line, after the context that lies between passed and it.
func (s *Scanner) choose(passed, start, end int) {
	if s.owed > 0 || s.Before > 0 {
		from, count := s.lastLines(s.trail(passed, start), start)
		for i := max(0, len(s.held)+count-s.Before); i < len(s.held); i++ {
			s.emit(&s.held[i])
		}
		for s.held = s.held[:0]; from < start; from = s.lineAfter(from) {
			s.emit(s.lineAt(from, s.lineAfter(from), false))
		}
	}
	if !s.stopped {
		s.Count++
		s.owed, s.Consumed = s.After, s.base+int64(end)
		s.emit(s.lineAt(start, end, true))
	}
}

// trail emits the trailing context that is owed, and returns where it stopped.
func (s *Scanner) trail(from, to int) int {
	for ; s.owed > 0 && from < to && !s.stopped; s.owed-- {
		next := s.lineAfter(from)
		s.emit(s.lineAt(from, next, false))
		from = next
	}
	return from
}

// lastLines returns the start and the number of the lines in a stretch that may be leading context.
func (s *Scanner) lastLines(from, to int) (start, count int) {
	for start = to; count < s.Before && start > from; count++ {
		start = from + bytes.LastIndexByte(s.block[from:start-1], s.Delim) + 1
	}
	return start, count
}

// hold copies the block's last lines, which the next block may need.
func (s *Scanner) hold(from int) {
	for from, _ = s.lastLines(from, len(s.block)); from < len(s.block); from = s.lineAfter(from) {
		line := *s.lineAt(from, s.lineAfter(from), false)
		line.Text = bytes.Clone(line.Text)
		s.held = append(s.held, line)
	}
	s.held = s.held[max(0, len(s.held)-s.Before):]
}

func (s *Scanner) numberAt(pos int) int {
	if s.Numbered {
		s.number += bytes.Count(s.block[s.counted:pos], []byte{s.Delim})
		s.counted = pos
	}
	return s.number
}

func (s *Scanner) lineAt(start, end int, selected bool) *Line {
	line := &s.line
	line.Number, line.Offset, line.Selected = s.numberAt(start), s.base+int64(start), selected
	line.Ended = s.block[end-1] == s.Delim
	if line.Ended {
		end--
	}
	line.Text = s.block[start:end]
	return line
}

func (s *Scanner) emit(line *Line) {
	line.AfterGap = line.Offset != s.expected
	s.expected = line.Offset + int64(len(line.Text)) + 1
	s.stopped = s.stopped || !s.Emit(line)
}
