package awk

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/internal/text/cformat"
)

type tokenKind uint8

const (
	endToken    tokenKind = iota
	symbolToken           // punctuation, a keyword or a newline
	numberToken
	stringToken
	regexToken
	nameToken
	callToken // a name that touches an opening parenthesis
	builtinToken
)

type token struct {
	kind   tokenKind
	text   string
	number float64
	offset int
	line   int
}

func isKeyword(word string) bool {
	switch word {
	case "BEGIN", "END", "BEGINFILE", "ENDFILE", "function", "func", "if", "else", "while", "for", "do", "in",
		"break", "continue", "next", "nextfile", "exit", "return", "delete", "getline", "print", "printf",
		"switch", "case", "default":
		return true
	}
	return false
}

// operators has the longer spellings first.
var operators = []string{
	"**=", "**", "&&", "||", "|&", "==", "!=", "<=", ">=", "!~", "++", "--", "+=", "-=", "*=", "/=", "%=", "^=", ">>",
}

// A programText is a program, and what messages put before the number of one of its lines.
type programText struct{ source, origin string }

// syntaxError returns the panic that unwinds the lexer and the parser.
func (t programText) syntaxError(offset int, message string) failure {
	before := t.source[:offset]
	start := strings.LastIndexByte(before, '\n') + 1
	line, _, _ := strings.Cut(t.source[start:], "\n")
	place := fmt.Sprintf("%s:%d:", t.origin, strings.Count(before, "\n")+1)
	return failure{badProgram{fmt.Errorf("%s %s\nawk: %s %*s %s", place, line, place, offset-start+1, "^", message)}}
}

type lexer struct {
	programText
	pos    int
	line   int
	tokens []token
}

func tokenize(text programText) []token {
	l := lexer{programText: text, line: 1, tokens: make([]token, 0, len(text.source)/2+2)}
	for l.skipBlanks(); l.pos < len(l.source); l.skipBlanks() {
		t := token{offset: l.pos, line: l.line}
		l.scan(&t)
		l.line += strings.Count(l.source[t.offset:l.pos], "\n")
		l.tokens = append(l.tokens, t)
	}
	return append(l.tokens, token{offset: l.pos, line: l.line})
}

func (l *lexer) skipBlanks() {
	for l.pos < len(l.source) {
		switch rest := l.source[l.pos:]; {
		case rest[0] == ' ' || rest[0] == '\t' || rest[0] == '\r':
			l.pos++
		case strings.HasPrefix(rest, "\\\n") || strings.HasPrefix(rest, "\\\r\n"):
			l.pos += strings.IndexByte(rest, '\n') + 1
			l.line++
		case rest[0] == '#':
			comment, _, _ := strings.Cut(rest, "\n")
			l.pos += len(comment)
		default:
			return
		}
	}
}

func (l *lexer) scan(t *token) {
	switch rest := l.source[l.pos:]; {
	case isDigit(rest[0]) || rest[0] == '.' && len(rest) > 1 && isDigit(rest[1]):
		number, size := scanLiteral(rest)
		t.kind, t.number = numberToken, number
		l.pos += size
	case nameLength(rest) > 0:
		l.scanWord(t, rest[:nameLength(rest)])
	case rest[0] == '"':
		t.kind, t.text = stringToken, unescape(l.scanString())
	case rest[0] == '/' && !l.afterOperand():
		t.kind, t.text = regexToken, l.scanRegex()
	default:
		l.scanOperator(t, rest)
	}
}

func (l *lexer) scanWord(t *token, word string) {
	l.pos += len(word)
	t.text = word
	switch _, builtin := arities[word]; {
	case isKeyword(word):
		t.kind = symbolToken
	case builtin:
		t.kind = builtinToken
	case strings.HasPrefix(l.source[l.pos:], "("):
		t.kind = callToken
	default:
		t.kind = nameToken
	}
}

func (l *lexer) scanOperator(t *token, rest string) {
	t.kind, t.text = symbolToken, rest[:1]
	if !strings.Contains("\n{}()[];,+-*/%^!<>|?:~$=@&", t.text) {
		panic(l.syntaxError(l.pos, fmt.Sprintf("invalid char '%c' in expression", []rune(rest)[0])))
	}
	for _, operator := range operators {
		if operator[0] == rest[0] && strings.HasPrefix(rest, operator) {
			t.text = operator
			break
		}
	}
	l.pos += len(t.text)
	t.text = strings.Replace(t.text, "**", "^", 1)
}

// afterOperand tells a division from the start of a regular expression.
func (l *lexer) afterOperand() bool {
	if len(l.tokens) == 0 {
		return false
	}
	last := l.tokens[len(l.tokens)-1]
	return last.kind != symbolToken || last.text == ")" || last.text == "]" || last.text == "++" || last.text == "--"
}

func (l *lexer) scanString() string {
	start := l.pos + 1
	for i := start; i < len(l.source) && l.source[i] != '\n'; i++ {
		switch l.source[i] {
		case '\\':
			i++
		case '"':
			l.pos = i + 1
			return l.source[start:i]
		}
	}
	panic(l.syntaxError(l.pos, "unterminated string"))
}

func (l *lexer) scanRegex() string {
	start := l.pos + 1
	members := -1 // where those of the open bracket expression begin
	for i := start; i < len(l.source) && l.source[i] != '\n'; i++ {
		switch b := l.source[i]; {
		case b == '\\':
			i++
		case members < 0 && b == '/':
			l.pos = i + 1
			return strings.ReplaceAll(l.source[start:i], "\\\n", "")
		case members < 0 && b == '[':
			members = i + 1
			if strings.HasPrefix(l.source[members:], "^") {
				members++
			}
		case members >= 0 && strings.HasPrefix(l.source[i:], "[:"):
			if name := nameLength(l.source[i+2:]); strings.HasPrefix(l.source[i+2+name:], ":]") {
				i += name + 3
			}
		case b == ']' && i > members:
			members = -1
		}
	}
	panic(l.syntaxError(l.pos, "unterminated regexp"))
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func startsName(b byte) bool { return 'a' <= b|0x20 && b|0x20 <= 'z' || b == '_' }

// nameLength measures the name at the start of s, which may have a namespace.
func nameLength(s string) (n int) {
	for n < len(s) && (startsName(s[n]) || n > 0 && isDigit(s[n])) {
		n++
	}
	if n > 0 && len(s) > n+2 && s[n:n+2] == "::" && startsName(s[n+2]) {
		return n + 2 + nameLength(s[n+2:])
	}
	return n
}

// scanLiteral reads a number that may be octal or hexadecimal.
func scanLiteral(s string) (number float64, size int) {
	if len(s) > 2 && s[0] == '0' && s[1]|0x20 == 'x' {
		number, size = scanDigits(s[2:], 16, len(s))
		if size > 0 {
			return number, size + 2
		}
	}
	number, size = scanNumber(s)
	if octal, n := scanDigits(s, 8, len(s)); n == size && n > 0 && s[0] == '0' {
		return octal, n
	}
	return number, size
}

func scanDigits(s string, base, limit int) (number float64, size int) {
	for ; size < min(len(s), limit); size++ {
		digit, err := strconv.ParseUint(s[size:size+1], base, 8)
		if err != nil {
			break
		}
		number = number*float64(base) + float64(digit)
	}
	return number, size
}

// unescape replaces the escape sequences of a string constant.
func unescape(s string) string {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(s, `\`)
		if !found || rest == "" {
			return out.String() + s
		}
		out.WriteString(before)
		s = rest[1:]
		if char, after, ok := cformat.CutEscape(rest); ok {
			out.WriteByte(char)
			s = after
		} else if code, size := scanDigits(s, 16, 2); size > 0 && rest[0] == 'x' {
			out.WriteByte(byte(code))
			s = s[size:]
		} else if rest[0] != '\n' {
			out.WriteByte(rest[0])
		}
	}
}
