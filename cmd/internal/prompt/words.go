package prompt

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/toolpipe/toolpipe/internal/text/lazy"
)

// An unfinished command is the one that the cursor stands in. The parser gives no
// tree for it.
type unfinished struct {
	words []string // before the cursor's own, unquoted
	word  string   // the cursor's, unquoted
	start int      // of the cursor's word
	quote byte     // that is open at the cursor, or 0
}

// lastCommand splits the last command of text into words.
func lastCommand(text string) (c unfinished) {
	var outer []unfinished // around each open parenthesis
	for i := 0; i < len(text); i++ {
		switch char := text[i]; {
		case c.quote != 0 && char == c.quote:
			c.quote = 0
		case c.quote == '\'':
			c.word += text[i : i+1]
		case char == '\\' && i+1 < len(text):
			i++
			if text[i] != '\n' {
				c.word += text[i : i+1]
			}
		case char == '(' && (c.quote == 0 || text[i-1] == '$'):
			outer, c = append(outer, c), unfinished{start: i + 1}
		case c.quote != 0:
			c.word += text[i : i+1]
		case char == '\'' || char == '"':
			c.quote = char
		case char == ')' && len(outer) > 0:
			outer, c = outer[:len(outer)-1], outer[len(outer)-1]
		case char == '#' && c.start == i && strings.Contains(text[i:], "\n"):
			i += strings.IndexByte(text[i:], '\n') - 1
		case strings.IndexByte("|&;)`\n", char) >= 0:
			c = unfinished{start: i + 1}
		case strings.IndexByte(" \t<>", char) >= 0:
			if c.start < i {
				c.words = append(c.words, c.word)
			}
			if char == '<' || char == '>' {
				c.words = append(c.words, text[i:i+1])
			}
			c.word, c.start = "", i+1
		default:
			c.word += text[i : i+1]
		}
	}
	return c
}

var (
	// A command's name follows these, after their own flags and numbers.
	leadIns = []string{"if", "then", "elif", "else", "while", "until", "do", "!", "{", "time", "timeout",
		"each", "xargs", "command", "type", "which", "help", "env"}
	flagOrNumber = lazy.Regexp(`^(-.*|[\d.]+[smh]?|\{\})$`)
	assignment   = lazy.Regexp(`^\w+=`)
)

// ownWords returns the words from the command's name on, and the lead-in before them.
func (c unfinished) ownWords() (leadIn string, words []string) {
	for words = c.words; len(words) > 0; words = words[1:] {
		if slices.Contains(leadIns, words[0]) {
			leadIn = words[0]
		} else if !assignment().MatchString(words[0]) && (leadIn == "" || !flagOrNumber().MatchString(words[0])) {
			break
		}
	}
	return leadIn, words
}

var needsEscape = lazy.Regexp(`[\s|&;()<>'"\\$*?\[\]{}#` + "`" + `]`)

// written returns a word as it must be typed. A quote that was open stays so.
func (c unfinished) written(word string) string {
	if c.quote != 0 && !strings.ContainsAny(word, "'\"\\$`~") {
		return string(c.quote) + word
	}
	return needsEscape().ReplaceAllString(word, `\$0`)
}

// inHereDocument reports whether a next line would be mere text. The parser lets the
// end of input close a here-document, so it is shown a line that is no command.
func inHereDocument(lines string) bool {
	if !strings.Contains(lines, "<<") {
		return false
	}
	_, err := syntax.NewParser().Parse(strings.NewReader(lines+";;;\n"), "")
	return err == nil || syntax.IsIncomplete(err)
}
