package printf

import (
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

const blanks = " \t\n\v\f\r"

// characterCode reads an argument such as 'a, which stands for a code point.
func characterCode(arg string) (code uint64, ok bool) {
	if arg == "" || arg[0] != '\'' && arg[0] != '"' {
		return 0, false
	}
	switch c, size := utf8.DecodeRuneInString(arg[1:]); size {
	case 0:
		return 0, true
	case 1:
		return uint64(arg[1]), true
	default:
		return uint64(c), true
	}
}

func cutSign(text string) (rest string, negative bool) {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[1:], text[0] == '-'
	}
	return text, false
}

// integerArg reads as much of the next argument as C's strtol would.
func (p *printer) integerArg(signed bool) uint64 {
	arg := p.nextArg()
	if code, ok := characterCode(arg); ok || arg == "" {
		return code
	}
	text, negative := cutSign(strings.TrimLeft(arg, blanks))
	base, digits, kind := 10, "0123456789", ""
	if strings.HasPrefix(text, "0x") || strings.HasPrefix(text, "0X") {
		text, base, digits, kind = text[2:], 16, "0123456789abcdefABCDEF", "hex "
	} else if strings.HasPrefix(text, "0") {
		if base, digits = 8, "01234567"; len(text) > 1 && '0' <= text[1] && text[1] <= '9' {
			kind = "octal "
		}
	}
	junk := strings.TrimLeft(text, digits)
	if junk != "" || text == "" {
		p.complain(arg + ": invalid " + kind + "number")
	}
	if junk == text {
		return 0
	}
	value, err := strconv.ParseUint(text[:len(text)-len(junk)], base, 64)
	limit := uint64(math.MaxUint64)
	if signed && negative {
		limit = 1 << 63
	} else if signed {
		limit = math.MaxInt64
	}
	if err != nil || value > limit {
		p.Messages = append(p.Messages, "warning: "+arg+": Numerical result out of range")
		return limit
	}
	if negative {
		return -value
	}
	return value
}

func (p *printer) signedArg() int64 { return int64(p.integerArg(true)) }

func (s spec) sign(negative bool) string {
	switch {
	case negative:
		return "-"
	case s.plus:
		return "+"
	case s.space:
		return " "
	}
	return ""
}

func (p *printer) integer(s spec, verb byte) {
	signed := verb == 'd' || verb == 'i'
	value := p.integerArg(signed)
	base, prefix := 10, ""
	switch {
	case signed:
		if prefix = s.sign(int64(value) < 0); int64(value) < 0 {
			value = -value
		}
	case verb == 'o':
		base = 8
	case verb != 'u':
		if base = 16; s.alternate && value != 0 {
			prefix = "0" + string(verb)
		}
	}
	digits := strconv.FormatUint(value, base)
	if verb == 'X' {
		digits = strings.ToUpper(digits)
	}
	if s.precision == 0 && value == 0 {
		digits = ""
	}
	zeros := max(s.precision-len(digits), 0)
	if verb == 'o' && s.alternate && digits != "0" {
		zeros = max(zeros, 1)
	}
	s.zero = s.zero && s.precision < 0
	p.pad(s, prefix, zeros, digits)
}

// Bash computes with x86's long double, which rounds differently from a float64.
const (
	mantissaBits   = 64
	maxExponent    = 16384
	maxExactDigits = 17000 // a long double has only zeros after these
)

var floatPrefix = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(inf(inity)?|nan|0x([\da-f]+\.?[\da-f]*|\.[\da-f]+)(p[-+]?\d+)?|(\d+\.?\d*|\.\d+)(e[-+]?\d+)?)`)
})

// floatArg reads as much of the next argument as C's strtold would. NaN is nil.
func (p *printer) floatArg() (magnitude *big.Float, negative bool) {
	arg := p.nextArg()
	magnitude = new(big.Float).SetPrec(mantissaBits)
	if code, ok := characterCode(arg); ok || arg == "" {
		return magnitude.SetUint64(code), false
	}
	text, negative := cutSign(strings.TrimLeft(arg, blanks))
	number := strings.ToLower(floatPrefix().FindString(text))
	if number == "" || len(number) < len(text) {
		p.complain(arg + ": invalid number")
	}
	switch {
	case number == "":
		return magnitude, false
	case number == "nan":
		return nil, negative
	case number[0] == 'i':
		return magnitude.SetInf(false), negative
	}
	_, ok := magnitude.SetString(number)
	if !ok || max(magnitude.MantExp(nil), -magnitude.MantExp(nil)-mantissaBits) > maxExponent {
		p.Messages = append(p.Messages, "warning: "+arg+": Numerical result out of range")
		if magnitude = new(big.Float); !strings.Contains(number, "-") {
			magnitude.SetInf(false)
		}
	}
	return magnitude, negative
}

func (p *printer) float(s spec, verb byte) {
	magnitude, negative := p.floatArg()
	prefix := s.sign(negative)
	var body string
	switch {
	case magnitude == nil:
		body, s.zero = "nan", false
	case magnitude.IsInf():
		body, s.zero = "inf", false
	case verb|0x20 == 'a':
		prefix, body = prefix+"0x", s.hexadecimal(magnitude)
	default:
		body = s.decimal(magnitude, verb|0x20)
	}
	if verb < 'a' {
		prefix, body = strings.ToUpper(prefix), strings.ToUpper(body)
	}
	p.pad(s, prefix, 0, body)
}

func (s spec) decimal(x *big.Float, verb byte) string {
	precision := s.precision
	if precision < 0 {
		precision = 6
	}
	trim := verb == 'g' && !s.alternate
	if verb == 'g' {
		precision = max(precision, 1) - 1
		_, written, _ := strings.Cut(x.Text('e', min(precision, maxExactDigits)), "e")
		if exponent, _ := strconv.Atoi(written); exponent < -4 || exponent > precision {
			verb = 'e'
		} else {
			verb, precision = 'f', precision-exponent
		}
	}
	digits, exponent, scientific := strings.Cut(x.Text(verb, min(precision, maxExactDigits)), "e")
	switch {
	case trim && precision > 0:
		digits = strings.TrimSuffix(strings.TrimRight(digits, "0"), ".")
	case s.alternate && precision == 0:
		digits += "."
	case precision > maxExactDigits:
		digits += strings.Repeat("0", precision-maxExactDigits)
	}
	if scientific {
		return digits + "e" + exponent
	}
	return digits
}

// hexadecimal puts the mantissa's first four bits before the point, as glibc does.
func (s spec) hexadecimal(x *big.Float) string {
	digits, exponent := "0", 0
	if x.Sign() != 0 {
		if s.precision >= 0 && s.precision < mantissaBits/4 {
			x.SetPrec(uint(4 + 4*s.precision))
		}
		fraction := new(big.Float)
		exponent = x.MantExp(fraction) - 4
		mantissa, _ := fraction.SetMantExp(fraction, mantissaBits).Uint64()
		digits = strings.TrimRight(strconv.FormatUint(mantissa, 16), "0")
	}
	digits += strings.Repeat("0", max(s.precision+1-len(digits), 0))
	if len(digits) > 1 || s.alternate {
		digits = digits[:1] + "." + digits[1:]
	}
	if exponent < 0 {
		return digits + "p" + strconv.Itoa(exponent)
	}
	return digits + "p+" + strconv.Itoa(exponent)
}
