package bc

import (
	"bufio"
	"fmt"
	"strings"
)

type tokenKind uint8

const (
	endToken    tokenKind = iota
	symbolToken           // punctuation, a keyword or a newline
	nameToken
	numberToken
	stringToken
)

type token struct {
	kind tokenKind
	text string
}

// A syntaxError unwinds the parser to the end of the line.
type syntaxError string

const (
	keywords  = " auto break continue define else for halt if length print quit read return scale sqrt while "
	operators = " ++ -- += -= *= /= %= ^= == != <= >= && || "
)

// A lexer reads no further than it must, since each line runs before the next is typed.
type lexer struct {
	in   *bufio.Reader
	line int
	err  error
}

func (l *lexer) next() (byte, bool) {
	b, err := l.in.ReadByte()
	if err != nil {
		l.err = err
	} else if b == '\n' {
		l.line++
	}
	return b, err == nil
}

func (l *lexer) peek() byte {
	if ahead, _ := l.in.Peek(1); len(ahead) == 1 {
		return ahead[0]
	}
	return 0
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' || 'A' <= b && b <= 'Z' }
func isLower(b byte) bool { return 'a' <= b && b <= 'z' }

func (l *lexer) scan() token {
	for {
		switch b, ok := l.next(); {
		case !ok:
			return token{}
		case b == ' ' || b == '\t':
		case b == '\\' && l.peek() == '\n':
			l.next()
		case b == '#':
			l.until("\n")
			return token{symbolToken, "\n"}
		case b == '/' && l.peek() == '*':
			l.next()
			l.until("*/")
		case b == '"':
			return token{stringToken, l.until(`"`)}
		case isDigit(b) || b == '.' && isDigit(l.peek()):
			return l.number(b)
		case isLower(b):
			return l.word(b)
		default:
			return l.symbol(b)
		}
	}
}

func (l *lexer) until(end string) string {
	var text strings.Builder
	for !strings.HasSuffix(text.String(), end) {
		b, ok := l.next()
		if !ok {
			panic(syntaxError("syntax error"))
		}
		text.WriteByte(b)
	}
	return strings.TrimSuffix(text.String(), end)
}

func (l *lexer) number(first byte) token {
	text, point := []byte{first}, first == '.'
	for {
		switch b := l.peek(); {
		case isDigit(b) || b == '.' && !point:
			text, point = append(text, b), point || b == '.'
		case b == '\\':
			if ahead, _ := l.in.Peek(2); string(ahead) != "\\\n" {
				return token{numberToken, string(text)}
			}
			l.next()
		default:
			return token{numberToken, string(text)}
		}
		l.next()
	}
}

func (l *lexer) word(first byte) token {
	text := []byte{first}
	for b := l.peek(); isLower(b) || b == '_' || '0' <= b && b <= '9'; b = l.peek() {
		l.next()
		text = append(text, b)
	}
	if strings.Contains(keywords, " "+string(text)+" ") {
		return token{symbolToken, string(text)}
	}
	return token{nameToken, string(text)}
}

func (l *lexer) symbol(b byte) token {
	if b == '.' {
		return token{nameToken, "last"}
	}
	if b == '\n' {
		return token{symbolToken, "\n"}
	}
	if pair := string([]byte{b, l.peek()}); strings.Contains(operators, " "+pair+" ") {
		l.next()
		return token{symbolToken, pair}
	}
	if strings.IndexByte("+-*/%^=<>!(){}[],;", b) < 0 {
		panic(syntaxError(fmt.Sprintf("illegal character: %q", b)))
	}
	return token{symbolToken, string(b)}
}
