package shell

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/shell/internal/stream"
	"github.com/toolpipe/toolpipe/shell/internal/tree"
)

const statusTimedOut = 142

// A record is what read has taken from its input so far.
type record struct {
	delimiter int // a byte, or -1 for none
	limit     int // of characters, or -1 for none
	raw       bool
	bytewise  bool

	text      []byte
	escaped   map[int]bool // the offsets in text that had a backslash
	backslash bool
	charStart int
}

func (rec *record) scan(available []byte) (used int, done bool) {
	if rec.raw && rec.limit < 0 {
		return scanUntil(&rec.text, byte(rec.delimiter), available)
	}
	for i, c := range available {
		switch escaped := rec.backslash; {
		case escaped && c == '\n':
			rec.backslash = false
			continue
		case escaped:
			if rec.escaped == nil {
				rec.escaped = map[int]bool{}
			}
			rec.escaped[len(rec.text)], rec.backslash = true, false
		case c == '\\' && !rec.raw:
			rec.backslash = true
			continue
		case int(c) == rec.delimiter:
			return i + 1, true
		case c == 0:
			continue
		}
		rec.text = append(rec.text, c)
		if rec.bytewise || utf8.FullRune(rec.text[rec.charStart:]) {
			rec.charStart = len(rec.text)
			rec.limit--
			if rec.limit == 0 {
				return i + 1, true
			}
		}
	}
	return len(available), false
}

// scanUntil is a [stream.Scanner] that appends to text what comes before a delimiter.
func scanUntil(text *[]byte, delimiter byte, available []byte) (used int, done bool) {
	before, _, found := bytes.Cut(available, []byte{delimiter})
	*text = append(*text, before...)
	if found {
		return len(before) + 1, true
	}
	return len(before), false
}

// inputOf returns the descriptor of -u and the delimiter of -d.
func (r *runner) inputOf(f flags) (file *stream.File, delimiter byte, ok bool) {
	delimiter = '\n'
	if f.has('d') {
		delimiter = (f.values['d'] + "\x00")[0]
	}
	if !f.has('u') {
		return r.fd(0), delimiter, true
	}
	fd, ok := parseInteger(f.values['u'])
	file = r.fd(int(min(fd, maxFD+1)))
	if !ok || file == nil {
		r.fail("%s: invalid file descriptor", f.values['u'])
	}
	return file, delimiter, ok && file != nil
}

// countOf returns a flag's value as a count, or else a fallback.
func (r *runner) countOf(f flags, letter byte, fallback int) (count int, ok bool) {
	if !f.has(letter) {
		return fallback, true
	}
	n, ok := parseInteger(f.values[letter])
	if !ok || n < 0 {
		r.fail("%s: invalid number", f.values[letter])
	}
	return int(min(n, math.MaxInt32)), ok && n >= 0
}

func runRead(r *runner, f flags, names []string) int {
	file, delimiter, validInput := r.inputOf(f)
	rec := record{delimiter: int(delimiter), raw: f.has('r'), text: r.scratch[:0]}
	var ok bool
	rec.limit, ok = r.countOf(f, 'n', -1)
	if f.has('N') {
		rec.limit, ok = r.countOf(f, 'N', -1)
		rec.delimiter = -1
	}
	if !ok || !validInput {
		return 1
	}
	ctx := r.ctx
	var seconds float64
	if f.has('t') {
		var err error
		seconds, err = strconv.ParseFloat(f.values['t'], 64)
		if err != nil || !(seconds >= 0) {
			return r.fail("%s: invalid timeout specification", f.values['t'])
		} else if seconds == 0 {
			return statusOf(file.Ready())
		}
	} else if timeout := r.value("TMOUT"); timeout != "" {
		seconds, _ = strconv.ParseFloat(timeout, 64)
	}
	if seconds > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(min(seconds, math.MaxInt32)*float64(time.Second)))
		defer cancel()
	}
	status, ok := r.readRecord(ctx, file, &rec)
	if !ok {
		return status
	}
	if err := r.distribute(&rec, f, names); err != nil {
		return r.failToAssign("read", err)
	}
	return status
}

func (r *runner) readRecord(ctx context.Context, file *stream.File, rec *record) (status int, ok bool) {
	if rec.limit == 0 {
		return 0, true
	}
	rec.bytewise = rec.limit > 0 && r.bytewise()
	err := file.Scan(ctx, rec.scan)
	r.keepScratch(rec.text)
	r.feed(file.Failures())
	r.Poll()
	switch {
	case err == nil:
		return 0, true
	case errors.Is(err, io.EOF):
		return 1, true
	case errors.Is(err, context.DeadlineExceeded):
		return statusTimedOut, true
	}
	return r.fail("read error: %s", command.Reason(err)), false
}

// distribute gives the fields of a record to the variables.
func (r *runner) distribute(rec *record, f flags, names []string) error {
	s := splitter{text: string(rec.text), escaped: rec.escaped, ifs: r.ifs()}
	if s.escaped == nil {
		s.text = strings.ReplaceAll(s.text, "\x00", "")
	}
	if f.has('N') {
		s.ifs = ""
	}
	if len(names) == 0 && !f.has('a') {
		return r.assign("REPLY", nil, s.text, false)
	}
	s.skipSpace()
	if f.has('a') {
		var fields []string
		for s.pos < len(s.text) {
			fields = append(fields, s.field())
		}
		if !tree.IsName(f.values['a']) {
			return invalidNameError(f.values['a'])
		}
		return r.assignList(f.values['a'], fields)
	}
	for _, name := range names[:len(names)-1] {
		if err := r.assignReference(name, s.field()); err != nil {
			return err
		}
	}
	return r.assignReference(names[len(names)-1], s.rest())
}

// A splitter cuts what read has read into fields.
type splitter struct {
	text    string
	escaped map[int]bool
	ifs     string
	pos     int
}

// delimiterAt returns the size of the IFS character at i, or 0.
func (s *splitter) delimiterAt(i int) int {
	if i == len(s.text) || s.escaped != nil && s.escaped[i] {
		return 0
	}
	if c := s.text[i]; c < utf8.RuneSelf {
		for k := range len(s.ifs) {
			if s.ifs[k] == c {
				return 1
			}
		}
	} else if c, size := utf8.DecodeRuneInString(s.text[i:]); size > 1 && strings.ContainsRune(s.ifs, c) {
		return size
	}
	return 0
}

func (s *splitter) spaceAt(i int) bool { return s.delimiterAt(i) > 0 && isIFSSpace(s.text[i]) }

func (s *splitter) skipSpace() {
	for s.spaceAt(s.pos) {
		s.pos++
	}
}

// field returns the next field, and passes the delimiter after it.
func (s *splitter) field() string {
	start, end := s.pos, s.pos
	usual := s.ifs == defaultIFS
	for end < len(s.text) && (usual && s.text[end] > ' ' || s.delimiterAt(end) == 0) {
		end++
	}
	s.pos = end
	field := s.text[start:s.pos]
	s.skipSpace()
	s.pos += s.delimiterAt(s.pos)
	s.skipSpace()
	return field
}

// rest returns what is left, which keeps its delimiters unless it is one field.
func (s *splitter) rest() string {
	start, end := s.pos, len(s.text)
	if s.ifs == "" {
		s.pos = end
		return s.text[start:]
	}
	if field := s.field(); s.pos == end {
		return field
	}
	for end > start && s.spaceAt(end-1) {
		end--
	}
	return s.text[start:end]
}
