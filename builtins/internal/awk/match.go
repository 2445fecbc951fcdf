package awk

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/internal/text/regex"
)

func (in *interp) regexOptions() regex.Options {
	return regex.Options{Syntax: regex.Awk, FoldCase: in.ignoreCase, Bytes: in.bytes}
}

func (in *interp) compileRegex(pattern string) *regex.Regexp {
	re, err := regex.Compile(pattern, in.regexOptions())
	if err != nil {
		in.fatalf("invalid regexp: %s: /%s/", err, pattern)
	}
	return re
}

func (c *compiler) patternText(n *node) func() string {
	if n.op == regexOp {
		return func() string { return n.text }
	}
	return c.text(n)
}

// regex compiles an operand that stands for a regular expression.
func (c *compiler) regex(n *node) func() *regex.Regexp {
	in := c.interp
	var re *regex.Regexp
	folded := false
	if n.op == regexOp {
		var err error
		re, err = regex.Compile(n.text, in.regexOptions())
		if err != nil {
			c.reject(n, "%s: /%s/", err, n.text)
		}
		return func() *regex.Regexp {
			if folded != in.ignoreCase {
				folded, re = in.ignoreCase, in.compileRegex(n.text)
			}
			return re
		}
	}
	source, last := c.text(n), ""
	return func() *regex.Regexp {
		if pattern := source(); re == nil || pattern != last || folded != in.ignoreCase {
			last, folded, re = pattern, in.ignoreCase, in.compileRegex(strings.Clone(pattern))
		}
		return re
	}
}

func (in *interp) checkSearch(err error) {
	if err != nil {
		in.fatalf("%s", err)
	}
}

func (in *interp) matches(re *regex.Regexp, text string) bool {
	found, err := re.MatchString(text)
	in.checkSearch(err)
	return found
}

func (in *interp) find(re *regex.Regexp, text string, from int) (start, end int) {
	start, end, err := re.FindString(text, from)
	in.checkSearch(err)
	return start, end
}

// findAfter searches from the character after the one at an offset.
func (in *interp) findAfter(re *regex.Regexp, text string, at int) (start, end int) {
	if at == len(text) {
		return -1, -1
	}
	return in.find(re, text, in.skipCharacters(text, at, 1))
}

func (in *interp) findNonEmpty(re *regex.Regexp, text string, from int) (start, end int) {
	start, end = in.find(re, text, from)
	for start >= 0 && start == end {
		start, end = in.findAfter(re, text, end)
	}
	return start, end
}

func (c *compiler) match(subject, pattern *node) expr {
	in, text, re := c.interp, c.text(subject), c.regex(pattern)
	return logical(func() bool {
		s := text()
		return in.matches(re(), s)
	})
}

// matchFunction compiles match().
func (c *compiler) matchFunction(n *node) expr {
	in, subject, pattern := c.interp, c.text(n.args[0]), c.regex(n.args[1])
	startCell, lengthCell := in.global("RSTART"), in.global("RLENGTH")
	var captures func() *array
	if len(n.args) > 2 {
		captures = c.array(n.args[2])
	}
	return numeric(func() float64 {
		text, re := subject(), pattern()
		start, end := in.find(re, text, 0)
		position, length := 0, -1
		if start >= 0 {
			position, length = in.countCharacters(text[:start])+1, in.countCharacters(text[start:end])
		}
		if captures != nil {
			groups := captures()
			groups.clear()
			if start >= 0 {
				bounds, err := re.SubmatchesString(text, start, nil)
				in.checkSearch(err)
				in.storeGroups(groups, text, bounds)
			}
		}
		startCell.value, lengthCell.value = numberValue(float64(position)), numberValue(float64(length))
		return float64(position)
	})
}

func (in *interp) storeGroups(groups *array, text string, bounds []int) {
	separator := in.toText(in.global("SUBSEP").value)
	for i := range len(bounds) / 2 {
		if start, end := bounds[2*i], bounds[2*i+1]; start >= 0 {
			groups.element(integerKey(i)).value = inputValue(text[start:end])
			groups.set(strconv.Itoa(i)+separator+"start", numberValue(float64(in.countCharacters(text[:start])+1)))
			groups.set(strconv.Itoa(i)+separator+"length", numberValue(float64(in.countCharacters(text[start:end]))))
		}
	}
}

const everyMatch = 0

// replace rewrites the nth match, or every one, by what expand appends to the scratch buffer.
func (in *interp) replace(re *regex.Regexp, text string, nth int, withGroups bool, expand func(bounds []int)) (result string, count int) {
	base, copied, seen := len(in.scratch), 0, 0
	in.checkSearch(re.EachString(text, withGroups, func(bounds []int) bool {
		seen++
		if nth == everyMatch || nth == seen {
			in.scratch = append(in.scratch, text[copied:bounds[0]]...)
			expand(bounds)
			copied = bounds[1]
			count++
		}
		return nth != seen
	}))
	if count == 0 {
		return text, 0
	}
	in.scratch = append(in.scratch, text[copied:]...)
	return in.takeScratch(base), count
}

// substitute compiles sub and gsub.
func (c *compiler) substitute(n *node) expr {
	in, pattern, replacement := c.interp, c.regex(n.args[0]), c.text(n.args[1])
	targetNode, nth := cmp.Or(n.arg(2), wholeRecordNode), 1
	if n.text == "gsub" {
		nth = everyMatch
	}
	var p place
	switch {
	case targetNode.op == stringOp:
		p.open = func() *cell { return &cell{value: stringValue(targetNode.text)} }
	case targetNode.assignable():
		p = c.place(targetNode)
	default:
		c.reject(n, "%s third parameter is not a changeable object", n.text)
	}
	return numeric(func() float64 {
		re, template, target := pattern(), replacement(), p.open()
		text := in.toText(target.value)
		result, count := in.replace(re, text, nth, false, func(bounds []int) {
			in.scratch = appendReplacement(in.scratch, template, text[bounds[0]:bounds[1]])
		})
		if count > 0 {
			p.store(target, stringValue(result))
		}
		return float64(count)
	})
}

// appendReplacement follows gawk, where a backslash is special only in the four runs below.
func appendReplacement(dst []byte, template, matched string) []byte {
	for template != "" {
		size := 1
		switch {
		case template[0] == '&':
			dst = append(dst, matched...)
		case template[0] != '\\':
			dst = append(dst, template[0])
		case strings.HasPrefix(template, `\\\&`), strings.HasPrefix(template, `\\\\`):
			dst, size = append(dst, template[2:4]...), 4
		case strings.HasPrefix(template, `\\&`), strings.HasPrefix(template, `\&`):
			dst, size = append(dst, template[1]), 2
		default:
			dst = append(dst, '\\')
		}
		template = template[size:]
	}
	return dst
}

func (c *compiler) gensub(n *node) expr {
	in, pattern, replacement, which := c.interp, c.regex(n.args[0]), c.text(n.args[1]), c.value(n.args[2])
	subject := c.text(cmp.Or(n.arg(3), wholeRecordNode))
	return textual(func() string {
		re, template, how, text := pattern(), replacement(), which(), subject()
		nth := everyMatch
		if how.text == "" || how.text[0]|0x20 != 'g' {
			nth = max(toInt(how.toNumber()), 1)
		}
		result, _ := in.replace(re, text, nth, strings.Contains(template, `\`), func(bounds []int) {
			in.scratch = appendWithGroups(in.scratch, template, text, bounds)
		})
		return result
	})
}

func appendWithGroups(dst []byte, template, text string, bounds []int) []byte {
	for i := 0; i < len(template); i++ {
		b, group := template[i], -1
		if b == '&' {
			group = 0
		} else if b == '\\' && i+1 < len(template) {
			i++
			if isDigit(template[i]) {
				group = int(template[i] - '0')
			}
			b = template[i]
		}
		if group < 0 {
			dst = append(dst, b)
		} else if 2*group < len(bounds) && bounds[2*group] >= 0 {
			dst = append(dst, text[bounds[2*group]:bounds[2*group+1]]...)
		}
	}
	return dst
}
