package bc

// The functions of bc -l. Each is worked out to many more places than scale, and then cut off.
var library = map[string]struct {
	arity   int
	compute func(w working, args []number) number
}{
	"s": {1, func(w working, x []number) number { return w.sine(x[0], 1) }},
	"c": {1, func(w working, x []number) number { return w.sine(x[0], 0) }},
	"a": {1, func(w working, x []number) number { return w.arctangent(x[0]) }},
	"e": {1, func(w working, x []number) number { return w.exponential(x[0]) }},
	"l": {1, func(w working, x []number) number { return w.logarithm(x[0]) }},
	"j": {2, func(w working, x []number) number { return w.bessel(x[0].toInt(), x[1]) }},
}

const guardPlaces = 30

// working is arithmetic at a fixed number of places.
type working struct {
	places int
	check  func() // unwinds if the run should end
}

func (w working) mul(x, y number) number { return x.times(y, w.places).at(w.places) }
func (w working) div(x, y number) number { return x.over(y, w.places) }

// series adds up terms, each of them the last times factor over divisor(k), for k from 1.
func (w working) series(term, factor number, divisor func(k int) number) number {
	sum := term
	for k := 1; !term.isZero(); k++ {
		w.check()
		term = w.div(w.mul(term, factor), divisor(k))
		sum = sum.plus(term)
	}
	return sum
}

// oddSeries is x + x·factor/3 + x·factor²/5 and so on.
func (w working) oddSeries(x, factor number) number {
	sum := x
	for k := 3; !x.isZero(); k += 2 {
		w.check()
		x = w.mul(x, factor)
		sum = sum.plus(w.div(x, whole(k)))
	}
	return sum
}

// sine sums the powers of x from first, which is 1 for the sine and 0 for the cosine.
func (w working) sine(x number, first int) number {
	if turns := x.at(0); turns.abs().toInt() > 6 {
		w.places += turns.length()
		checkScale(turns.length())
		x = x.modulo(w.mul(w.arctangent(one), whole(8)), 0)
	}
	return w.series(x.power(first, 0), w.mul(x, x).negated(), func(k int) number {
		return whole((2*k + first - 1) * (2*k + first))
	})
}

func (w working) arctangent(x number) number {
	const halvings = 4
	for range halvings {
		w.check()
		x = w.div(x, one.plus(one.plus(w.mul(x, x)).squareRoot(w.places)))
	}
	return w.mul(w.oddSeries(x, w.mul(x, x).negated()), whole(1<<halvings))
}

func (w working) exponential(x number) number {
	if x.units.Sign() < 0 {
		if -x.toInt() > 3*w.places {
			return zero
		}
		return w.div(one, w.exponential(x.abs()))
	}
	checkScale(x.toInt() / 2)
	w.places += x.toInt() / 2
	halvings := x.at(0).units.BitLen()
	result := w.series(one, w.div(x, whole(2).power(halvings, 0)), whole)
	for range halvings {
		w.check()
		result = w.mul(result, result)
	}
	return result
}

func (w working) logarithm(x number) number {
	roots := 0
	for near := (number{one.units, 1}); x.minus(one).abs().compare(near) > 0; roots++ {
		w.check()
		x = x.squareRoot(w.places + x.scale/2)
	}
	ratio := w.div(x.minus(one), x.plus(one))
	return w.mul(w.oddSeries(ratio, w.mul(ratio, ratio)), whole(2).power(roots+1, 0))
}

func (w working) bessel(order int, x number) number {
	if order < 0 {
		order, x = -order, x.negated()
	}
	checkScale(x.abs().toInt())
	w.places += x.abs().toInt()
	half, term := w.div(x, whole(2)), one
	for k := 1; k <= order && !term.isZero(); k++ {
		w.check()
		term = w.div(w.mul(term, half), whole(k))
	}
	return w.series(term, w.mul(half, half).negated(), func(k int) number { return whole(k * (k + order)) })
}
