package order

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"strconv"
	"strings"
)

// No encoding in this file is the start of another of its kind. That lets keys be
// joined end to end, and reversed by inverting their bytes.

func (o *Order) appendKey(to []byte, key *Key, text []byte) []byte {
	start := len(to)
	if key.Dictionary || key.Printable || key.Fold {
		o.scratch = key.filter(o.scratch[:0], text)
		text = o.scratch
	}
	switch {
	case key.Numeric:
		n, _ := scanDecimal(text[skipBlanks(text, 0):])
		to = n.append(to)
	case key.General:
		to = appendGeneral(to, text)
	case key.Human:
		to = appendHuman(to, text)
	case key.Month:
		to = append(to, month(text))
	case key.Random:
		to = appendText(binary.BigEndian.AppendUint64(to, maphash.Bytes(o.seed, text)), text)
	case key.Version:
		to = appendVersion(to, text)
	default:
		to = appendText(to, text)
	}
	if key.Reverse {
		invert(to[start:])
	}
	return to
}

func (s Style) filter(to, text []byte) []byte {
	for _, b := range text {
		switch {
		case s.Dictionary && !isLetter(b) && !isDigit(b) && !isBlank(b):
		case s.Printable && !s.Dictionary && (b < ' ' || b > '~'):
		case s.Fold && isLetter(b):
			to = append(to, b&^0x20)
		default:
			to = append(to, b)
		}
	}
	return to
}

func invert(encoded []byte) {
	for i, b := range encoded {
		encoded[i] = ^b
	}
}

// appendText ends text with a NUL, and escapes those within it.
func appendText(to, text []byte) []byte {
	for {
		at := bytes.IndexByte(text, 0)
		if at < 0 {
			return append(append(to, text...), 0, 0)
		}
		to, text = append(append(to, text[:at]...), 0, 1), text[at+1:]
	}
}

// appendInt takes one byte for a small number.
func appendInt(to []byte, n int) []byte {
	switch {
	case n < -127:
		return binary.BigEndian.AppendUint64(append(to, 0), uint64(n))
	case n > 126:
		return binary.BigEndian.AppendUint64(append(to, 0xff), uint64(n))
	}
	return append(to, byte(n+128))
}

// The first byte of an encoded number.
const (
	notNumber = iota
	notANumber
	minusInfinity
	negative
	zero
	positive
	infinity
)

// A decimal is kept as its digits, so that any length compares exactly.
type decimal struct {
	negative        bool
	whole, fraction []byte
	exponent        int
}

func cutDigits(text []byte) (digits, rest []byte) {
	n := 0
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return text[:n], text[n:]
}

func scanDecimal(text []byte) (n decimal, rest []byte) {
	if len(text) > 0 && text[0] == '-' {
		n.negative, text = true, text[1:]
	}
	n.whole, rest = cutDigits(text)
	if len(rest) > 0 && rest[0] == '.' {
		n.fraction, rest = cutDigits(rest[1:])
	}
	return n, rest
}

func (n decimal) append(to []byte) []byte {
	whole, fraction := bytes.TrimLeft(n.whole, "0"), bytes.TrimRight(n.fraction, "0")
	magnitude := n.exponent + len(whole)
	if len(whole) == 0 {
		significant := bytes.TrimLeft(fraction, "0")
		magnitude, fraction = magnitude-(len(fraction)-len(significant)), significant
	}
	if len(fraction) == 0 {
		whole = bytes.TrimRight(whole, "0")
		if len(whole) == 0 {
			return append(to, zero)
		}
	}
	start := len(to)
	to = appendInt(append(to, positive), magnitude)
	to = append(append(append(to, whole...), fraction...), 0)
	if n.negative {
		invert(to[start:])
		to[start] = negative
	}
	return to
}

// appendHuman orders by sign and suffix first, and only then by number.
func appendHuman(to, text []byte) []byte {
	n, rest := scanDecimal(text[skipBlanks(text, 0):])
	start := len(to)
	to = n.append(append(to, 0))
	unit := 0
	if len(rest) > 0 && to[start+1] != zero {
		unit = strings.IndexByte("KMGTPEZY", rest[0]) + 1
		if rest[0] == 'k' {
			unit = 1
		}
	}
	if n.negative {
		unit = -unit
	}
	to[start] = byte(128 + unit)
	return to
}

// appendGeneral encodes what strtod would read.
func appendGeneral(to, text []byte) []byte {
	text = bytes.TrimLeft(text, " \t\n\v\f\r")
	minus := len(text) > 0 && text[0] == '-'
	if minus || len(text) > 0 && text[0] == '+' {
		text = text[1:]
	}
	switch word := text[:min(3, len(text))]; {
	case bytes.EqualFold(word, []byte("nan")):
		return append(to, notANumber)
	case bytes.EqualFold(word, []byte("inf")) && minus:
		return append(to, minusInfinity)
	case bytes.EqualFold(word, []byte("inf")):
		return append(to, infinity)
	case len(word) == 3 && word[0] == '0' && word[1]|0x20 == 'x':
		text = hexToDecimal(text)
	}
	n, rest := scanDecimal(text)
	if n.negative || len(n.whole)+len(n.fraction) == 0 {
		return append(to, notNumber)
	}
	n.negative, n.exponent = minus, scanExponent(rest, 'e')
	return n.append(to)
}

func scanExponent(text []byte, mark byte) int {
	if len(text) < 2 || text[0]|0x20 != mark {
		return 0
	}
	signs := 0
	if text[1] == '-' || text[1] == '+' {
		signs = 1
	}
	digits, _ := cutDigits(text[1+signs:])
	exponent, _ := strconv.ParseInt(string(text[1:1+signs+len(digits)]), 10, 24)
	return int(exponent)
}

func hexToDecimal(text []byte) []byte {
	const hex = "0123456789abcdefABCDEF"
	rest := bytes.TrimLeft(text[2:], hex)
	if len(rest) > 0 && rest[0] == '.' {
		rest = bytes.TrimLeft(rest[1:], hex)
	}
	value, _ := strconv.ParseFloat(string(text[:len(text)-len(rest)])+"p"+strconv.Itoa(scanExponent(rest, 'p')), 64)
	return strconv.AppendFloat(nil, value, 'e', -1, 64)
}

func month(text []byte) byte {
	const names = "JANFEBMARAPRMAYJUNJULAUGSEPOCTNOVDEC"
	text = text[skipBlanks(text, 0):]
	for at := 0; at < len(names) && len(text) >= 3; at += 3 {
		if text[0]&^0x20 == names[at] && text[1]&^0x20 == names[at+1] && text[2]&^0x20 == names[at+2] {
			return byte(at/3 + 1)
		}
	}
	return 0
}
