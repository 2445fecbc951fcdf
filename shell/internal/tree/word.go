package tree

import (
	"slices"
	"strings"
	"sync"

	"github.com/toolpipe/toolpipe/shell/internal/arith"
	"github.com/toolpipe/toolpipe/shell/internal/escape"
)

// A quoting is the set of rules that some text is read by.
type quoting uint8

const (
	unquoted     quoting = iota
	assigned             // unquoted, and a tilde also expands after ":"
	doubleQuoted         // and those below, which are alike
	document             // a here-document or a prompt
	quotedArg            // the word in "${x:-word}"
	arithmetic
)

type wordParser struct {
	text    string
	line    int
	quoting quoting
	parts   []Part
	pending []byte // text that is not yet in parts
	quoted  bool   // of pending
}

// ParseWord reads all of text as one word, blanks included.
func ParseWord(text string) *Word { return parseWord(text, unquoted, 1) }

// ParseDocument reads text as the body of a here-document.
func ParseDocument(text string) *Word { return parseWord(text, document, 1) }

// isPlain reports whether text can only stand for itself.
func isPlain(text string) bool {
	return text != "" && !strings.ContainsAny(text, "\\'\"`$~*?[({")
}

// HasGroup reports whether the word is written with an extended pattern.
func (w *Word) HasGroup() bool {
	return slices.ContainsFunc(w.Parts, func(part Part) bool {
		t, ok := part.(*Text)
		return ok && !t.Quoted && strings.Contains(t.Value, "(")
	})
}

func parseWord(text string, q quoting, line int) *Word {
	w := &Word{Text: text}
	if isPlain(text) {
		w.Parts, w.Constant, w.Value = []Part{&Text{text, q >= doubleQuoted}}, true, text
		return w
	}
	w.Parts = parseParts(text, q, line)
	var value strings.Builder
	for _, part := range w.Parts {
		t, ok := part.(*Text)
		if !ok || !t.Quoted && text != "[" && strings.ContainsAny(t.Value, "*?[(") {
			return w
		}
		value.WriteString(t.Value)
	}
	w.Constant, w.Value = len(w.Parts) > 0, value.String()
	return w
}

// parseArgument reads a word in a place where braces expand.
func parseArgument(text string, line int) *Word {
	q := unquoted
	if n := nameLength(text); n > 0 && strings.HasPrefix(text[n:], "=") {
		q = assigned
	}
	w := parseWord(text, q, line)
	w.Braces = hasBraces(text)
	if w.Braces {
		w.Constant = false
	}
	return w
}

func parseParts(text string, q quoting, line int) []Part {
	p := wordParser{text: text, quoting: q, line: line}
	for i := 0; i < len(text); {
		i = p.next(i)
		if i < 0 {
			p.add(&Malformed{text + ": unexpected end of text in a quotation or expansion"})
			break
		}
	}
	p.flush()
	return p.parts
}

func (p *wordParser) flush() {
	if p.pending != nil {
		p.parts, p.pending = append(p.parts, &Text{string(p.pending), p.quoted}), nil
	}
}

func (p *wordParser) add(part Part) {
	p.flush()
	p.parts = append(p.parts, part)
}

func (p *wordParser) addText(text string, quoted bool) {
	quoted = quoted || p.quoting >= doubleQuoted
	if quoted != p.quoted {
		p.flush()
	}
	if p.pending == nil {
		p.pending = make([]byte, 0, max(len(text), 16))
	}
	p.pending, p.quoted = append(p.pending, text...), quoted
}

// next reads what starts at i, and returns its end.
func (p *wordParser) next(i int) (end int) {
	s, bare := p.text, p.quoting < doubleQuoted
	switch c := s[i]; {
	case c == '\\' && i+1 < len(s):
		p.backslash(s[i : i+2])
		return i + 2
	case c == '$':
		return p.dollar(i)
	case c == '`':
		end = skip(s, i)
		if end >= 0 {
			p.add(p.substitution('$', p.unescapeBackquoted(s[i+1:end-1])))
		}
		return end
	case c == '\'' && bare:
		end = skip(s, i)
		if end >= 0 {
			p.addText(s[i+1:end-1], true)
		}
		return end
	case c == '"' && p.quoting != document:
		end = skip(s, i)
		if end >= 0 {
			p.doubleQuoted(s[i+1 : end-1])
		}
		return end
	case (c == '<' || c == '>') && bare && strings.HasPrefix(s[i+1:], "("):
		end = skipCommands(s, i+2)
		if end >= 0 {
			p.add(p.substitution(c, s[i+2:end-1]))
			return end
		}
	case c == '~' && bare:
		end = p.tilde(i)
		if end >= 0 {
			return end
		}
	case c == '[' && p.quoting == arithmetic && i > 0 && isNameByte(s[i-1]):
		// A subscript is expanded when it is evaluated, so a key may hold anything.
		end = skipNested(s, i, ']')
		if end >= 0 {
			p.addText(s[i:end], true)
			return end
		}
	}
	p.addText(s[i:i+1], false)
	return i + 1
}

func (p *wordParser) backslash(pair string) {
	switch c := pair[1]; {
	case c == '\n':
	case p.quoting < doubleQuoted, isOneOf(c, "$`\\"), c == '"' && p.quoting != document, c == '}' && p.quoting == quotedArg:
		p.addText(pair[1:], true)
	default:
		p.addText(pair, true)
	}
}

func (p *wordParser) doubleQuoted(text string) {
	q := doubleQuoted
	if p.quoting > document {
		q = p.quoting
	}
	parts := parseParts(text, q, p.line)
	if len(parts) == 0 {
		p.addText("", true)
	} else if t, ok := parts[0].(*Text); ok && len(parts) == 1 {
		p.addText(t.Value, true)
	} else {
		p.add(&DoubleQuoted{parts})
	}
}

func (p *wordParser) tilde(i int) (end int) {
	s := p.text
	afterName := i > 0 && s[i-1] == '=' && nameLength(s) == i-1
	if i > 0 && (p.quoting != assigned || s[i-1] != ':' && !afterName) {
		return -1
	}
	for end = i + 1; end < len(s) && s[end] != '/' && s[end] != ':'; end++ {
		if !isNameByte(s[end]) && !isOneOf(s[end], "+-.") {
			return -1
		}
	}
	p.add(&Tilde{s[i+1 : end]})
	return end
}

func (p *wordParser) unescapeBackquoted(text string) string {
	var source strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && (isOneOf(text[i+1], "$`\\") || text[i+1] == '"' && p.quoting == doubleQuoted) {
			i++
		}
		source.WriteByte(text[i])
	}
	return source.String()
}

func (p *wordParser) substitution(kind byte, source string) *Substitution {
	line := p.line
	return &Substitution{kind, sync.OnceValue(func() *Program { return Parse(source, line) })}
}

func (p *wordParser) dollar(i int) (end int) {
	s := p.text
	rest := s[i+1:]
	if n := nameLength(rest); n > 0 || rest != "" && isOneOf(rest[0], specialParameters) {
		end = i + 1 + max(n, 1)
		p.add(newParam(s[i:end], s[i+1:end]))
		return end
	}
	takesQuotes := p.quoting < doubleQuoted || p.quoting == quotedArg
	switch {
	case takesQuotes && strings.HasPrefix(rest, `"`):
		return i + 1
	case rest == "" || !isOneOf(rest[0], "{[(") && (rest[0] != '\'' || !takesQuotes):
		p.addText("$", false)
		return i + 1
	}
	end = skipArithmetic(s, i+1)
	if end >= 0 {
		p.add(parseArith(s[i+3:end-2], p.line))
		return end
	}
	end = skip(s, i)
	if end < 0 {
		return -1
	}
	switch inside := s[i+2 : end-1]; rest[0] {
	case '\'':
		p.addText(escape.DecodeString(inside), true)
	case '{':
		p.add(p.braced(s[i:end]))
	case '[':
		p.add(parseArith(inside, p.line))
	default:
		p.add(p.substitution('$', inside))
	}
	return end
}

func parseArith(text string, line int) *Arith {
	a := &Arith{Text: text, Word: parseWord(text, arithmetic, line)}
	if a.Word.Constant || len(a.Word.Parts) == 0 {
		a.Expr = ParseExpr(a.Word.Value)
	}
	return a
}

// ParseExpr parses arithmetic that has been expanded. Its subscripts are *[Subscript].
func ParseExpr(text string) *arith.Expr {
	return arith.Parse(text, func(text string) (any, int) {
		end := skipNested(text, 0, ']')
		if end < 0 {
			return nil, 0
		}
		return &Subscript{Text: text[1 : end-1]}, end
	})
}
