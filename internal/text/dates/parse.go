package dates

import (
	"fmt"
	"strings"
	"time"
)

// Parse reads text as GNU date -d does. What text leaves out comes from now,
// and the result is in now's zone.
func Parse(text string, now time.Time) (time.Time, error) {
	rest, local := cutZoneSetting(text, now)
	tokens, ok := tokenize(rest, local)
	p := parser{tokens: tokens}
	if ok && p.take("@u", "@s", "@f") && len(p.tokens) == 0 {
		return time.Unix(p.taken[1].value, p.taken[1].nanos).In(now.Location()), nil
	}
	p.tokens = tokens
	for ok && len(p.tokens) > 0 {
		ok = p.item() && !p.invalid
	}
	if ok {
		if t, ok := p.resolve(local); ok {
			return t.In(now.Location()), nil
		}
	}
	return time.Time{}, fmt.Errorf("invalid date ‘%s’", text)
}

// cutZoneSetting applies a leading TZ="ZONE".
func cutZoneSetting(text string, now time.Time) (string, time.Time) {
	if setting, ok := strings.CutPrefix(strings.TrimLeft(text, blanks), `TZ="`); ok {
		if tz, rest, ok := strings.Cut(setting, `"`); ok {
			return rest, now.In(Zone(tz))
		}
	}
	return text, now
}

// A parser gathers the items of a date, which come in any order.
type parser struct {
	tokens, taken []token
	invalid       bool

	hasDate, hasClock, hasWeekday, hasZone, hasShift bool

	year                 token // without digits if left out
	month, day           int64
	hour, minute         int64
	second               token
	weekday, weekOrdinal int64
	zoneMinutes          int64
	shift                [unitCount]int64
	shiftNanos           int64
}

// take consumes the tokens of the first of the patterns that comes next.
func (p *parser) take(patterns ...string) bool {
	for _, pattern := range patterns {
		if p.at(pattern) {
			p.taken, p.tokens = p.tokens[:len(pattern)], p.tokens[len(pattern):]
			return true
		}
	}
	return false
}

func (p *parser) at(pattern string) bool {
	for i := range len(pattern) {
		if i == len(p.tokens) || p.tokens[i].kind != pattern[i] {
			return false
		}
	}
	return true
}

func (p *parser) require(condition bool) { p.invalid = p.invalid || !condition }

func (p *parser) once(seen *bool) {
	p.require(!*seen)
	*seen = true
}

func (p *parser) item() bool {
	return p.date() || p.clock() || p.dayOfWeek() || p.zone() || p.relative() || p.bareNumber()
}

func (p *parser) date() bool {
	switch t := p.tokens; {
	case p.take("uss"):
		p.setDate(t[0], -t[1].value, -t[2].value)
		if p.take("T") {
			p.require(p.clock())
		}
	case p.take("u/u/u"):
		if t[0].digits >= 4 {
			p.setDate(t[0], t[2].value, t[4].value)
		} else {
			p.setDate(t[4], t[0].value, t[2].value)
		}
	case p.take("u/u"):
		p.setDate(token{}, t[0].value, t[2].value)
	case p.take("ums", "umu"):
		p.setDate(t[2], t[1].value, t[0].value)
	case p.take("um"):
		p.setDate(token{}, t[1].value, t[0].value)
	case p.take("mss"):
		p.setDate(t[2], t[0].value, -t[1].value)
	case p.take("mu,u"):
		p.setDate(t[3], t[0].value, t[1].value)
	case p.take("mu"):
		p.setDate(token{}, t[0].value, t[1].value)
	default:
		return false
	}
	return true
}

func (p *parser) setDate(year token, month, day int64) {
	p.once(&p.hasDate)
	p.year, p.month, p.day = year, month, day
}

func (p *parser) clock() bool {
	switch t := p.tokens; {
	case p.take("u:u:u", "u:u:f"):
		p.hour, p.minute, p.second = t[0].value, t[2].value, t[4]
	case p.take("u:u"):
		p.hour, p.minute = t[0].value, t[2].value
	case p.at("up"), p.at("us") && !p.at("usr"):
		p.hour, p.tokens = t[0].value, t[1:]
	default:
		return false
	}
	p.once(&p.hasClock)
	if p.take("p") {
		p.require(1 <= p.hour && p.hour <= 12)
		p.hour = p.hour%12 + p.taken[0].value
	} else if p.at("s") {
		p.once(&p.hasZone)
		p.zoneOffset()
	}
	return true
}

func (p *parser) zoneOffset() {
	t := p.tokens
	var minutes int64
	p.take("s:u", "s")
	switch {
	case len(p.taken) > 1 && t[0].negative:
		minutes = t[0].value*60 - t[2].value
	case len(p.taken) > 1:
		minutes = t[0].value*60 + t[2].value
	case t[0].digits <= 2:
		minutes = t[0].value * 60
	default:
		minutes = t[0].value/100*60 + t[0].value%100
	}
	p.require(max(minutes, -minutes) <= 24*60)
	p.zoneMinutes += minutes
}

func (p *parser) zone() bool {
	if !p.take("z", "Z", "T") {
		return false
	}
	p.once(&p.hasZone)
	p.zoneMinutes = p.taken[0].value
	switch {
	case p.taken[0].kind != zoneName:
	case p.take("d"):
		p.zoneMinutes += p.taken[0].value
	case p.at("s") && !p.at("sr"):
		p.zoneOffset()
	}
	return true
}

func (p *parser) dayOfWeek() bool {
	switch t := p.tokens; {
	case p.take("w,", "w"):
		p.weekday = t[0].value
	case p.take("ow", "uw"):
		p.weekOrdinal, p.weekday = t[0].value, t[1].value
	default:
		return false
	}
	p.once(&p.hasWeekday)
	return true
}

// maxShift keeps sums of shifts far from overflow: it is a billion years.
var maxShift = [unitCount]int64{years: 1e9, months: 12e9, days: 365e9, seconds: 365e9 * 86400}

func (p *parser) relative() bool {
	count, size := token{value: 1}, token{unit: days, value: 1}
	switch t := p.tokens; {
	case p.take("y"):
		count = t[0]
	case p.take("r"):
		size = t[0]
	case p.take("ur", "sr", "or", "fr"):
		count, size = t[0], t[1]
		p.require(count.kind != decimal || size.unit == seconds && size.value == 1)
	default:
		return false
	}
	if count.kind != dayShift && p.take("a") {
		size.value *= p.taken[0].value
	}
	p.hasShift = true
	p.shift[size.unit] += count.value * size.value
	p.shiftNanos += count.nanos * size.value
	limit := maxShift[size.unit]
	p.require(max(count.value, -count.value) <= limit/max(size.value, -size.value))
	p.require(max(p.shift[size.unit], -p.shift[size.unit]) <= limit)
	return true
}

// bareNumber reads a number alone as a year, a whole date or a time of day.
func (p *parser) bareNumber() bool {
	if !p.take("u") {
		return false
	}
	switch n := p.taken[0]; {
	case p.hasDate && p.year.digits == 0 && !p.hasShift && (p.hasClock || n.digits > 2):
		p.year = n
	case n.digits > 4:
		p.setDate(token{value: n.value / 10000, digits: n.digits - 4}, n.value/100%100, n.value%100)
	case n.digits > 2:
		p.once(&p.hasClock)
		p.hour, p.minute = n.value/100, n.value%100
	default:
		p.once(&p.hasClock)
		p.hour = n.value
	}
	return true
}

// resolve turns the items into a time.
func (p *parser) resolve(now time.Time) (time.Time, bool) {
	zone := now.Location()
	fromNow := p.hasShift && !p.hasDate && !p.hasWeekday && !p.hasClock
	if fromNow {
		p.hour, p.minute = int64(now.Hour()), int64(now.Minute())
		p.second = token{value: int64(now.Second()), nanos: int64(now.Nanosecond())}
		zone = time.FixedZone(now.Zone())
	}
	if p.hasZone {
		zone = time.FixedZone("", int(p.zoneMinutes)*60)
	}
	if !p.hasDate {
		p.month, p.day = int64(now.Month()), int64(now.Day())
	}
	year := p.fullYear(now)
	t := time.Date(int(year), time.Month(p.month), int(p.day), int(p.hour), int(p.minute), int(p.second.value), 0, zone)
	asWritten := [...]int64{year, p.month, p.day, p.hour, p.minute, p.second.value}
	for i, field := range [...]int{t.Year(), int(t.Month()), t.Day(), t.Hour(), t.Minute(), t.Second()} {
		if int64(field) != asWritten[i] {
			return t, false
		}
	}
	if p.hasWeekday && !p.hasDate {
		ahead := (p.weekday - int64(t.Weekday()) + 7) % 7
		if p.weekOrdinal > 0 && ahead > 0 {
			p.weekOrdinal--
		}
		t = t.AddDate(0, 0, int(ahead+7*p.weekOrdinal))
	}
	t = Date(t.Year()+int(p.shift[years]), int(t.Month())+int(p.shift[months]), t.Day()+int(p.shift[days]), t.Hour(), t.Minute(), t.Second(), zone)
	return time.Unix(t.Unix()+p.shift[seconds], p.second.nanos+p.shiftNanos), true
}

func (p *parser) fullYear(now time.Time) int64 {
	switch year := max(p.year.value, -p.year.value); {
	case p.year.digits == 0:
		return int64(now.Year())
	case p.year.digits != 2:
		return year
	case year < 69:
		return 2000 + year
	default:
		return 1900 + year
	}
}
