package jsonval

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// A SyntaxError is text that is not JSON, in jq's words.
type SyntaxError string

func (e SyntaxError) Error() string { return string(e) }

// The buffer starts small, because most inputs are, and grows while reads fill it.
const (
	firstBufferSize  = 1 << 10
	steadyBufferSize = 256 << 10
)

// A scanner reads the strings and bare words of a stream, and knows its place.
type scanner struct {
	from io.Reader
	err  error // from's, once it has ended
	buf  []byte
	pos  int

	// The place of buf[counted] in the stream, worked out only on demand.
	counted, newlines, column int

	unescaped []byte
	recent    *[1024]Value // short strings, so that keys and common values are shared
}

// fill reads more after buf[pos:], which it may move. It is false at the end.
func (s *scanner) fill() bool {
	if s.err != nil {
		return false
	}
	s.count()
	pending := s.buf[s.pos:]
	if len(s.buf) == cap(s.buf) && (cap(s.buf) < steadyBufferSize || len(pending) > cap(s.buf)/2) {
		s.buf = make([]byte, 0, max(firstBufferSize, 4*min(cap(s.buf), steadyBufferSize/4), 2*len(pending)))
		s.buf = append(s.buf, pending...)
	} else if s.pos > 0 {
		s.buf = append(s.buf[:0], pending...)
	}
	s.pos, s.counted = 0, 0
	if s.recent == nil && cap(s.buf) > firstBufferSize {
		s.recent = new([1024]Value)
	}
	n := 0
	for n == 0 && s.err == nil {
		n, s.err = s.from.Read(s.buf[len(s.buf):cap(s.buf)])
	}
	s.buf = s.buf[:len(s.buf)+n]
	return n > 0
}

func (s *scanner) count() {
	passed := s.buf[s.counted:s.pos]
	s.counted = s.pos
	s.column += len(passed)
	if n := bytes.Count(passed, []byte{'\n'}); n > 0 {
		s.newlines += n
		s.column = len(passed) - 1 - bytes.LastIndexByte(passed, '\n')
	}
}

// Lines returns the number of newlines up to the end of the line being read.
func (s *scanner) Lines() int {
	s.count()
	if s.column > 0 && bytes.IndexByte(s.buf[s.pos:min(len(s.buf), s.pos+4096)], '\n') >= 0 {
		return s.newlines + 1
	}
	return s.newlines
}

// Line returns the next line of the stream as it is, or io.EOF.
func (s *scanner) Line() (string, error) {
	for searched := 0; ; {
		if i := bytes.IndexByte(s.buf[s.pos+searched:], '\n'); i >= 0 {
			line := s.buf[s.pos : s.pos+searched+i]
			s.pos += len(line) + 1
			return ValidText(string(line)), nil
		}
		searched = len(s.buf) - s.pos
		if s.fill() {
			continue
		}
		if searched == 0 || !errors.Is(s.err, io.EOF) {
			return "", s.err
		}
		s.pos = len(s.buf)
		return ValidText(string(s.buf[s.pos-searched:])), nil
	}
}

func (s *scanner) fail(problem string) error {
	s.count()
	return SyntaxError(fmt.Sprintf("%s at line %d, column %d", problem, s.newlines+1, s.column))
}

func (s *scanner) failAtEnd(problem string) error {
	if !errors.Is(s.err, io.EOF) {
		return s.err
	}
	s.pos = len(s.buf)
	return s.fail(problem + " at EOF")
}

// quoted reads a string whose opening quote has been passed.
func (s *scanner) quoted() (Value, error) {
	plain := true
	for n := 0; ; {
		rest := s.buf[s.pos:]
		for n < len(rest) {
			n += plainStart(rest[n:])
			switch c := rest[n]; {
			case c == '"':
				s.pos += n + 1
				if plain {
					return s.share(rest[:n]), nil
				}
				return s.unescape(rest[:n])
			case c == '\\':
				plain = false
				n++
			case c < ' ' || c >= utf8.RuneSelf:
				plain = false
			}
			n++
		}
		if !s.fill() {
			return nil, s.failAtEnd("Unfinished string")
		}
	}
}

// plainStart returns how many bytes need no look in a string. It leaves the last few to its caller.
func plainStart(text []byte) int {
	rest := text
	for ; len(rest) > 16; rest = rest[16:] {
		first := specialBytes(binary.LittleEndian.Uint64(rest))
		second := specialBytes(binary.LittleEndian.Uint64(rest[8:]))
		if first != 0 {
			return len(text) - len(rest) + bits.TrailingZeros64(first)/8
		}
		if second != 0 {
			return len(text) - len(rest) + 8 + bits.TrailingZeros64(second)/8
		}
	}
	return len(text) - len(rest)
}

func (s *scanner) share(text []byte) Value {
	if s.recent == nil || len(text) > 24 {
		return string(text)
	}
	hash := uint32(len(text))
	for _, c := range text {
		hash = hash*31 + uint32(c)
	}
	slot := &s.recent[hash%uint32(len(s.recent))]
	if known, ok := (*slot).(string); !ok || known != string(text) {
		*slot = string(text)
	}
	return *slot
}

func (s *scanner) unescape(text []byte) (Value, error) {
	out := s.unescaped[:0]
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c < ' ' {
			return nil, s.fail("Invalid string: control characters from U+0000 through U+001F must be escaped")
		}
		if c != '\\' {
			out = append(out, c)
			continue
		}
		i++
		if at := strings.IndexByte(`"\/bfnrt`, text[i]); at >= 0 {
			out = append(out, "\"\\/\b\f\n\r\t"[at])
			continue
		}
		r, size, problem := unicodeEscape(text[i-1:])
		if problem != "" {
			return nil, s.fail(problem)
		}
		out = utf8.AppendRune(out, r)
		i += size - 2
	}
	s.unescaped = out
	return ValidText(string(out)), nil
}

// unicodeEscape reads \uXXXX, or a surrogate pair of them.
func unicodeEscape(text []byte) (r rune, size int, problem string) {
	r, problem = codeUnit(text)
	if problem != "" || r < 0xD800 || r > 0xDBFF {
		return r, 6, problem
	}
	low, _ := codeUnit(text[6:])
	r = utf16.DecodeRune(r, low)
	if r == utf8.RuneError {
		return 0, 0, `Invalid \uXXXX\uXXXX surrogate pair escape`
	}
	return r, 12, ""
}

func codeUnit(text []byte) (r rune, problem string) {
	if !bytes.HasPrefix(text, []byte(`\u`)) {
		return 0, "Invalid escape"
	}
	if len(text) < 6 {
		return 0, `Invalid \uXXXX escape`
	}
	n, err := strconv.ParseUint(string(text[2:6]), 16, 16)
	if err != nil {
		return 0, `Invalid characters in \uXXXX escape`
	}
	return rune(n), ""
}

var endsWord = [256]bool{' ': true, '\t': true, '\r': true, '\n': true, '"': true, ',': true, ':': true, '[': true, ']': true, '{': true, '}': true, recordSeparator: true}

// word reads a number, true, false or null that starts at pos.
func (s *scanner) word() (Value, error) {
	n := 1
	for (s.pos+n < len(s.buf) || s.fill()) && !endsWord[s.buf[s.pos+n]] {
		n++
	}
	text := s.buf[s.pos : s.pos+n]
	s.pos += n
	switch string(text) {
	case "true":
		return true, nil
	case "false":
		return false, nil
	case "null":
		return nil, nil
	}
	if number, ok := ParseNumber(text); ok {
		return number, nil
	}
	switch {
	case text[0] == '\'':
		return nil, s.failAfterWord(`Invalid string literal; expected ", but got '`)
	case text[0] == 't' || text[0] == 'f' || bytes.HasPrefix(text, []byte("nu")):
		return nil, s.failAfterWord("Invalid literal")
	}
	return nil, s.failAfterWord("Invalid numeric literal")
}

// failAfterWord places an error at the byte that ended a word.
func (s *scanner) failAfterWord(problem string) error {
	if s.pos == len(s.buf) {
		return s.failAtEnd(problem)
	}
	s.pos++
	return s.fail(problem)
}
