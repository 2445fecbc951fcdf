package bc

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
)

// A number is units divided by ten to the power of scale. It never changes.
type number struct {
	units *big.Int
	scale int
}

var zero, one = whole(0), whole(1)

func whole(n int) number { return number{units: big.NewInt(int64(n))} }

func truth(b bool) number {
	if b {
		return one
	}
	return zero
}

func raise(base *big.Int, n int) *big.Int { return new(big.Int).Exp(base, big.NewInt(int64(n)), nil) }

func powerOfTen(n int) *big.Int { return raise(big.NewInt(10), n) }

func (x number) isZero() bool { return x.units.Sign() == 0 }

// at pads x to a scale, or cuts it off there.
func (x number) at(scale int) number {
	switch {
	case scale > x.scale:
		return number{new(big.Int).Mul(x.units, powerOfTen(scale-x.scale)), scale}
	case scale < x.scale:
		return number{new(big.Int).Quo(x.units, powerOfTen(x.scale-scale)), scale}
	}
	return x
}

// toInt returns the whole part, held within 32 bits.
func (x number) toInt() int {
	const limit = 1<<31 - 1
	if n := x.at(0).units; n.BitLen() < 32 {
		return int(n.Int64())
	}
	return limit * x.units.Sign()
}

func (x number) negated() number { return number{new(big.Int).Neg(x.units), x.scale} }
func (x number) abs() number     { return number{new(big.Int).Abs(x.units), x.scale} }

func (x number) plus(y number) number {
	scale := max(x.scale, y.scale)
	return number{new(big.Int).Add(x.at(scale).units, y.at(scale).units), scale}
}

func (x number) minus(y number) number { return x.plus(y.negated()) }
func (x number) compare(y number) int  { return x.minus(y).units.Sign() }

// times keeps no more places than scale or either factor has.
func (x number) times(y number, scale int) number {
	exact := number{new(big.Int).Mul(x.units, y.units), x.scale + y.scale}
	return exact.at(min(exact.scale, max(scale, x.scale, y.scale)))
}

func (x number) over(y number, scale int) number {
	return number{new(big.Int).Quo(x.at(scale+y.scale).units, y.units), scale}
}

func (x number) modulo(y number, scale int) number {
	return x.minus(x.over(y, scale).times(y, max(x.scale, scale+y.scale)))
}

func (x number) power(n, scale int) number {
	exact := number{raise(x.units, max(n, -n)), x.scale * max(n, -n)}
	if n < 0 {
		return one.over(exact, scale)
	}
	return exact.at(min(exact.scale, max(scale, x.scale)))
}

func (x number) squareRoot(scale int) number {
	if x.isZero() || x.compare(one) == 0 {
		return x.at(0)
	}
	scale = max(scale, x.scale)
	return number{new(big.Int).Sqrt(x.at(2 * scale).units), scale}
}

// magnitude returns about how many digits x takes, and 0 for 0, 1 and -1.
func (x number) magnitude() float64 {
	return max(float64(x.units.BitLen()-1)*math.Log10(2), float64(x.scale))
}

func (x number) length() int { return max(len(x.abs().units.String()), x.scale) }

// parseNumber reads digits in a base. One digit alone has its own value, and
// among several each is held below the base.
func parseNumber(text string, base int) number {
	before, after, _ := strings.Cut(text, ".")
	digits := before + after
	if after == "" && len(strings.TrimLeft(before, "0")) <= 1 {
		base = 36
	}
	highest := rune("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[base-1])
	units, _ := new(big.Int).SetString("0"+strings.Map(func(r rune) rune { return min(r, highest) }, digits), base)
	if base == 10 || after == "" {
		return number{units, len(after)}
	}
	return number{units: units}.over(number{units: raise(big.NewInt(int64(base)), len(after))}, len(after))
}

func (x number) text(base int) string {
	if x.isZero() {
		return "0"
	}
	if x.units.Sign() < 0 {
		return "-" + x.abs().text(base)
	}
	unit := powerOfTen(x.scale)
	before, after := new(big.Int).QuoRem(x.units, unit, new(big.Int))
	text := digitsOf(before, base, 0)
	if x.scale == 0 {
		return text
	}
	places, shift := x.scale, unit
	if base != 10 {
		for places, shift = 0, big.NewInt(1); shift.Cmp(unit) < 0; places++ {
			shift.Mul(shift, big.NewInt(int64(base)))
		}
	}
	return text + "." + strings.TrimPrefix(digitsOf(after.Quo(after.Mul(after, shift), unit), base, places), " ")
}

// digitsOf writes at least count digits. Above base 16, each is a decimal number after a space.
func digitsOf(n *big.Int, base, count int) string {
	if base <= 16 {
		text := strings.ToUpper(strings.TrimLeft(n.Text(base), "0"))
		return strings.Repeat("0", max(count-len(text), 0)) + text
	}
	bigBase := big.NewInt(int64(base))
	if half := n.BitLen() / bigBase.BitLen() / 2; half > 0 {
		high, low := new(big.Int).QuoRem(n, raise(bigBase, half), new(big.Int))
		return digitsOf(high, base, count-half) + digitsOf(low, base, half)
	}
	var digits []string
	for digit := new(big.Int); n.Sign() > 0 || count > 0; count-- {
		n.QuoRem(n, bigBase, digit)
		digits = append(digits, fmt.Sprintf(" %0*d", len(fmt.Sprint(base-1)), digit))
	}
	slices.Reverse(digits)
	return strings.Join(digits, "")
}
