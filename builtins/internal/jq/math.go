package jq

import (
	"math"
	"slices"

	"github.com/toolpipe/toolpipe/builtins/internal/jsonval"
)

var unaryMath = map[string]func(float64) float64{
	"floor": math.Floor, "ceil": math.Ceil, "round": math.Round, "trunc": math.Trunc,
	"rint": math.RoundToEven, "nearbyint": math.RoundToEven, "fabs": math.Abs,
	"sqrt": math.Sqrt, "cbrt": math.Cbrt,
	"exp": exp, "exp2": func(x float64) float64 { return pow(2, x) }, "exp10": func(x float64) float64 { return pow(10, x) }, "expm1": math.Expm1,
	"log": logarithm(wide{1, 0}), "log2": logarithm(ln2), "log10": logarithm(ln10), "log1p": math.Log1p, "logb": math.Logb,
	"sin": math.Sin, "cos": math.Cos, "tan": math.Tan, "asin": math.Asin, "acos": math.Acos, "atan": math.Atan,
	"sinh": math.Sinh, "cosh": math.Cosh, "tanh": math.Tanh, "asinh": math.Asinh, "acosh": math.Acosh, "atanh": math.Atanh,
	"erf": math.Erf, "erfc": math.Erfc, "j0": math.J0, "j1": math.J1, "y0": math.Y0, "y1": math.Y1,
	"tgamma": math.Gamma, "gamma": logGamma, "lgamma": logGamma,
	"significand": func(x float64) float64 { fraction, _ := math.Frexp(x); return 2 * fraction },
}

var binaryMath = map[string]func(x, y float64) float64{
	"pow": pow, "atan2": math.Atan2, "hypot": math.Hypot, "copysign": math.Copysign, "fdim": math.Dim,
	"fmod": math.Mod, "drem": math.Remainder, "remainder": math.Remainder,
	"nextafter": math.Nextafter, "nexttoward": math.Nextafter,
	"ldexp": scale, "scalb": scale, "scalbln": scale,
	"fmin": ignoringNaN(math.Min), "fmax": ignoringNaN(math.Max),
	"jn": bessel(math.Jn), "yn": bessel(math.Yn),
}

var numberTests = map[string]func(float64) bool{
	"isnan":      math.IsNaN,
	"isinfinite": func(x float64) bool { return math.IsInf(x, 0) },
	"isfinite":   func(x float64) bool { return !math.IsInf(x, 0) },
	"isnormal":   func(x float64) bool { return math.Abs(x) >= 0x1p-1022 && !math.IsInf(x, 0) },
}

func mathNatives() map[string]native {
	all := map[string]native{
		"nan/0":      fixed(constant(math.NaN())),
		"infinite/0": fixed(constant(math.Inf(1))),
		"abs/0":      plain(abs),
		"fma/3":      onNumbers(func(x []float64) float64 { return math.FMA(x[0], x[1], x[2]) }),
		"frexp/0":    onNumber(func(x float64) value { f, e := math.Frexp(x); return jsonval.NewArray(f, float64(e)) }),
		"modf/0":     onNumber(modf),
		"lgamma_r/0": onNumber(func(x float64) value { g, sign := math.Lgamma(x); return jsonval.NewArray(g, float64(sign)) }),
	}
	for name, f := range unaryMath {
		all[name+"/0"] = onNumber(f)
	}
	for name, f := range binaryMath {
		all[name+"/2"] = onNumbers(func(x []float64) float64 { return f(x[0], x[1]) })
	}
	for name, test := range numberTests {
		all[name+"/0"] = plain(func(v value) (value, error) {
			x, ok := jsonval.Float(v)
			return ok && test(x), nil
		})
	}
	return all
}

func onNumber[T any](f func(float64) T) native {
	return plain(func(v value) (value, error) {
		if x, ok := jsonval.Float(v); ok {
			return f(x), nil
		}
		return nil, typeError(v, "number required")
	})
}

// onNumbers makes a function of its arguments, of which the last varies slowest.
func onNumbers(f func([]float64) float64) native {
	return func(args []*node) *node {
		last := len(args) - 1
		backward := slices.Clone(args)
		slices.Reverse(backward)
		return apply(backward, func(_ *env, _ value, backward []value) (value, error) {
			operands := make([]float64, len(backward))
			for i := range operands {
				x, ok := jsonval.Float(backward[last-i])
				if !ok {
					return nil, typeError(backward[last-i], "number required")
				}
				operands[i] = x
			}
			return f(operands), nil
		})
	}
}

func abs(v value) (value, error) {
	if jsonval.Compare(v, 0.0) < 0 {
		return negate(v)
	}
	return v, nil
}

func modf(x float64) value {
	whole, fraction := math.Modf(x)
	if math.IsInf(x, 0) {
		fraction = math.Copysign(0, x)
	}
	return jsonval.NewArray(fraction, whole)
}

// bessel gives NaN for an order so high that the loop could not be cancelled in time.
func bessel(f func(int, float64) float64) func(n, x float64) float64 {
	return func(n, x float64) float64 {
		if math.Abs(n) < 1e7 {
			return f(int(n), x)
		}
		return math.NaN()
	}
}

func logGamma(x float64) float64 {
	g, _ := math.Lgamma(x)
	return g
}

func scale(x, exponent float64) float64 { return math.Ldexp(x, int(max(-5000, min(exponent, 5000)))) }

func ignoringNaN(f func(x, y float64) float64) func(x, y float64) float64 {
	return func(x, y float64) float64 {
		switch {
		case math.IsNaN(x):
			return y
		case math.IsNaN(y):
			return x
		}
		return f(x, y)
	}
}
