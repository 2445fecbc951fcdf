package dates

import (
	"strconv"
	"strings"
	"time"
)

// A kind is a class of token. Each is one letter, so that a string of them can
// spell a rule of the grammar; punctuation stands for itself.
type kind = byte

const (
	unsigned      kind = 'u'
	signed        kind = 's'
	decimal       kind = 'f'
	monthName     kind = 'm'
	weekdayName   kind = 'w'
	meridian      kind = 'p' // 0 for am, 12 for pm
	ordinal       kind = 'o'
	unitName      kind = 'r'
	dayShift      kind = 'y'
	direction     kind = 'a'
	zoneName      kind = 'z' // minutes east of UTC
	summerZone    kind = 'Z'
	summerTime    kind = 'd'
	timeSeparator kind = 'T'
)

type token struct {
	kind     kind
	value    int64
	nanos    int64 // of a decimal, with the sign of the whole
	digits   int
	negative bool
	unit     unit
}

type unit int

const (
	years unit = iota
	months
	days
	seconds
	unitCount
)

var units = map[string]token{
	"YEAR": {unit: years, value: 1}, "MONTH": {unit: months, value: 1},
	"FORTNIGHT": {unit: days, value: 14}, "WEEK": {unit: days, value: 7}, "DAY": {unit: days, value: 1},
	"HOUR": {unit: seconds, value: 3600}, "MINUTE": {unit: seconds, value: 60}, "MIN": {unit: seconds, value: 60},
	"SECOND": {unit: seconds, value: 1}, "SEC": {unit: seconds, value: 1},
}

var vocabulary = []struct {
	kind   kind
	values map[string]int64
}{
	{meridian, map[string]int64{"AM": 0, "PM": 12}},
	{monthName, map[string]int64{"SEPT": 9}},
	{weekdayName, map[string]int64{"TUES": 2, "WEDNES": 3, "THUR": 4, "THURS": 4}},
	{dayShift, map[string]int64{"YESTERDAY": -1, "TODAY": 0, "NOW": 0, "TOMORROW": 1}},
	{direction, map[string]int64{"AGO": -1, "HENCE": 1}},
	{summerTime, map[string]int64{"DST": 60}},
	{timeSeparator, map[string]int64{"T": -7 * 60}},
	{ordinal, map[string]int64{
		"LAST": -1, "THIS": 0, "NEXT": 1, "FIRST": 1, "THIRD": 3, "FOURTH": 4, "FIFTH": 5, "SIXTH": 6,
		"SEVENTH": 7, "EIGHTH": 8, "NINTH": 9, "TENTH": 10, "ELEVENTH": 11, "TWELFTH": 12,
	}},
	{zoneName, map[string]int64{
		"UTC": 0, "UT": 0, "GMT": 0, "Z": 0, "WET": 0, "ART": -180, "BRT": -180, "NST": -210, "AST": -240, "CLT": -240,
		"EST": -300, "CST": -360, "MST": -420, "PST": -480, "AKST": -540, "HST": -600, "HAST": -600, "SST": -720,
		"WAT": 60, "CET": 60, "MET": 60, "MEZ": 60, "EET": 120, "CAT": 120, "SAST": 120, "EAT": 180, "MSK": 180,
		"IST": 330, "SGT": 480, "KST": 540, "JST": 540, "GST": 600, "NZST": 720,
	}},
	{summerZone, map[string]int64{
		"WEST": 60, "BST": 60, "BRST": -120, "NDT": -150, "ADT": -180, "CLST": -180, "EDT": -240, "CDT": -300,
		"MDT": -360, "PDT": -420, "AKDT": -480, "HADT": -540, "CEST": 120, "MEST": 120, "MESZ": 120, "EEST": 180,
		"MSD": 240, "NZDT": 780,
	}},
}

// militaryZones has the one-letter zones from twelve hours west to twelve east.
const militaryZones = "YXWVUTSRQPONZABCDEFGHIKLM"

func lookUp(word string, now time.Time) (token, bool) {
	word = strings.ReplaceAll(word, ".", "")
	for i := range 12 {
		if abbreviates(word, time.Month(i+1).String()) {
			return token{kind: monthName, value: int64(i + 1)}, true
		}
		if i < 7 && abbreviates(word, time.Weekday(i).String()) {
			return token{kind: weekdayName, value: int64(i)}, true
		}
	}
	for _, season := range []time.Time{now, now.AddDate(0, 6, 0)} {
		if name, offset := season.Zone(); name == word && name != "UTC" && name != "GMT" {
			return token{kind: zoneName, value: int64(offset / 60)}, true
		}
	}
	word = strings.ToUpper(word)
	if t, ok := units[strings.TrimSuffix(word, "S")]; ok {
		t.kind = unitName
		return t, true
	}
	for _, class := range vocabulary {
		if value, ok := class.values[word]; ok {
			return token{kind: class.kind, value: value}, true
		}
	}
	at := strings.Index(militaryZones, word)
	return token{kind: zoneName, value: int64(at-12) * 60}, len(word) == 1 && at >= 0
}

func abbreviates(word, name string) bool {
	return strings.EqualFold(word, name) || strings.EqualFold(word, name[:3])
}

const blanks = " \t\n\r\v\f"

func isLetter(r rune) bool { return 'a' <= r|0x20 && r|0x20 <= 'z' }

func cutDigits(s string) (digits, rest string) {
	rest = strings.TrimLeft(s, "0123456789")
	return s[:len(s)-len(rest)], rest
}

func tokenize(text string, now time.Time) (tokens []token, ok bool) {
	for {
		text = strings.TrimLeft(text, blanks)
		if text == "" {
			return tokens, true
		}
		var t token
		switch first := text[0]; {
		case first == '(':
			text = skipComment(text)
			continue
		case first == '+' || first == '-':
			text = strings.TrimLeft(text[1:], blanks)
			if digits, _ := cutDigits(text); digits == "" {
				continue
			}
			t, text, ok = scanNumber(text, signed, first == '-')
		case '0' <= first && first <= '9':
			t, text, ok = scanNumber(text, unsigned, false)
		case isLetter(rune(first)):
			rest := strings.TrimLeftFunc(text, func(r rune) bool { return isLetter(r) || r == '.' })
			t, ok = lookUp(text[:len(text)-len(rest)], now)
			text = rest
		default:
			t, text, ok = token{kind: first}, text[1:], strings.IndexByte(":/,@", first) >= 0
		}
		if !ok {
			return nil, false
		}
		tokens = append(tokens, t)
	}
}

func skipComment(text string) string {
	depth := 0
	for i := range len(text) {
		switch text[i] {
		case '(':
			depth++
		case ')':
			depth--
			if depth == 0 {
				return text[i+1:]
			}
		}
	}
	return ""
}

func scanNumber(text string, k kind, negative bool) (t token, rest string, ok bool) {
	digits, rest := cutDigits(text)
	value, err := strconv.ParseInt(digits, 10, 57)
	t = token{kind: k, value: value, digits: len(digits), negative: negative}
	if rest != "" && (rest[0] == '.' || rest[0] == ',') {
		if fraction, after := cutDigits(rest[1:]); fraction != "" {
			t.nanos, _ = strconv.ParseInt((fraction + "00000000")[:9], 10, 64)
			t.kind, rest = decimal, after
		}
	}
	if negative {
		t.value, t.nanos = -t.value, -t.nanos
	}
	return t, rest, err == nil
}
