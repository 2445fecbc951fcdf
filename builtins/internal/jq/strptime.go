package jq

import (
	"strconv"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/builtins/internal/jsonval"
	"github.com/toolpipe/toolpipe/internal/text/lazy"
)

const blanks = " \t\n\v\f\r"

// A timeParser reads a time as C's strptime does, which unlike Go's libraries
// checks each field alone, and reads a zone without applying it.
type timeParser struct {
	rest   string
	fields timeFields

	hasDate, hasYearDay, hasWeekday, twelveHour, afternoon bool
}

func strptime(v, format value) (value, error) {
	text, layout, ok := both[string](v, format)
	if !ok {
		return nil, errorf("strptime/1 requires string inputs and arguments")
	}
	// jq leaves these in the days of the week and year if it cannot work them out.
	p := timeParser{rest: text, fields: timeFields{fieldYear: 1900, fieldWeekday: 8, fieldYearDay: 367}}
	if !p.parse(layout) || p.rest != "" && !strings.Contains(blanks, p.rest[:1]) {
		return nil, errorf(`date "%s" does not match format "%s"`, text, layout)
	}
	values := p.finish().values()
	if p.rest != "" {
		values = append(values, p.rest)
	}
	return jsonval.NewArray(values...), nil
}

func (p *timeParser) parse(layout string) bool {
	for i, ok := 0, true; i < len(layout); i++ {
		switch c := layout[i]; {
		case strings.IndexByte(blanks, c) >= 0:
			p.skipBlanks()
		case c != '%':
			p.rest, ok = strings.CutPrefix(p.rest, layout[i:i+1])
		default:
			i = len(layout) - len(strings.TrimLeft(layout[i+1:], "_-^#0123456789EO"))
			ok = i < len(layout) && p.convert(layout[i])
		}
		if !ok {
			return false
		}
	}
	return true
}

var compoundConversions = map[byte]string{
	'c': "%a %b %e %H:%M:%S %Y", 'D': "%m/%d/%y", 'x': "%m/%d/%y", 'F': "%Y-%m-%d",
	'T': "%H:%M:%S", 'X': "%H:%M:%S", 'R': "%H:%M", 'r': "%I:%M:%S %p", 'n': " ", 't': " ",
}

// A numericConversion reads a number from low to high, and adds shift.
type numericConversion struct{ field, low, high, shift int }

const noField = -1

var numericConversions = map[byte]numericConversion{
	'Y': {fieldYear, 0, 9999, 0}, 'y': {fieldYear, 0, 99, 1900}, 'm': {fieldMonth, 1, 12, -1},
	'd': {fieldDay, 1, 31, 0}, 'e': {fieldDay, 1, 31, 0}, 'j': {fieldYearDay, 1, 366, -1},
	'H': {fieldHour, 0, 23, 0}, 'k': {fieldHour, 0, 23, 0}, 'I': {fieldHour, 1, 12, 0}, 'l': {fieldHour, 1, 12, 0},
	'M': {fieldMinute, 0, 59, 0}, 'S': {fieldSecond, 0, 61, 0},
	'w': {fieldWeekday, 0, 6, 0}, 'u': {fieldWeekday, 1, 7, 0},
	'G': {noField, 0, 9999, 0}, 'g': {noField, 0, 99, 0}, 'V': {noField, 0, 53, 0},
}

var (
	zoneOffset = lazy.Regexp(`^\s*(Z|[-+]\d\d(:?[0-5]\d)?)`)
	monthNames = strings.Fields("january february march april may june july august september october november december")
	dayNames   = strings.Fields("sunday monday tuesday wednesday thursday friday saturday")
)

func (p *timeParser) convert(verb byte) (ok bool) {
	if layout, ok := compoundConversions[verb]; ok {
		return p.parse(layout)
	}
	if conversion, ok := numericConversions[verb]; ok {
		return p.number(verb, conversion)
	}
	switch verb {
	case '%':
		p.rest, ok = strings.CutPrefix(p.rest, "%")
	case 'b', 'B', 'h':
		p.fields[fieldMonth], ok = p.name(monthNames)
		p.hasDate = true
	case 'a', 'A':
		p.fields[fieldWeekday], ok = p.name(dayNames)
		p.hasWeekday = true
	case 'p', 'P':
		var half int
		half, ok = p.name([]string{"am", "pm"})
		p.afternoon = half == 1
	case 'z':
		offset := zoneOffset().FindString(p.rest)
		p.rest, ok = p.rest[len(offset):], offset != ""
	case 'Z':
		p.skipBlanks()
		p.rest, ok = p.rest[strings.IndexAny(p.rest+" ", blanks):], true
	case 's':
		rest := strings.TrimLeft(p.rest, "0123456789")
		seconds, err := strconv.ParseInt(p.rest[:len(p.rest)-len(rest)], 10, 56)
		p.rest, p.fields, ok = rest, fieldsOf(time.Unix(seconds, 0).UTC()), err == nil
	}
	return ok
}

func (p *timeParser) skipBlanks() { p.rest = strings.TrimLeft(p.rest, blanks) }

func (p *timeParser) number(verb byte, c numericConversion) bool {
	p.skipBlanks()
	n, digits := 0, 0
	for room := c.high; room > 0 && n*10 <= c.high && digits < len(p.rest) && p.rest[digits]-'0' <= 9; room /= 10 {
		n = n*10 + int(p.rest[digits]-'0')
		digits++
	}
	p.rest = p.rest[digits:]
	if digits == 0 || n < c.low || n > c.high {
		return false
	}
	switch c.field {
	case noField:
		return true
	case fieldYear, fieldMonth, fieldDay:
		p.hasDate = true
	case fieldYearDay:
		p.hasYearDay = true
	case fieldWeekday:
		p.hasWeekday, n = true, n%7
	case fieldHour:
		p.twelveHour = c.high == 12
	}
	if verb == 'y' && n < 69 {
		n += 100
	}
	p.fields[c.field] = n + c.shift
	return true
}

// name reads one of names, whole or as its first three letters, in any case.
func (p *timeParser) name(names []string) (int, bool) {
	for i, name := range names {
		for _, size := range [...]int{len(name), min(3, len(name))} {
			if len(p.rest) >= size && strings.EqualFold(p.rest[:size], name[:size]) {
				p.rest = p.rest[size:]
				return i, true
			}
		}
	}
	return 0, false
}

func (p *timeParser) finish() timeFields {
	f := p.fields
	if p.twelveHour {
		f[fieldHour] %= 12
		if p.afternoon {
			f[fieldHour] += 12
		}
	}
	if !p.hasDate {
		return f
	}
	if p.hasYearDay && f[fieldDay] == 0 {
		day := fieldsOf(timeFields{f[fieldYear], 0, 1 + f[fieldYearDay]}.in(time.UTC))
		f[fieldMonth], f[fieldDay] = day[fieldMonth], day[fieldDay]
	}
	monthStart := timeFields{f[fieldYear], f[fieldMonth], 1}.in(time.UTC)
	if !p.hasWeekday {
		f[fieldWeekday] = (int(monthStart.Weekday()) + f[fieldDay] + 6) % 7
	}
	if !p.hasYearDay {
		f[fieldYearDay] = monthStart.YearDay() + f[fieldDay] - 2
	}
	return f
}
