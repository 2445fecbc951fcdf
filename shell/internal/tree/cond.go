package tree

import "strings"

// IsUnaryTest reports whether op is a test of one operand, such as -f.
func IsUnaryTest(op string) bool {
	return len(op) == 2 && op[0] == '-' && isOneOf(op[1], "abcdefghknoprstuvwxzGLNORS")
}

// IsBinaryTest reports whether op compares two operands, in test and in [[ ]].
func IsBinaryTest(op string) bool {
	switch op {
	case "=", "==", "!=", "<", ">", "-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-nt", "-ot", "-ef":
		return true
	}
	return false
}

// A condParser's methods return nil for a malformed condition.
type condParser struct {
	s         string
	pos, line int
}

// readCond reads the [[ … ]] at start.
func readCond(s string, start, line int) (cond *Cond, end int) {
	p := condParser{s, start + len("[["), line}
	cond = p.list("||")
	if cond == nil || !p.accept("]]") {
		return nil, -1
	}
	return cond, p.pos
}

// peek returns the next operator or word.
func (p *condParser) peek(regexp bool) string {
	p.pos = skipBlanks(p.s, p.pos, true)
	rest := p.s[p.pos:]
	if strings.HasPrefix(rest, "&&") || strings.HasPrefix(rest, "||") {
		return rest[:2]
	}
	if end := skipWord(rest, 0, regexp); end > 0 {
		return rest[:end]
	}
	return rest[:min(1, len(rest))]
}

func (p *condParser) accept(token string) bool {
	if p.peek(false) != token {
		return false
	}
	p.pos += len(token)
	return true
}

func (p *condParser) operand(regexp bool) *Word {
	text := p.peek(regexp)
	if text == "" || text == "]]" || text == "||" || skipWord(text, 0, regexp) <= 0 {
		return nil
	}
	p.pos += len(text)
	return parseWord(text, unquoted, p.line)
}

func (p *condParser) list(op string) *Cond {
	next := p.term
	if op == "||" {
		next = func() *Cond { return p.list("&&") }
	}
	left := next()
	for left != nil && p.accept(op) {
		left = &Cond{Op: op, Left: left, Right: next()}
		if left.Right == nil {
			return nil
		}
	}
	return left
}

func (p *condParser) term() *Cond {
	p.peek(false)
	switch {
	case strings.HasPrefix(p.s[p.pos:], "!(") && !p.comparesNext():
		p.pos++
		fallthrough
	case p.accept("!"):
		if inner := p.term(); inner != nil {
			return &Cond{Op: "!", Left: inner}
		}
		return nil
	case p.accept("("):
		if inner := p.list("||"); inner != nil && p.accept(")") {
			return &Cond{Op: "(", Left: inner}
		}
		return nil
	}
	return p.test()
}

// comparesNext reports whether a binary operator follows the next word.
func (p *condParser) comparesNext() bool {
	ahead := *p
	return ahead.operand(false) != nil && IsBinaryTest(ahead.peek(false))
}

func (p *condParser) test() *Cond {
	cond := &Cond{Op: "-n"}
	if op := p.peek(false); IsUnaryTest(op) {
		p.accept(op)
		cond.Op, cond.X = op, p.operand(false)
		if cond.X == nil {
			return nil
		}
		return cond
	}
	cond.X = p.operand(false)
	if cond.X == nil {
		return nil
	}
	if op := p.peek(false); IsBinaryTest(op) || op == "=~" {
		p.accept(op)
		cond.Op, cond.Y = op, p.operand(op == "=~")
		if cond.Y == nil {
			return nil
		}
	}
	return cond
}
