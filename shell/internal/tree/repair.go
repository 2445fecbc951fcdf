package tree

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/toolpipe/toolpipe/internal/text/lazy"
)

// How far before an error the construct that caused it is looked for.
const (
	repairReach    = 16 << 10
	repairAttempts = 8
)

// repair looks for a construct around an error that Bash accepts, or only checks
// when it runs. If hiding it gets the library past the error, it parses again.
func (r *reader) repair(failure *SyntaxError) (stmts []*syntax.Stmt, next *SyntaxError, repaired bool) {
	if r.endDocument(failure.offset) {
		stmts, next = r.statements()
		return stmts, next, true
	}
	attempts := 0
	for i := min(failure.offset+2, len(r.src)-1); i >= max(r.base, failure.offset-repairReach) && attempts < repairAttempts; i-- {
		trial := *r
		if r.masked[i] != r.src[i] || !trial.hide(i, failure.offset) {
			continue
		}
		attempts++
		stmts, next = trial.statements()
		if next == nil || next.offset != failure.offset || next.Message != failure.Message {
			*r = trial
			return stmts, next, true
		}
	}
	return nil, failure, false
}

var functionWithoutParentheses = lazy.Regexp(`^function[ \t]+[^\s(]+([ \t]+(if|for|while|until|case|select|\[\[)[\s(]|[ \t]*\(\s*[^\s)])`)

var afterPrefix = lazy.Regexp(`(^|[\s;&|()])(!|time|time[ \t]+-p)[ \t]+![ \t]$`)

// hide masks the construct that starts at i, if there is one and it reaches to at.
func (r *reader) hide(i, at int) bool {
	s := r.src
	rest := s[i:]
	startsWord := i == 0 || isOneOf(s[i-1], metacharacters)
	switch {
	case rest[0] == '`' && strings.Count(s[r.base:i], "`")%2 == 0,
		strings.HasPrefix(rest, "${"), strings.HasPrefix(rest, "$["), strings.HasPrefix(rest, "$(("):
		return r.mask(i, skip(s, i), at)
	case strings.HasPrefix(rest, "((") && (startsWord || strings.HasSuffix(s[:i], "for")):
		return r.hideArithmetic(i, at)
	case strings.HasPrefix(rest, "[[") && startsWord:
		_, end := readCond(s, i, 1)
		return end >= at && r.mask(i+len("[[ "), end-len(" ]]"), i)
	case strings.HasPrefix(rest, "=("):
		_, end := readElements(s, i+1, 1)
		return r.mask(i+1, end, at)
	case rest[0] == '[' && !startsWord && isNameByte(s[i-1]):
		if _, operator, end := cutTarget(s, i); operator != "" {
			return r.mask(i, end-len(operator), at-len(operator))
		}
		return lineEnd(s, i) >= at && r.mask(i, i+1, i)
	case rest[0] == '!' && afterPrefix().MatchString(s[max(r.base, i-repairReach):min(i+2, len(s))]):
		// The library takes "!" only at a pipeline's very start. It is read from the source later.
		r.masked = slices.Clone(r.masked)
		for ; i+1 < len(s) && s[i] == '!' && isOneOf(s[i+1], " \t"); i = skipBlanks(s, i+1, false) {
			r.masked[i] = ' '
		}
		return true
	case i == at && functionWithoutParentheses().MatchString(rest):
		// The library wants them before any body but a block.
		end := skipWord(s, skipBlanks(s, i+len("function"), false), false)
		r.insert(end, ')')
		r.insert(end, '(')
		return true
	case startsWord:
		keyword := rest[:nameLength(rest)]
		return isDeclaration(keyword) && lineEnd(s, i) >= at && r.mask(i, i+len(keyword), i)
	}
	return false
}

func (r *reader) hideArithmetic(i, at int) bool {
	end := skipArithmetic(r.src, i)
	if end < 0 {
		if skipNested(r.src, i, ')') < at {
			return false
		}
		// Two subshells, which the library reads as such only with a space between.
		r.insert(i+1, ' ')
		return true
	}
	if end < at || !r.mask(i+2, end-2, i) {
		return false
	}
	if strings.HasSuffix(strings.TrimRight(r.src[:i], " \t"), "for") && end-i >= len("((;;))") {
		copy(r.masked[i+2:], ";;")
	}
	return true
}

var substitutedDocument = lazy.Regexp(`[$<>]\(\s*[^\n]*?<<(-?)[ \t]*['"\\]?(\w+).*\n`)

// endDocument parts a here-document's last line from the ")" after it, in the
// first "$(cat <<EOF … EOF)" before an error.
func (r *reader) endDocument(failure int) bool {
	if !strings.Contains(r.src[r.base:], "<<") {
		return false
	}
	for from := r.base; ; {
		match := substitutedDocument().FindStringSubmatchIndex(r.src[from:])
		if match == nil || from+match[0] > failure {
			return false
		}
		start, stripsTabs, delimiter := from+match[0], match[3] > match[2], r.src[from+match[4]:from+match[5]]
		if end := delimiterBeforeParenthesis(r.src, from+match[1], delimiter, stripsTabs); end >= 0 && r.startsCommands(start+len("$(")) {
			r.insert(end, '\n')
			return true
		}
		from = start + 1
	}
}

// delimiterBeforeParenthesis returns the end of the delimiter of the here-document
// at i if a ")" follows it, and else -1.
func delimiterBeforeParenthesis(s string, i int, delimiter string, stripsTabs bool) int {
	for line := range strings.Lines(s[i:]) {
		i += len(line)
		if stripsTabs {
			line = strings.TrimLeft(line, "\t")
		}
		if rest, found := strings.CutPrefix(line, delimiter); found && rest == "\n" {
			break
		} else if found && strings.HasPrefix(strings.TrimLeft(rest, " \t"), ")") {
			return i - len(rest)
		}
	}
	return -1
}

// startsCommands tells code from quoted text: only in code is a ";" at i an error.
func (r *reader) startsCommands(i int) bool {
	head := reader{src: r.src[:i] + ";", masked: append(r.masked[:i:i], ';'), base: r.base}
	_, err := head.statements()
	return err != nil && err.offset == i
}

// insert adds a byte to the source, and leaves the lines their numbers.
func (r *reader) insert(at int, c byte) {
	r.line(0)
	r.src = r.src[:at] + string(c) + r.src[at:]
	r.masked = slices.Insert(slices.Clone(r.masked), at, c)
	r.newlines = slices.Clone(r.newlines)
	for i, offset := range r.newlines {
		if offset >= at {
			r.newlines[i]++
		}
	}
	r.masks = slices.Clone(r.masks)
	for i, m := range r.masks {
		if m.start >= at {
			r.masks[i] = span{m.start + 1, m.end + 1}
		}
	}
}

// mask hides src[start:end], unless that ends before at or is hidden already.
func (r *reader) mask(start, end, at int) bool {
	if end <= start || end < at || slices.Contains(r.masks, span{start, end}) {
		return false
	}
	r.masked = slices.Clone(r.masked)
	fill(r.masked[start:end])
	r.masks = append(slices.Clip(r.masks), span{start, end})
	return true
}
