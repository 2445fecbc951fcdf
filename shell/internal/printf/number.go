package printf

import (
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/internal/text/cformat"
	"github.com/toolpipe/toolpipe/internal/text/lazy"
)

const blanks = " \t\n\v\f\r"

// characterCode reads an argument such as 'a, which stands for a code point.
func characterCode(arg string) (code int64, ok bool) {
	if arg == "" || arg[0] != '\'' && arg[0] != '"' {
		return 0, false
	}
	switch c, size := utf8.DecodeRuneInString(arg[1:]); size {
	case 0:
		return 0, true
	case 1:
		return int64(arg[1]), true
	default:
		return int64(c), true
	}
}

func cutSign(text string) (rest string, negative bool) {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[1:], text[0] == '-'
	}
	return text, false
}

// integerArg reads as much of the next argument as C's strtol would.
func (p *printer) integerArg(signed bool) int64 {
	arg := p.nextArg()
	if code, ok := characterCode(arg); ok || arg == "" {
		return code
	}
	text, negative := cutSign(strings.TrimLeft(arg, blanks))
	base, digits, kind := 10, "0123456789", ""
	if strings.HasPrefix(text, "0x") || strings.HasPrefix(text, "0X") {
		text, base, digits, kind = text[2:], 16, "0123456789abcdefABCDEF", "hex "
	} else if strings.HasPrefix(text, "0") {
		base, digits = 8, "01234567"
		if len(text) > 1 && '0' <= text[1] && text[1] <= '9' {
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
		return int64(limit)
	}
	if negative {
		return int64(-value)
	}
	return int64(value)
}

// Bash computes with x86's long double, which rounds differently from a float64.
const maxExponent = 16384

var floatPrefix = lazy.Regexp(`(?i)^(inf(inity)?|nan|0x([\da-f]+\.?[\da-f]*|\.[\da-f]+)(p[-+]?\d+)?|(\d+\.?\d*|\.\d+)(e[-+]?\d+)?)`)

// isPlainDecimal spares the usual number the cost of floatPrefix.
func isPlainDecimal(text string) bool {
	whole, fraction, _ := strings.Cut(text, ".")
	return whole != "" && strings.Trim(whole+fraction, "0123456789") == ""
}

// floatArg reads as much of the next argument as C's strtold would. NaN is nil.
func (p *printer) floatArg() (magnitude *big.Float, negative bool) {
	arg := p.nextArg()
	magnitude = new(big.Float).SetPrec(cformat.LongDoubleBits)
	if code, ok := characterCode(arg); ok || arg == "" {
		return magnitude.SetInt64(code), false
	}
	text, negative := cutSign(strings.TrimLeft(arg, blanks))
	number := text
	if !isPlainDecimal(text) {
		number = strings.ToLower(floatPrefix().FindString(text))
	}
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
	if !ok || max(magnitude.MantExp(nil), -magnitude.MantExp(nil)-cformat.LongDoubleBits) > maxExponent {
		p.Messages = append(p.Messages, "warning: "+arg+": Numerical result out of range")
		magnitude = new(big.Float)
		if !strings.Contains(number, "-") {
			magnitude.SetInf(false)
		}
	}
	return magnitude, negative
}

func (p *printer) float(s cformat.Spec) {
	x, negative := p.floatArg()
	switch {
	case x == nil:
		p.Output = s.AppendNonFinite(p.Output, negative, "nan")
	case x.IsInf():
		p.Output = s.AppendNonFinite(p.Output, negative, "inf")
	case negative:
		p.Output = s.AppendBig(p.Output, x.Neg(x))
	default:
		p.Output = s.AppendBig(p.Output, x)
	}
}
