// Package order is the engine of sort. It turns the keys of a line into bytes
// that compare as the keys do, so that a key is parsed once and one radix sort
// serves every kind of ordering.
package order

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Style is how a key is compared: the letters that follow a position in -k.
type Style struct {
	StartBlanks, EndBlanks bool // b
	Dictionary, Printable  bool // d, i
	Fold, Reverse          bool // f, r

	General, Human, Month, Numeric, Random, Version bool // g, h, M, n, R, V
}

// Set turns on the option that a letter other than b names, and reports whether it names one.
func (s *Style) Set(letter byte) bool {
	at := strings.IndexByte("dfghiMnRrV", letter)
	if at >= 0 {
		*[...]*bool{&s.Dictionary, &s.Fold, &s.General, &s.Human, &s.Printable, &s.Month, &s.Numeric, &s.Random, &s.Reverse, &s.Version}[at] = true
	}
	return at >= 0
}

func (s Style) check() error {
	kinds, letters := 0, ""
	for _, on := range []bool{s.General, s.Human, s.Month, s.Numeric, s.Version || s.Random || s.Dictionary || s.Printable} {
		if on {
			kinds++
		}
	}
	if kinds <= 1 {
		return nil
	}
	for i, on := range []bool{s.Dictionary, s.Fold, s.General, s.Human, s.Printable, s.Month, s.Numeric, s.Random, s.Version} {
		if on {
			letters += "dfghiMnRV"[i : i+1]
		}
	}
	return fmt.Errorf("options '-%s' are incompatible", letters)
}

// A Key is a part of a line and how to compare it.
type Key struct {
	Style
	skipFields, skipBytes int // before its start
	endField, endByte     int // from 1; 0 is the end of the line, or of the field
}

// ParseKey reads the value of -k: F[.C][LETTERS][,F[.C][LETTERS]].
func ParseKey(spec string) (Key, error) {
	var key Key
	start, end, bounded := strings.Cut(spec, ",")
	field, char, err := key.parsePosition(start, 1, &key.StartBlanks)
	if err == nil && char == 0 {
		err = errors.New("character offset is zero")
	}
	key.skipFields, key.skipBytes = field-1, char-1
	if err == nil && bounded {
		key.endField, key.endByte, err = key.parsePosition(end, 0, &key.EndBlanks)
	}
	if err != nil {
		return Key{}, fmt.Errorf("%w: invalid field specification ‘%s’", err, spec)
	}
	return key, nil
}

func (k *Key) parsePosition(text string, defaultChar int, blanks *bool) (field, char int, err error) {
	field, text, ok := cutCount(text)
	if !ok {
		return 0, 0, errors.New("invalid number at field start")
	}
	if field == 0 {
		return 0, 0, errors.New("field number is zero")
	}
	char = defaultChar
	if strings.HasPrefix(text, ".") {
		char, text, ok = cutCount(text[1:])
		if !ok {
			return 0, 0, errors.New("invalid number after '.'")
		}
	}
	for _, letter := range []byte(text) {
		if letter == 'b' {
			*blanks = true
		} else if !k.Set(letter) {
			return 0, 0, errors.New("stray character in field spec")
		}
	}
	return field, char, nil
}

func cutCount(text string) (n int, rest string, ok bool) {
	text = strings.TrimPrefix(strings.TrimLeft(text, " \t"), "+")
	rest = strings.TrimLeft(text, "0123456789")
	n, _ = strconv.Atoi(text[:len(text)-len(rest)])
	return min(n, math.MaxInt32), rest, len(rest) < len(text)
}

// Blanks as a separator starts a field wherever a blank follows something else.
const Blanks = -1

// find returns the part of line that the key covers.
func (k *Key) find(line []byte, separator int) []byte {
	start := skipFields(line, 0, k.skipFields, separator)
	end := len(line)
	if k.endField > k.skipFields {
		end = k.end(line, skipFields(line, start, k.endField-1-k.skipFields, separator), separator)
	} else if k.endField > 0 {
		end = k.end(line, skipFields(line, 0, k.endField-1, separator), separator)
	}
	if k.StartBlanks {
		start = skipBlanks(line, start)
	}
	return line[min(start+k.skipBytes, end):end]
}

// end returns where the key ends, given where its last field starts.
func (k *Key) end(line []byte, at, separator int) int {
	if k.endByte == 0 {
		return fieldEnd(line, at, separator)
	}
	if k.EndBlanks {
		at = skipBlanks(line, at)
	}
	return min(at+k.endByte, len(line))
}

func skipFields(line []byte, at, count, separator int) int {
	for ; count > 0 && at < len(line); count-- {
		at = fieldEnd(line, at, separator)
		if separator != Blanks && at < len(line) {
			at++
		}
	}
	return at
}

func fieldEnd(line []byte, at, separator int) int {
	if separator != Blanks {
		if i := bytes.IndexByte(line[at:], byte(separator)); i >= 0 {
			return at + i
		}
		return len(line)
	}
	for at = skipBlanks(line, at); at < len(line) && !isBlank(line[at]); {
		at++
	}
	return at
}

func skipBlanks(line []byte, at int) int {
	for at < len(line) && isBlank(line[at]) {
		at++
	}
	return at
}

func isBlank(b byte) bool  { return b <= ' ' && (b == ' ' || b == '\t' || b == '\n') }
func isDigit(b byte) bool  { return b-'0' < 10 }
func isLetter(b byte) bool { return b|0x20-'a' < 26 }
