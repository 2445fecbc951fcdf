package pattern

import (
	"errors"
	"regexp"
	"strings"
	"unicode/utf8"
)

// RegexpSpecial holds the bytes that need a backslash in a regular expression.
const RegexpSpecial = `\.[]()*+?{}|^$`

// ErrBackReference is the error for \1 and the like, which Go's matcher lacks.
var ErrBackReference = errors.New("back-reference")

var errMalformed = errors.New("malformed regular expression")

// Regexp compiles a POSIX extended regular expression, with the GNU escapes.
func Regexp(text string, fold bool) (*regexp.Regexp, error) {
	t := translation{rest: text, out: []byte("(?s)"), atom: -1}
	if fold {
		t.out = []byte("(?si)")
	}
	for t.rest != "" {
		if err := t.next(); err != nil {
			return nil, err
		}
	}
	re, err := regexp.Compile(string(t.out))
	if err == nil {
		re.Longest()
	}
	return re, err
}

type translation struct {
	rest     string
	out      []byte
	atom     int   // where in out the latest thing that can repeat starts, or -1
	repeated bool  // that thing already has a quantifier
	open     []int // where each open group starts
}

var interval = regexp.MustCompile(`^\{(\d+|\d*,\d*)\}`)

func (t *translation) next() error {
	_, size := utf8.DecodeRuneInString(t.rest)
	token := t.take(size)
	switch token {
	case "*", "+", "?":
		return t.repeat(token)
	case "{":
		bounds := interval.FindString("{" + t.rest)
		if bounds == "" {
			return errMalformed
		}
		t.take(len(bounds) - 1)
		return t.repeat(strings.Replace(bounds, "{,", "{0,", 1))
	case "(":
		t.open = append(t.open, len(t.out))
		fallthrough
	case "|", "^", "$":
		t.out, t.atom = append(t.out, token...), -1
	case ")":
		if last := len(t.open) - 1; last >= 0 {
			t.add(token)
			t.atom, t.open = t.open[last], t.open[:last]
		} else {
			t.add(`\)`)
		}
	case ".":
		t.add(token)
	case "[":
		return t.bracket()
	case `\`:
		return t.escape()
	default:
		t.add(regexp.QuoteMeta(strings.ToValidUTF8(token, "\uFFFD")))
	}
	return nil
}

func (t *translation) take(n int) (token string) {
	token, t.rest = t.rest[:n], t.rest[n:]
	return token
}

func (t *translation) add(atom string) {
	t.atom, t.repeated = len(t.out), false
	t.out = append(t.out, atom...)
}

// repeat groups what is already repeated, since Go reads "a+?" as lazy.
func (t *translation) repeat(quantifier string) error {
	if t.atom < 0 {
		return errMalformed
	}
	if t.repeated {
		t.out = append(t.out[:t.atom], "(?:"+string(t.out[t.atom:])+")"...)
	}
	t.out, t.repeated = append(t.out, quantifier...), true
	return nil
}

var gnuEscapes = map[string]string{
	"w": `[\pL\p{Nd}_]`, "W": `[^\pL\p{Nd}_]`, "s": `[[:space:]]`, "S": `[^[:space:]]`,
	"b": `\b`, "B": `\B`, "<": `\b`, ">": `\b`, "`": `\A`, "'": `\z`,
}

func (t *translation) escape() error {
	_, size := utf8.DecodeRuneInString(t.rest)
	switch token := t.take(size); {
	case token == "":
		return errMalformed
	case "1" <= token && token <= "9":
		return ErrBackReference
	case gnuEscapes[token] != "":
		t.add(gnuEscapes[token])
	default:
		t.add(regexp.QuoteMeta(token))
	}
	return nil
}

var unicodeClasses = map[string]string{
	"alpha": `\pL`, "alnum": `\pL\p{Nd}`, "upper": `\p{Lu}`, "lower": `\p{Ll}`,
	"print": `\pL\pM\pN\pP\pS\p{Zs}`, "graph": `\pL\pM\pN\pP\pS`, "punct": `\pP\pS`,
}

func (t *translation) bracket() error {
	class := "["
	if strings.HasPrefix(t.rest, "^") {
		class += t.take(1)
	}
	for first := true; t.rest != ""; first = false {
		if t.rest[0] == ']' && !first {
			t.add(class + t.take(1))
			return nil
		}
		if name, rest, found := bracketed(t.rest, ':'); found {
			if t.rest = rest; unicodeClasses[name] != "" {
				class += unicodeClasses[name]
			} else {
				class += "[:" + name + ":]"
			}
			continue
		}
		class += t.bracketMember()
		if len(t.rest) > 1 && t.rest[0] == '-' && t.rest[1] != ']' {
			class += t.take(1) + t.bracketMember()
		}
	}
	return errMalformed
}

func (t *translation) bracketMember() string {
	_, size := utf8.DecodeRuneInString(t.rest)
	member, rest := t.rest[:size], t.rest[size:]
	for _, mark := range []byte(".=") {
		if name, after, found := bracketed(t.rest, mark); found {
			member, rest = name, after
		}
	}
	if t.rest = rest; member == "-" {
		return `\-`
	}
	return regexp.QuoteMeta(member)
}

// InBracket reports whether a regular expression ends inside a bracket
// expression, where a backslash quotes nothing.
func InBracket(text string) bool {
	for t := (translation{rest: text}); t.rest != ""; {
		switch t.take(1) {
		case `\`:
			t.take(min(1, len(t.rest)))
		case "[":
			if t.bracket() != nil {
				return true
			}
		}
	}
	return false
}
