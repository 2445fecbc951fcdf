package shell

import (
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/shell/internal/escape"
	"github.com/toolpipe/toolpipe/shell/internal/tree"
)

const defaultIFS = " \t\n"

// An expansion builds fields, or one string, from the parts of words.
type expansion struct {
	r      *runner
	split  bool
	fields []string

	// The current field is only, until a second piece moves it to buf.
	only   string
	buf    []byte
	quoted []int // where each quoted stretch of it starts and ends
	exists bool  // it counts even if it is empty
	wild   bool  // it may be a glob

	source *tree.Word // the word that is being split

	afterSpace bool // white space has ended a field, and goes with a delimiter after it
	emptyList  bool // "$@" has had nothing to give
}

func (r *runner) newExpansion(split bool) (x *expansion) {
	if last := len(r.spare) - 1; last >= 0 {
		x, r.spare = r.spare[last], r.spare[:last]
	} else {
		x = &expansion{r: r}
	}
	x.split = split
	return x
}

func (x *expansion) release() {
	const worthKeeping = 64 << 10
	x.reset()
	if cap(x.buf) > worthKeeping {
		x.buf = nil
	}
	x.fields = nil
	x.r.spare = append(x.r.spare, x)
}

func (x *expansion) reset() {
	x.only, x.buf, x.quoted = "", x.buf[:0], x.quoted[:0]
	x.exists, x.wild, x.afterSpace = false, false, false
}

// expandString expands a word without splitting or globbing.
func (r *runner) expandString(w *tree.Word) string {
	if w.Constant {
		return w.Value
	}
	x := r.newExpansion(false)
	x.parts(w.Parts, false, false)
	text := x.text()
	x.release()
	return text
}

// expandEscaped is expandString for a pattern: quote is given each quoted
// stretch, and the text so far.
func (r *runner) expandEscaped(w *tree.Word, quote func(before, text string) string) string {
	x := r.newExpansion(false)
	x.parts(w.Parts, false, false)
	text := x.escaped(x.text(), quote)
	x.release()
	return text
}

// expandWords makes all expansions.
func (r *runner) expandWords(words []*tree.Word) []string {
	if len(words) == 0 {
		r.fields = nil
		return nil
	}
	x := r.newExpansion(true)
	x.fields = make([]string, 0, len(words))
	var arrays map[int]*tree.Assign
	var marked *fieldFailures
	fed := r.fed
	r.fed = nil
	for _, w := range words {
		start := len(x.fields)
		if w.Assign == nil {
			x.word(w)
		} else if w.Assign.Value != nil {
			x.fields = append(x.fields, assignmentTarget(w.Assign)+r.expandString(w.Assign.Value))
		} else {
			arrays = cloneMap(arrays)
			arrays[len(x.fields)] = w.Assign
			x.fields = append(x.fields, assignmentTarget(w.Assign))
		}
		if r.fed != nil {
			marked = marked.add(start, len(x.fields), r.fed)
			fed, r.fed = fed.With(r.fed), nil
		}
	}
	fields := x.fields
	x.release()
	if arrays != nil {
		r.expandArrayArguments(fields, arrays)
	}
	if marked != nil {
		marked.count = len(fields)
	}
	r.fed, r.fields = fed, marked
	return fields
}

func (x *expansion) word(w *tree.Word) {
	switch {
	case w.Constant:
		x.fields = append(x.fields, w.Value)
	case w.Braces && x.r.options[optBraceExpand]:
		w.ExpandBraces(func(text string) {
			x.r.Poll()
			x.fields = append(x.fields, text)
		}, func(w *tree.Word) {
			x.r.Poll()
			x.word(w)
		})
	default:
		x.source = w
		x.parts(w.Parts, false, false)
		x.endField()
	}
}

// parts expands the parts of a word. The unquoted text of an operand, as in
// ${x:-a b}, is split as a value would be.
func (x *expansion) parts(parts []tree.Part, quoted, operand bool) {
	for _, part := range parts {
		switch p := part.(type) {
		case *tree.Text:
			if operand {
				x.addValue(p.Value, quoted || p.Quoted)
			} else {
				x.add(p.Value, quoted || p.Quoted)
			}
		case *tree.Param:
			x.param(p, quoted)
		case *tree.DoubleQuoted:
			x.emptyList = false
			x.doubleQuoted(p)
		case *tree.Arith:
			x.addValue(strconv.FormatInt(x.r.arithmetic(p), 10), quoted)
		case *tree.Substitution:
			if p.Kind == '$' {
				x.addValue(x.r.commandSubstitution(p.Program()), quoted)
			} else {
				x.add(x.r.processSubstitution(p), true)
			}
		case *tree.Tilde:
			x.add(x.r.tilde(p.Prefix), true)
		case *tree.Malformed:
			x.r.abandonExpansion(errors.New(p.Message))
		}
	}
}

func (x *expansion) doubleQuoted(p *tree.DoubleQuoted) {
	existed, fields := x.exists, len(x.fields)
	x.parts(p.Parts, true, false)
	x.exists = existed || !x.emptyList || x.length() > 0 || len(x.fields) > fields
}

func (x *expansion) length() int { return len(x.only) + len(x.buf) }

func (x *expansion) text() string {
	if len(x.buf) == 0 {
		return x.only
	}
	return string(x.buf)
}

// add appends text to the current field.
func (x *expansion) add(text string, quoted bool) {
	start := x.length()
	if quoted {
		x.quoted = append(x.quoted, start, start+len(text))
	} else if text == "" {
		return
	} else if x.split && !x.wild {
		x.wild = hasWildcard(text)
	}
	x.exists, x.afterSpace = true, false
	if start == 0 {
		x.only = text
	} else if text != "" {
		x.buf, x.only = append(append(x.buf, x.only...), text...), ""
	}
}

func hasWildcard(text string) bool {
	for i := range len(text) {
		if c := text[i]; c == '*' || c == '?' || c == '[' || c == '(' {
			return true
		}
	}
	return false
}

// addValue is add for the result of an expansion, which is split unless it is quoted.
func (x *expansion) addValue(text string, quoted bool) {
	if quoted || !x.split {
		x.add(text, quoted)
		return
	}
	for ifs := x.r.ifs(); text != ""; {
		at := strings.IndexAny(text, ifs)
		if at < 0 {
			x.add(text, false)
			return
		}
		x.add(text[:at], false)
		x.delimit(isIFSSpace(text[at]))
		text = text[at+x.r.charLength(text[at:]):]
	}
}

func isIFSSpace(c byte) bool { return c == ' ' || '\t' <= c && c <= '\r' }

func (x *expansion) delimit(space bool) {
	switch {
	case space && !x.exists:
	case !space && x.afterSpace:
		x.afterSpace = false
	default:
		x.exists = true
		x.endField()
		x.afterSpace = space
	}
}

// addList appends the elements of $@, $* or an array.
func (x *expansion) addList(items []string, star, quoted bool) {
	switch {
	case !x.split || star && quoted:
		x.add(x.r.joinList(items, star), quoted)
	case !quoted && x.r.ifs() != "":
		x.addValue(x.r.joinList(items, true), false)
	default:
		x.emptyList = x.emptyList || len(items) == 0
		for i, item := range items {
			if i > 0 {
				x.endField()
			}
			x.add(item, quoted)
		}
	}
}

func (r *runner) joinList(items []string, star bool) string {
	if !star {
		return strings.Join(items, " ")
	}
	ifs := r.ifs()
	return strings.Join(items, ifs[:r.charLength(ifs)])
}

func (x *expansion) endField() {
	if x.exists {
		if text := x.text(); x.wild && !x.r.options[optNoGlob] {
			x.fields = x.r.appendGlob(x.fields, x.escaped(text, quotePattern), text, x.r.isExtended(x.source))
		} else {
			x.fields = append(x.fields, text)
		}
	}
	x.reset()
}

func (x *expansion) escaped(text string, quote func(before, text string) string) string {
	if len(x.quoted) == 0 {
		return text
	}
	var out strings.Builder
	done := 0
	for i := 0; i < len(x.quoted); i += 2 {
		start, end := x.quoted[i], x.quoted[i+1]
		out.WriteString(text[done:start])
		out.WriteString(quote(out.String(), text[start:end]))
		done = end
	}
	return out.String() + text[done:]
}

func quoteReplacement(_, text string) string { return escape.Chars(text, `\&`) }

func (r *runner) ifs() string { return r.valueOr("IFS", defaultIFS) }

// bytewise reports whether the locale makes each byte a character.
func (r *runner) bytewise() bool {
	for _, name := range []string{"LC_ALL", "LC_CTYPE", "LANG"} {
		if locale := r.value(name); locale != "" {
			return locale == "C" || locale == "POSIX"
		}
	}
	return false
}

// charLength returns the length in bytes of the first character of s.
func (r *runner) charLength(s string) int {
	_, size := utf8.DecodeRuneInString(s)
	if size > 1 && r.bytewise() {
		return 1
	}
	return size
}

func (r *runner) charCount(s string) int {
	count := utf8.RuneCountInString(s)
	if count < len(s) && r.bytewise() {
		return len(s)
	}
	return count
}

func (r *runner) tilde(prefix string) string {
	unchanged := "~" + prefix
	switch prefix {
	case "":
		return r.valueOr("HOME", home)
	case user:
		return home
	case "root":
		return "/root"
	case "+":
		return r.valueOr("PWD", unchanged)
	case "-":
		return r.valueOr("OLDPWD", unchanged)
	}
	if at, ok := r.stackPosition(prefix); ok {
		return r.directories()[at]
	}
	return unchanged
}
