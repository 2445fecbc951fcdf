package dates

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/internal/text/cformat"
)

const maxWidth = 100_000

// Format writes t by a GNU strftime format. An unknown conversion stands for itself.
func Format(t time.Time, format string) string {
	var out strings.Builder
	for {
		start := strings.IndexByte(format, '%')
		if start < 0 {
			return out.String() + format
		}
		out.WriteString(format[:start])
		d, rest := parseDirective(format[start+1:])
		text, known := d.convert(t)
		if !known {
			d.width = min(d.width, maxWidth)
			text = d.text(format[start : len(format)-len(rest)])
		}
		out.WriteString(text)
		format = rest
	}
}

type directive struct {
	padding         byte // '-', '_', '0', '+', or 0 for the conversion's own
	upper, swapCase bool
	width, colons   int
	verb            byte
}

func parseDirective(s string) (d directive, rest string) {
	for ; s != "" && strings.IndexByte("-_0+^#", s[0]) >= 0; s = s[1:] {
		switch s[0] {
		case '^':
			d.upper = true
		case '#':
			d.swapCase = true
		default:
			d.padding = s[0]
		}
	}
	d.width, s = cformat.Count(s)
	if s != "" && (s[0] == 'E' || s[0] == 'O') {
		s = s[1:]
	}
	if after := strings.TrimLeft(s, ":"); strings.HasPrefix(after, "z") {
		d.colons, s = len(s)-len(after), after
	}
	if s == "" {
		return d, ""
	}
	d.verb = s[0]
	return d, s[1:]
}

var compounds = map[byte]string{
	'c': "%a %b %e %H:%M:%S %Y", 'D': "%m/%d/%y", 'x': "%m/%d/%y", 'r': "%I:%M:%S %p",
	'R': "%H:%M", 'T': "%H:%M:%S", 'X': "%H:%M:%S", 'n': "\n", 't': "\t",
}

var names = map[byte]string{'a': "Mon", 'A': "Monday", 'b': "Jan", 'h': "Jan", 'B': "January"}

func (d directive) convert(t time.Time) (string, bool) {
	if d.width > maxWidth {
		return "", false
	}
	switch d.verb {
	case '%':
		return "%", true
	case 'a', 'A', 'b', 'B', 'h':
		d.upper = d.upper || d.swapCase
		return d.text(t.Format(names[d.verb])), true
	case 'p':
		return d.capitals(t.Format("PM")), true
	case 'P':
		d.swapCase = true
		return d.capitals(t.Format("PM")), true
	case 'Z':
		name, _ := t.Zone()
		return d.capitals(name), true
	case 'F':
		if d.padding == 0 && d.width == 0 {
			d.padding, d.width = '+', 10
		}
		d.width = max(d.width-len("-MM-DD"), 1)
		return d.year(t.Year(), 4) + t.Format("-01-02"), true
	case 'N':
		return d.fraction(t.Nanosecond()), true
	case 'z':
		_, offset := t.Zone()
		return d.offset(offset), d.colons <= 3
	case 's':
		return d.number(t.Unix(), 1), true
	case 'Y':
		return d.year(t.Year(), 4), true
	case 'G':
		year, _ := t.ISOWeek()
		return d.year(year, 4), true
	case 'C':
		return d.year(t.Year()/100, 2), true
	case 'e', 'k', 'l':
		d.padding = cmp.Or(d.padding, '_')
	}
	if format, ok := compounds[d.verb]; ok {
		return d.text(Format(t, format)), true
	}
	n, digits := numericField(t, d.verb)
	return d.number(int64(n), digits), digits > 0
}

func numericField(t time.Time, verb byte) (n, digits int) {
	switch verb {
	case 'd', 'e':
		return t.Day(), 2
	case 'H', 'k':
		return t.Hour(), 2
	case 'I', 'l':
		return (t.Hour()+11)%12 + 1, 2
	case 'j':
		return t.YearDay(), 3
	case 'm':
		return int(t.Month()), 2
	case 'M':
		return t.Minute(), 2
	case 'S':
		return t.Second(), 2
	case 'q':
		return (int(t.Month()) + 2) / 3, 1
	case 'u':
		return (int(t.Weekday())+6)%7 + 1, 1
	case 'w':
		return int(t.Weekday()), 1
	case 'U':
		return (t.YearDay() + 6 - int(t.Weekday())) / 7, 2
	case 'W':
		return (t.YearDay() + 6 - (int(t.Weekday())+6)%7) / 7, 2
	case 'V':
		_, week := t.ISOWeek()
		return week, 2
	case 'g':
		year, _ := t.ISOWeek()
		return abs(year) % 100, 2
	case 'y':
		return abs(t.Year()) % 100, 2
	}
	return 0, 0
}

func abs(n int) int { return max(n, -n) }

func (d directive) text(s string) string {
	if d.upper {
		s = strings.ToUpper(s)
	}
	switch missing := max(d.width-len(s), 0); d.padding {
	case '-':
		return s
	case '0', '+':
		return strings.Repeat("0", missing) + s
	default:
		return strings.Repeat(" ", missing) + s
	}
}

// capitals is text for what the # flag turns to lower case.
func (d directive) capitals(s string) string {
	if d.swapCase {
		s, d.upper = strings.ToLower(s), false
	}
	return d.text(s)
}

func (d directive) number(n int64, width int) string {
	if n < 0 {
		return d.signed("-", strconv.FormatInt(n, 10)[1:], width)
	}
	return d.signed("", strconv.FormatInt(n, 10), width)
}

func (d directive) signed(sign, digits string, width int) string {
	switch missing := max(cmp.Or(d.width, width)-len(sign)-len(digits), 0); d.padding {
	case '-':
		return sign + digits
	case '_':
		return strings.Repeat(" ", missing) + sign + digits
	default:
		return sign + strings.Repeat("0", missing) + digits
	}
}

func (d directive) year(n, width int) string {
	if digits := strconv.Itoa(n); d.padding == '+' && n >= 0 && max(len(digits), d.width) > width {
		return d.signed("+", digits, width)
	}
	return d.number(int64(n), width)
}

func (d directive) fraction(nanoseconds int) string {
	width := cmp.Or(d.width, 9)
	digits := strconv.Itoa(1e9 + nanoseconds)[1 : 1+min(width, 9)]
	significant := digits[:max(len(strings.TrimRight(digits, "0")), 1)]
	switch {
	case d.padding == '-' && d.width > 0:
		return significant
	case d.padding == '_':
		return significant + strings.Repeat(" ", width-len(significant))
	}
	return digits + strings.Repeat("0", width-len(digits))
}

func (d directive) offset(seconds int) string {
	sign := "+"
	if seconds < 0 {
		sign, seconds = "-", -seconds
	}
	hours, minutes := seconds/3600, seconds/60%60
	sixtieths := func(n int) string { return ":" + strconv.Itoa(100 + n)[1:] }
	tail := sixtieths(minutes) + sixtieths(seconds%60)
	switch {
	case d.colons == 0:
		return d.signed(sign, strconv.Itoa(hours*100+minutes), len("+HHMM"))
	case d.colons == 3 && seconds%3600 == 0:
		tail = ""
	case d.colons == 1, d.colons == 3 && seconds%60 == 0:
		tail = sixtieths(minutes)
	}
	return d.signed(sign, strconv.Itoa(hours)+tail, len("+HH")+len(tail))
}
