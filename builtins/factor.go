package builtins

import (
	"bufio"
	"context"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/shell/command"
)

var factorCommand = command.Command{
	Name:    "factor",
	Usage:   "[NUMBER]...",
	Summary: "Print the prime factors of each NUMBER, or of each number on stdin.",
	Run:     runFactor,
}

func runFactor(c *command.Call) error {
	operands := c.Flags().Operands()
	for _, operand := range operands {
		factorPrint(c, operand)
	}
	if len(operands) > 0 {
		return c.Ctx.Err()
	}
	words := bufio.NewScanner(c.Stdin)
	for words.Split(bufio.ScanWords); words.Scan(); {
		factorPrint(c, words.Text())
	}
	return words.Err()
}

func factorPrint(c *command.Call, text string) {
	n, ok := new(big.Int).SetString(strings.TrimLeft(text, " "), 10)
	if !ok || strings.Contains(text, "-") {
		c.Errorf("‘%s’ is not a valid positive integer", text)
		return
	}
	line := append(n.Append(nil, 10), ':')
	if n.BitLen() <= 32 {
		for _, prime := range factorByTrial(uint32(n.Uint64())) {
			line = strconv.AppendUint(append(line, ' '), uint64(prime), 10)
		}
	} else {
		primes := factorByRho(c.Ctx, n)
		slices.SortFunc(primes, (*big.Int).Cmp)
		for _, prime := range primes {
			line = prime.Append(append(line, ' '), 10)
		}
	}
	if c.Ctx.Err() == nil {
		c.Stdout.Write(append(line, '\n'))
	}
}

func factorByTrial(n uint32) (primes []uint32) {
	for divisor := uint32(2); divisor <= n/divisor; divisor += 1 + divisor%2 {
		for ; n%divisor == 0; n /= divisor {
			primes = append(primes, divisor)
		}
	}
	if n > 1 {
		primes = append(primes, n)
	}
	return primes
}

// factorByRho splits n, which is above 1, by Pollard's rho method.
func factorByRho(ctx context.Context, n *big.Int) []*big.Int {
	if n.ProbablyPrime(4) {
		return []*big.Int{n}
	}
	divisor := big.NewInt(2)
	if n.Bit(0) == 1 {
		divisor.Sqrt(n)
	}
	for offset := int64(1); divisor.Cmp(n) == 0 || new(big.Int).Rem(n, divisor).Sign() != 0; offset++ {
		if ctx.Err() != nil {
			return nil
		}
		divisor = factorCycle(ctx, n, big.NewInt(offset))
	}
	return append(factorByRho(ctx, divisor), factorByRho(ctx, new(big.Int).Quo(n, divisor))...)
}

// factorCycle follows x² + offset until it repeats modulo some divisor of n, which may be n itself.
func factorCycle(ctx context.Context, n, offset *big.Int) *big.Int {
	x, saved, product := big.NewInt(2), big.NewInt(2), big.NewInt(1)
	var gap, wide, quotient, divisor big.Int
	for step := 1; ctx.Err() == nil; step++ {
		quotient.QuoRem(wide.Add(wide.Mul(x, x), offset), n, x)
		quotient.QuoRem(wide.Mul(product, gap.Sub(x, saved)), n, product)
		// A greatest common divisor is dear, so later steps share one.
		if (step < 1024 || step%128 == 0) && divisor.GCD(nil, nil, product, n).BitLen() > 1 {
			return &divisor
		}
		if step&(step-1) == 0 {
			saved.Set(x)
		}
	}
	return n
}
