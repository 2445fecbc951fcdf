package builtins

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/internal/text/regex"
)

// A trRun is one byte, some number of times.
type trRun struct {
	b     byte
	count int64
}

// A trSet is one operand of tr, spelt out.
type trSet struct {
	runs   []trRun
	length int64
	fill   int   // the run that is [c*], or -1
	cases  []int // the runs at which an [:upper:] or [:lower:] starts

	hasOtherClass, hasEquivalence, endsInClass bool
}

func (s *trSet) add(b byte, count int64) {
	s.runs, s.length, s.endsInClass = append(s.runs, trRun{b, count}), s.length+count, false
}

func (s *trSet) addRange(first, last byte) {
	for b := int(first); b <= int(last); b++ {
		s.add(byte(b), 1)
	}
}

func (s *trSet) members() (in [256]bool) {
	for _, run := range s.runs {
		in[run.b] = in[run.b] || run.count > 0
	}
	return in
}

func (s *trSet) complement() *trSet {
	others := &trSet{fill: -1, cases: s.cases, hasOtherClass: s.hasOtherClass}
	for b, in := range s.members() {
		if !in {
			others.add(byte(b), 1)
		}
	}
	return others
}

// position returns how many bytes come before a run.
func (s *trSet) position(run int) (at int64) {
	for _, before := range s.runs[:run] {
		at += before.count
	}
	return at
}

// trUnescape returns the bytes that text stands for, and the same with each
// escaped one blanked, in which to look for syntax.
func trUnescape(text string) (values, syntax string) {
	if !strings.Contains(text, `\`) {
		return text, text
	}
	var plain, marks []byte
	for i := 0; i < len(text); i++ {
		b, mark := text[i], text[i]
		if b == '\\' && i+1 < len(text) {
			i++
			b, mark = text[i], ' '
			if at := strings.IndexByte("abfnrtv", b); at >= 0 {
				b = "\a\b\f\n\r\t\v"[at]
			} else if b >= '0' && b <= '7' {
				b -= '0'
				for end := min(i+2, len(text)-1); i < end && text[i+1] >= '0' && text[i+1] <= '7' && b < 0o40; i++ {
					b = b<<3 | (text[i+1] - '0')
				}
			}
		}
		plain, marks = append(plain, b), append(marks, mark)
	}
	return string(plain), string(marks)
}

func trParseSet(text string) (*trSet, error) {
	set := &trSet{fill: -1}
	values, syntax := trUnescape(text)
	for values != "" {
		used, err := set.addBracket(values, syntax)
		switch {
		case err != nil:
			return nil, err
		case used > 0:
		case len(values) < 3 || syntax[1] != '-':
			set.add(values[0], 1)
			used = 1
		case values[2] < values[0]:
			return nil, fmt.Errorf("range-endpoints of '%s' are in reverse collating sequence order", values[:3])
		default:
			set.addRange(values[0], values[2])
			used = 3
		}
		values, syntax = values[used:], syntax[used:]
	}
	return set, nil
}

// addBracket adds a leading [:class:], [=c=] or [c*N], and returns its length.
func (s *trSet) addBracket(values, syntax string) (used int, err error) {
	if len(syntax) < 4 || syntax[0] != '[' {
		return 0, nil
	}
	count, _, closed := strings.Cut(syntax[3:], "]")
	repeat := syntax[2] == '*' && closed && values[3:3+len(count)] == count
	if kind := syntax[1]; (kind == ':' || kind == '=') && !(repeat && strings.Trim(count, "0123456789") == "") {
		if end := strings.Index(syntax[2:], string(kind)+"]"); end >= 0 {
			return end + 4, s.addNamed(kind, values[2:2+end])
		}
	}
	if !repeat {
		return 0, nil
	}
	base := 10
	if strings.HasPrefix(count, "0") {
		base = 8
	}
	times, err := strconv.ParseUint(count, base, 48)
	switch {
	case err != nil && count != "":
		return 0, fmt.Errorf("invalid repeat count ‘%s’ in [c*n] construct", count)
	case times == 0 && s.fill >= 0:
		return 0, errors.New("only one [c*] repeat construct may appear in string2")
	case times == 0:
		s.fill = len(s.runs)
	}
	s.add(values[1], int64(times))
	return len(count) + 4, nil
}

func (s *trSet) addNamed(kind byte, name string) error {
	if kind == '=' {
		if len(name) != 1 {
			return fmt.Errorf("%s: equivalence class operand must be a single character", name)
		}
		s.add(name[0], 1)
		s.hasEquivalence = true
		return nil
	}
	class := regex.Class(name)
	if class == nil {
		return fmt.Errorf("invalid character class ‘%s’", name)
	}
	if name == "upper" || name == "lower" {
		s.cases = append(s.cases, len(s.runs))
	} else {
		s.hasOtherClass = true
	}
	for b := range byte(utf8.RuneSelf) {
		if class(rune(b)) {
			s.add(b, 1)
		}
	}
	s.endsInClass = true
	return nil
}
