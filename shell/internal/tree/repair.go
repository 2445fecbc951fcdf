package tree

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// How far before an error the construct that caused it is looked for.
const (
	repairReach    = 16 << 10
	repairAttempts = 8
)

// repair looks for a construct around an error that Bash accepts, or only checks
// when it runs. If hiding it gets the library past the error, it parses again.
func (r *reader) repair(failure *SyntaxError) (stmts []*syntax.Stmt, next *SyntaxError, repaired bool) {
	attempts := 0
	for i := min(failure.offset+2, len(r.src)-1); i >= max(r.base, failure.offset-repairReach) && attempts < repairAttempts; i-- {
		trial := *r
		if r.masked[i] != r.src[i] || !trial.hide(i, failure.offset) {
			continue
		}
		attempts++
		if stmts, next = trial.statements(); next == nil || next.offset != failure.offset || next.Message != failure.Message {
			*r = trial
			return stmts, next, true
		}
	}
	return nil, failure, false
}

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
		return r.mask(i+1, end, min(at, i+1+(at-i)))
	case rest[0] == '[' && !startsWord && isNameByte(s[i-1]):
		if _, operator, end := cutTarget(s, i); operator != "" {
			return r.mask(i, end-len(operator), at-len(operator))
		}
		return lineEnd(s, i) >= at && r.mask(i, i+1, i)
	case startsWord:
		keyword := rest[:nameLength(rest)]
		return (keyword == "let" || IsDeclaration(keyword)) && lineEnd(s, i) >= at && r.mask(i, i+len(keyword), i)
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
		r.src, r.newlines = r.src[:i+1]+" "+r.src[i+1:], nil
		r.masked = slices.Insert(slices.Clone(r.masked), i+1, ' ')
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
