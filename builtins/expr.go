package builtins

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/internal/text/regex"
	"github.com/toolpipe/toolpipe/shell/command"
)

var exprCommand = command.Command{
	Name:    "expr",
	Usage:   "EXPRESSION",
	Summary: "Print the value of an expression; the status is 1 if that is empty or 0.",
	Help: `Operators, from the loosest: |, &, < <= = != >= >, + -, * / %, and STRING : REGEX.
Also: match STRING REGEX, substr STRING POSITION LENGTH, index STRING CHARACTERS,
length STRING, + WORD for a word as it is, and parentheses.`,
	FailStatus: 2,
	Run:        runExpr,
}

func runExpr(c *command.Call) error {
	args := c.Args
	if len(args) == 1 && (args[0] == "--help" || args[0] == "--version") {
		_, err := c.Flags().Parse()
		return err
	}
	if len(args) > 0 && args[0] == "--" {
		args = args[1:]
	}
	if len(args) == 0 {
		return errors.New("missing operand")
	}
	p := exprParser{rest: args}
	result := p.binary(0)
	if len(p.rest) > 0 {
		p.fail("syntax error: unexpected argument ‘%s’", p.rest[0])
	}
	if p.err != nil {
		return p.err
	}
	c.Stdout.WriteString(result + "\n")
	return command.ExitIf(exprIsNull(result))
}

// An exprParser evaluates as it parses, and keeps the first error.
type exprParser struct {
	rest     []string
	last     string
	skipping bool // in the half of | or & that does not count
	err      error
}

var exprLevels = [][]string{{"|"}, {"&"}, {"<", "<=", "=", "==", "!=", ">=", ">"}, {"+", "-"}, {"*", "/", "%"}, {":"}}

func (p *exprParser) fail(format string, args ...any) {
	if p.err == nil {
		p.err = fmt.Errorf(format, args...)
	}
}

func (p *exprParser) next() string {
	if len(p.rest) == 0 {
		p.fail("syntax error: missing argument after ‘%s’", p.last)
		return ""
	}
	p.last, p.rest = p.rest[0], p.rest[1:]
	return p.last
}

func (p *exprParser) binary(level int) string {
	if level == len(exprLevels) {
		return p.primary()
	}
	left := p.binary(level + 1)
	for len(p.rest) > 0 && slices.Contains(exprLevels[level], p.rest[0]) {
		operator, outer := p.next(), p.skipping
		p.skipping = outer || operator == "|" && !exprIsNull(left) || operator == "&" && exprIsNull(left)
		right := p.binary(level + 1)
		p.skipping = outer
		if !outer {
			left = p.apply(operator, left, right)
		}
	}
	return left
}

func (p *exprParser) primary() string {
	switch word := p.next(); word {
	case "+":
		return p.next()
	case "length":
		return strconv.Itoa(utf8.RuneCountInString(p.primary()))
	case "match":
		return p.match(p.primary(), p.primary())
	case "index":
		text := p.primary()
		return strconv.Itoa(exprIndex(text, p.primary()))
	case "substr":
		return exprSubstring(p.primary(), p.primary(), p.primary())
	case "(":
		inner := p.binary(0)
		if len(p.rest) == 0 {
			p.fail("syntax error: expecting ')' after ‘%s’", p.last)
		} else if p.next() != ")" {
			p.fail("syntax error: expecting ')' instead of ‘%s’", p.last)
		}
		return inner
	case ")":
		p.fail("syntax error: unexpected ')'")
		return ""
	default:
		return word
	}
}

func exprInteger(text string) *big.Int {
	if strings.HasPrefix(text, "+") {
		return nil
	}
	n, _ := new(big.Int).SetString(text, 10)
	return n
}

func exprIsNull(text string) bool {
	n := exprInteger(text)
	return text == "" || n != nil && n.Sign() == 0
}

var exprArithmetic = map[string]func(z, x, y *big.Int) *big.Int{
	"+": (*big.Int).Add, "-": (*big.Int).Sub, "*": (*big.Int).Mul, "/": (*big.Int).Quo, "%": (*big.Int).Rem,
}

func (p *exprParser) apply(operator, left, right string) string {
	x, y := exprInteger(left), exprInteger(right)
	switch calculate := exprArithmetic[operator]; {
	case operator == ":":
		return p.match(left, right)
	case operator == "|" && !exprIsNull(left), operator == "&" && !exprIsNull(left) && !exprIsNull(right):
		return left
	case operator == "|" && !exprIsNull(right):
		return right
	case operator == "|" || operator == "&":
	case calculate == nil:
		order := strings.Compare(left, right)
		if x != nil && y != nil {
			order = x.Cmp(y)
		}
		if strings.IndexByte(operator, "<=>"[order+1]) >= 0 != (operator == "!=") {
			return "1"
		}
	case x == nil || y == nil:
		p.fail("non-integer argument")
	case y.Sign() == 0 && (operator == "/" || operator == "%"):
		p.fail("division by zero")
	default:
		return calculate(x, x, y).String()
	}
	return "0"
}

// match gives the first group, or without one the length, of a match at the start of text.
func (p *exprParser) match(text, pattern string) string {
	if p.skipping {
		return ""
	}
	re, err := regex.Compile(pattern, regex.Options{Syntax: regex.Basic})
	var bounds []int
	if err == nil {
		bounds, err = re.SubmatchesString(text, 0, nil)
	}
	switch matched := bounds != nil && bounds[0] == 0; {
	case err != nil:
		p.fail("%s", err)
	case re.Groups() == 0 && matched:
		return strconv.Itoa(utf8.RuneCountInString(text[:bounds[1]]))
	case re.Groups() == 0:
		return "0"
	case matched && bounds[2] >= 0:
		return text[bounds[2]:bounds[3]]
	}
	return ""
}

func exprIndex(text, characters string) int {
	at := strings.IndexAny(text, characters)
	if at < 0 {
		return 0
	}
	return utf8.RuneCountInString(text[:at]) + 1
}

func exprSubstring(text, position, length string) string {
	count := func(text string) int {
		if n := exprInteger(text); n != nil && n.Sign() > 0 {
			if n.BitLen() > 30 {
				return math.MaxInt32
			}
			return int(n.Int64())
		}
		return 0
	}
	characters, first := strings.Split(text, ""), count(position)
	if first == 0 || first > len(characters) {
		return ""
	}
	characters = characters[first-1:]
	return strings.Join(characters[:min(count(length), len(characters))], "")
}
