package policy

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// Glob compiles a pattern over SERVER.TOOL, with *, ? and [a-z]. It ignores how
// words are joined: get_checks, get-checks and getChecks match one another. A
// separator beside a wildcard still needs a break between words, so *_read
// matches issueRead and not delete_thread.
func Glob(pattern string) (match func(command string) bool, err error) {
	re, err := compileGlob(pattern)
	if err != nil {
		return nil, err
	}
	return func(command string) bool { return re.MatchString(snakeCase(command)) }, nil
}

// compileGlob returns an expression over names in [snakeCase].
func compileGlob(pattern string) (*regexp.Regexp, error) {
	if strings.TrimSpace(pattern) == "" {
		return nil, errors.New("the pattern is empty")
	}
	if i := strings.IndexAny(pattern, `{}|\^$`); i >= 0 && !strings.Contains(pattern, "[^") {
		return nil, fmt.Errorf("bad pattern %q: a glob has *, ? and [a-z], but no %c", pattern, pattern[i])
	}
	// A command has one dot. Any others were in an upstream's names, and became _.
	parts := strings.Split(pattern, ".")
	readings := []string{pattern}
	if len(parts) > 2 {
		readings = nil
		for i := 1; i < len(parts); i++ {
			readings = append(readings, strings.Join(parts[:i], "_")+"."+strings.Join(parts[i:], "_"))
		}
	}
	for i, reading := range readings {
		readings[i] = globExpression([]rune(reading))
	}
	re, err := regexp.Compile(`(?i)^(?:` + strings.Join(readings, "|") + `)$`)
	if err != nil {
		return nil, fmt.Errorf("bad pattern %q: a [ is not closed, or its range is wrong", pattern)
	}
	return re, nil
}

func globExpression(glob []rune) string {
	var re strings.Builder
	star := func(i int) bool { return i >= 0 && i < len(glob) && glob[i] == '*' }
	for i := 0; i < len(glob); i++ {
		switch r := glob[i]; {
		case r == '*':
			re.WriteString(`.*`)
		case r == '?':
			re.WriteString(`_*.`)
		case r == '.':
			re.WriteString(`_*\.`)
		case r == '[':
			class, _, closed := strings.Cut(string(glob[i+1:]), "]")
			if !closed || class == "" {
				return "("
			}
			i += len([]rune(class)) + 1
			if class[0] == '!' || class[0] == '^' {
				class = "^_" + class[1:]
			}
			re.WriteString(`_*[` + class + `]`)
		case isWordRune(r):
			re.WriteString(`_*` + string(r))
		case star(i-1) || star(i+1):
			re.WriteString(`_`)
		}
	}
	return re.String() + `_*`
}

// snakeCase puts _ between the words of a name, and keeps its dot.
func snakeCase(name string) string {
	var out strings.Builder
	runes := []rune(name)
	for i, r := range runes {
		if i > 0 && unicode.IsUpper(r) && isWordRune(runes[i-1]) &&
			(!unicode.IsUpper(runes[i-1]) || i+1 < len(runes) && unicode.IsLower(runes[i+1])) {
			out.WriteByte('_')
		}
		if r != '.' && !isWordRune(r) {
			r = '_'
		}
		out.WriteRune(r)
	}
	return out.String()
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
