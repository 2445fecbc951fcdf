package tree

import "strings"

// The functions here find where a construct ends. They return -1 if it does not.

// IsName reports whether s may name a variable.
func IsName(s string) bool { return s != "" && nameLength(s) == len(s) }

func nameLength(s string) int {
	if s == "" || isDigit(s[0]) {
		return 0
	}
	n := 0
	for n < len(s) && isNameByte(s[n]) {
		n++
	}
	return n
}

func isDigit(c byte) bool    { return '0' <= c && c <= '9' }
func isNameByte(c byte) bool { return c == '_' || isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z' }
func isOneOf(c byte, set string) bool {
	return strings.IndexByte(set, c) >= 0
}

const metacharacters = " \t\n;&|()<>"

// skip returns the end of the quotation, expansion or single byte at i.
func skip(s string, i int) int {
	switch s[i] {
	case '\\':
		return min(i+2, len(s))
	case '\'':
		if length := strings.IndexByte(s[i+1:], '\''); length >= 0 {
			return i + length + 2
		}
		return -1
	case '`':
		return skipEscaped(s, i+1, '`')
	case '"':
		return skipDoubleQuoted(s, i+1)
	case '$':
		return skipDollar(s, i)
	}
	return i + 1
}

func skipDollar(s string, i int) int {
	if i+1 == len(s) {
		return i + 1
	}
	switch s[i+1] {
	case '$':
		return i + 2
	case '\'':
		return skipEscaped(s, i+2, '\'')
	case '{':
		return past(indexUnquoted(s, i+2, "}"))
	case '[':
		return skipNested(s, i+1, ']')
	case '(':
		if end := skipArithmetic(s, i+1); end >= 0 {
			return end
		}
		return skipCommands(s, i+2)
	}
	return i + 1
}

func past(i int) int {
	if i < 0 {
		return -1
	}
	return i + 1
}

// skipEscaped passes the first closer that has no backslash before it.
func skipEscaped(s string, i int, closer byte) int {
	for ; i < len(s); i++ {
		switch s[i] {
		case closer:
			return i + 1
		case '\\':
			i++
		}
	}
	return -1
}

func skipDoubleQuoted(s string, i int) int {
	for i >= 0 && i < len(s) {
		switch {
		case s[i] == '"':
			return i + 1
		case s[i] == '\'' || strings.HasPrefix(s[i:], "$'"):
			i++
		default:
			i = skip(s, i)
		}
	}
	return -1
}

// skipLeniently is skip that takes a quote without a partner as a plain byte.
func skipLeniently(s string, i int) int {
	if end := skip(s, i); end >= 0 || s[i] != '\'' {
		return end
	}
	return i + 1
}

// indexUnquoted finds one of some bytes outside quotations and expansions.
func indexUnquoted(s string, i int, bytes string) int {
	for ; i >= 0 && i < len(s); i = skipLeniently(s, i) {
		if isOneOf(s[i], bytes) {
			return i
		}
	}
	return -1
}

// skipNested passes the closer that pairs with the bracket at i.
func skipNested(s string, i int, closer byte) int {
	opener, depth := s[i], 0
	for ; i >= 0 && i < len(s); i = skipLeniently(s, i) {
		switch s[i] {
		case opener:
			depth++
		case closer:
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return -1
}

// skipArithmetic passes ((…)), which two nested subshells are not.
func skipArithmetic(s string, i int) int {
	if strings.HasPrefix(s[i:], "((") {
		if end := skipNested(s, i+1, ')'); end >= 0 && strings.HasPrefix(s[end:], ")") {
			return end + 1
		}
	}
	return -1
}

// skipCommands passes the ")" that ends the commands starting at start.
func skipCommands(s string, start int) int {
	depth := 0
	for i := start; i >= 0 && i < len(s); i = skip(s, i) {
		startsWord := i == start || isOneOf(s[i-1], metacharacters)
		switch rest := s[i:]; {
		case strings.HasPrefix(rest, "<<<"):
			i += 2
		case strings.HasPrefix(rest, "<<"), startsWord && (rest[0] == '#' || strings.HasPrefix(rest, "case")):
			// Counting parentheses would go wrong here.
			if length := commandsLength(s[start:]); length >= 0 {
				return start + length + 1
			}
			return -1
		case rest[0] == '(':
			depth++
		case rest[0] == ')':
			depth--
			if depth < 0 {
				return i + 1
			}
		}
	}
	return -1
}

// skipBlanks passes spaces and line continuations, and with newlines also comments.
func skipBlanks(s string, i int, newlines bool) int {
	for i < len(s) {
		switch {
		case s[i] == ' ' || s[i] == '\t' || newlines && s[i] == '\n':
			i++
		case strings.HasPrefix(s[i:], "\\\n"):
			i += 2
		case newlines && s[i] == '#':
			i = lineEnd(s, i)
		default:
			return i
		}
	}
	return i
}

func lineEnd(s string, i int) int {
	if length := strings.IndexByte(s[i:], '\n'); length >= 0 {
		return i + length
	}
	return len(s)
}

// skipWord passes a word. In a regular expression, "|" and groups are part of it.
func skipWord(s string, start int, regexp bool) int {
	i := start
	for i >= 0 && i < len(s) {
		switch c := s[i]; {
		case c == '(' && (regexp || i > start && isOneOf(s[i-1], "?*+@!")):
			i = skipNested(s, i, ')')
		case (c == '<' || c == '>') && strings.HasPrefix(s[i+1:], "("):
			i = skipCommands(s, i+2)
		case isOneOf(c, metacharacters) && (c != '|' || !regexp):
			return i
		default:
			i = skip(s, i)
		}
	}
	return i
}
