package jq

import "math"

// Go's Pow, Exp and logarithms are often wrong in the last digit, where C's are
// not. That shows: math.Log10(1000) is below 3, so its floor is 2. The functions
// here work in twice the precision and round once.

// A wide is the sum of two floats, the second far smaller than the first.
type wide struct{ hi, lo float64 }

var (
	ln2  = wide{math.Ln2, 2.3190468138462996e-17}
	ln10 = wide{math.Ln10, -2.1707562233822494e-16}
)

func exactSum(a, b float64) wide {
	sum := a + b
	fromB := sum - a
	return wide{sum, (a - (sum - fromB)) + (b - fromB)}
}

func (a wide) plus(b wide) wide {
	sum := exactSum(a.hi, b.hi)
	return exactSum(sum.hi, sum.lo+a.lo+b.lo)
}

func (a wide) times(b wide) wide {
	product := float64(a.hi * b.hi) // the conversion keeps it from being fused
	return exactSum(product, math.FMA(a.hi, b.hi, -product)+a.hi*b.lo+a.lo*b.hi)
}

func (a wide) over(b wide) wide {
	guess := a.hi / b.hi
	return exactSum(guess, a.plus(b.times(wide{-guess, 0})).hi/b.hi)
}

// exp sums the Taylor series of what is left after the powers of two.
func (a wide) exp() wide {
	twos := math.Round(a.hi / math.Ln2)
	rest := a.plus(ln2.times(wide{-twos, 0}))
	sum := wide{1, 0}
	for n := 20.0; n > 0; n-- {
		sum = sum.times(rest).over(wide{n, 0}).plus(wide{1, 0})
	}
	return wide{math.Ldexp(sum.hi, int(twos)), math.Ldexp(sum.lo, int(twos))}
}

// wideLog improves Go's logarithm by a step of Newton's method.
func wideLog(x float64) wide {
	guess := math.Log(x)
	return wide{-guess, 0}.exp().times(wide{x, 0}).plus(wide{-1, 0}).plus(wide{guess, 0})
}

// moderate reports whether x is positive and far from overflow and underflow.
func moderate(x float64) bool { return x > 1e-280 && x < 1e280 }

func logarithm(ofBase wide) func(float64) float64 {
	return func(x float64) float64 {
		if !moderate(x) {
			return math.Log(x) / ofBase.hi
		}
		return wideLog(x).over(ofBase).hi
	}
}

func exp(x float64) float64 {
	if rough := math.Exp(x); !moderate(rough) {
		return rough
	}
	return wide{x, 0}.exp().hi
}

func pow(x, y float64) float64 {
	rough := math.Pow(x, y)
	exact := y == 2 || y == 0.5 || x == math.Trunc(x) && y == math.Trunc(y) && y >= 0 && math.Abs(rough) < 1<<53
	if exact || !moderate(math.Abs(x)) || !moderate(math.Abs(rough)) || math.Abs(x) == 1 {
		return rough
	}
	return math.Copysign(wideLog(math.Abs(x)).times(wide{y, 0}).exp().hi, rough)
}
