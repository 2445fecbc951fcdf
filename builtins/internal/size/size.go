// Package size reads and writes byte counts with the GNU tools' suffixes.
package size

import (
	"errors"
	"math"
	"math/bits"
	"strconv"
	"strings"
)

// The ways in which Parse fails.
var (
	ErrSyntax = errors.New("invalid number")
	ErrRange  = errors.New("Value too large for defined data type")
)

const units = "KMGTPEZY"

// Parse reads an unsigned count with an optional suffix: b for 512; K, KiB, M,
// MiB and so on for powers of 1024; KB, MB and so on for powers of 1000. A suffix
// alone counts as one. With [ErrRange] it returns the largest count.
func Parse(text string) (int64, error) {
	text = strings.TrimPrefix(strings.TrimLeft(text, " \t\n"), "+")
	suffix := strings.TrimLeft(text, "0123456789")
	base, power, ok := scale(suffix)
	if !ok || text == "" {
		return 0, ErrSyntax
	}
	n := int64(1)
	if digits := text[:len(text)-len(suffix)]; digits != "" {
		var err error
		if n, err = strconv.ParseInt(digits, 10, 64); err != nil {
			return math.MaxInt64, ErrRange
		}
	}
	for range power {
		if n > math.MaxInt64/base {
			return math.MaxInt64, ErrRange
		}
		n *= base
	}
	return n, nil
}

func scale(suffix string) (base int64, power int, ok bool) {
	switch suffix {
	case "":
		return 1, 0, true
	case "b":
		return 512, 1, true
	}
	power = strings.Index(units, strings.ToUpper(suffix[:1])) + 1
	switch suffix[1:] {
	case "", "iB":
		return 1024, power, power > 0
	case "B":
		return 1000, power, power > 0
	}
	return 0, 0, false
}

// Human writes n as ls -h and du -h do, in powers of base, 1024 or 1000: rounded
// up, with one decimal below ten.
func Human(n int64, base int) string {
	if n < int64(base) {
		return strconv.FormatInt(n, 10)
	}
	amount, step := uint64(n), uint64(base)
	unit, power := step, 0
	for divideUp(amount, 1, unit) >= step {
		unit *= step
		power++
	}
	suffix := units[power : power+1]
	if base == 1000 && power == 0 {
		suffix = "k"
	}
	if tenths := divideUp(amount, 10, unit); tenths < 100 {
		return strconv.FormatUint(tenths/10, 10) + "." + strconv.FormatUint(tenths%10, 10) + suffix
	}
	return strconv.FormatUint(divideUp(amount, 1, unit), 10) + suffix
}

// divideUp returns n*times/unit, rounded up.
func divideUp(n, times, unit uint64) uint64 {
	high, low := bits.Mul64(n, times)
	quotient, remainder := bits.Div64(high, low, unit)
	return quotient + min(remainder, 1)
}
