package tree

import (
	"math"
	"strconv"
	"strings"
)

const specialParameters = "@*#?-$!0123456789"

func newParam(text, name string) *Param {
	param := &Param{Text: text, Name: name, Position: -1}
	if isDigit(name[0]) {
		position, _ := strconv.Atoi(name)
		param.Position = min(position, math.MaxInt32)
	}
	return param
}

// ParseReference reads the name of a parameter, perhaps with a subscript, as
// ${!x} and namerefs hold one. It returns nil for anything else.
func ParseReference(text string) *Param {
	if param, rest := cutReference(text, text); rest == "" {
		return param
	}
	return nil
}

func cutReference(whole, text string) (param *Param, rest string) {
	n := nameLength(text)
	isVariable := n > 0
	if !isVariable {
		n = len(text) - len(strings.TrimLeft(text, "0123456789"))
	}
	if n == 0 && (text == "" || !isOneOf(text[0], specialParameters)) {
		return nil, text
	}
	n = max(n, 1)
	param = newParam(whole, text[:n])
	if isVariable && strings.HasPrefix(text[n:], "[") {
		if end := skipNested(text, n, ']'); end > n+2 {
			param.Subscript, n = &Subscript{Text: text[n+1 : end-1]}, end
		}
	}
	return param, text[n:]
}

// braced reads ${…}.
func (p *wordParser) braced(text string) Part {
	inside := text[2 : len(text)-1]
	if name, found := strings.CutPrefix(inside, "#"); found {
		if param, rest := cutReference(text, name); param != nil && rest == "" {
			param.Length = true
			return param
		}
	}
	if name, found := strings.CutPrefix(inside, "!"); found && name != "" && !isOneOf(name[0], "-:") {
		param, rest := cutReference(text, name)
		if param != nil && (rest == "@" || rest == "*") && IsName(param.Name) && param.Subscript == nil {
			param.Prefix = rest[0]
			return param
		}
		if param != nil && p.operator(param, rest) {
			param.Indirect = true
			return param
		} else if param != nil {
			return &Malformed{text + ": bad substitution"}
		}
	}
	if param, rest := cutReference(text, inside); param != nil && p.operator(param, rest) {
		return param
	}
	return &Malformed{text + ": bad substitution"}
}

// operator reads what follows a parameter's name, and reports whether that is valid.
func (p *wordParser) operator(param *Param, text string) bool {
	if text == "" {
		return true
	}
	size := 1
	switch c := text[0]; {
	case c == ':' && len(text) > 1 && isOneOf(text[1], "-=?+"):
		size = 2
		fallthrough
	case isOneOf(c, "-=?+"):
		q := p.quoting
		if q >= doubleQuoted {
			q = quotedArg
		}
		param.Arg = parseWord(text[size:], q, p.line)
	case isOneOf(c, "#%^,~"):
		if len(text) > 1 && text[1] == c {
			size = 2
		}
		param.Arg = parseWord(text[size:], unquoted, p.line)
	case c == '/':
		if len(text) > 1 && isOneOf(text[1], "/#%") {
			size = 2
		}
		p.replacement(param, text[:size], text[size:])
	case c == ':' && len(text) > 1:
		p.slice(param, text[1:])
	case c == '@' && len(text) == 2 && isOneOf(text[1], "QEPAKakuUL"):
		size = 2
	default:
		return false
	}
	param.Op = text[:size]
	return true
}

func (p *wordParser) replacement(param *Param, op, text string) {
	from := 0
	if op == "//" && strings.HasPrefix(text, "/") {
		from = 1
	}
	with := ""
	if slash := indexUnquoted(text, from, "/"); slash >= 0 {
		text, with = text[:slash], text[slash+1:]
	}
	param.Arg, param.With = parseWord(text, unquoted, p.line), parseWord(with, unquoted, p.line)
}

func (p *wordParser) slice(param *Param, text string) {
	conditionals := 0
	for i := indexUnquoted(text, 0, "?:"); i >= 0; i = indexUnquoted(text, i+1, "?:") {
		if text[i] == '?' {
			conditionals++
		} else if conditionals > 0 {
			conditionals--
		} else {
			text, param.Count = text[:i], parseArith(text[i+1:], p.line)
			break
		}
	}
	param.Offset = parseArith(text, p.line)
}
