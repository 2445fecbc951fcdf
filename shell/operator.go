package shell

import (
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/internal/text/glob"
	"github.com/toolpipe/toolpipe/shell/internal/escape"
	"github.com/toolpipe/toolpipe/shell/internal/tree"
	"github.com/toolpipe/toolpipe/shell/internal/vars"
)

// operate applies an operator that changes a value, or each element of a list.
func (r *runner) operate(p *tree.Param, v *value) {
	switch p.Op[0] {
	case ':':
		r.slice(p, v)
	case '#', '%':
		m := r.matcher(p.Arg, r.options[optExtGlob], false)
		r.each(v, func(s string) string { return trim(m, p.Op, s) })
	case '/':
		m := r.matcher(p.Arg, r.options[optExtGlob], r.options[optNoCaseMatch])
		with := r.replacement(p.With)
		r.each(v, func(s string) string { return r.replace(m, p.Op, s, with) })
	case '@':
		r.transform(p.Op[1], v)
	default:
		m := r.matcher(p.Arg, r.options[optExtGlob], false)
		r.each(v, func(s string) string {
			return r.changeCase(s, p.Op, func(c string) bool { return p.Arg.Text == "" || m.Match(c) })
		})
	}
}

func (r *runner) each(v *value, change func(string) string) {
	if !v.isList {
		if v.set {
			v.text = change(v.text)
		}
		return
	}
	changed := make([]string, len(v.list))
	for i, item := range v.list {
		r.Poll()
		changed[i] = change(item)
	}
	v.list = changed
}

func trim(m glob.Matcher, op, s string) string {
	if op[0] == '#' {
		return s[max(m.Prefix(s, len(op) == 2), 0):]
	}
	if start := m.Suffix(s, len(op) == 2); start >= 0 {
		return s[:start]
	}
	return s
}

// replacement returns the pieces of the new text that lie between its unquoted "&".
func (r *runner) replacement(w *tree.Word) (pieces []string) {
	if !r.options[optPatSubReplacement] {
		return []string{r.expandString(w)}
	}
	text := r.expandEscaped(w, quoteReplacement)
	var piece []byte
	for i := 0; i < len(text); i++ {
		if text[i] == '&' {
			pieces, piece = append(pieces, string(piece)), piece[:0]
			continue
		}
		if strings.HasPrefix(text[i:], `\&`) || strings.HasPrefix(text[i:], `\\`) {
			i++
		}
		piece = append(piece, text[i])
	}
	return append(pieces, string(piece))
}

func (r *runner) replace(m glob.Matcher, op, s string, with []string) string {
	start, end := 0, len(s)
	switch op {
	case "/#":
		end = m.Prefix(s, true)
	case "/%":
		start = m.Suffix(s, true)
	default:
		if m.IsEmpty() {
			return s
		}
		start, end = m.Find(s)
	}
	if start < 0 || end < 0 {
		return s
	}
	var out strings.Builder
	for ; start >= 0; start, end = m.Find(s) {
		out.WriteString(s[:start])
		out.WriteString(strings.Join(with, s[start:end]))
		s = s[end:]
		if start == end {
			size := r.charLength(s)
			out.WriteString(s[:size])
			s = s[size:]
		}
		r.Poll()
		if op != "//" || s == "" {
			break
		}
	}
	out.WriteString(s)
	return out.String()
}

// changeCase does ^, "," or ~ to the first character, or if doubled to all.
func (r *runner) changeCase(s, op string, wanted func(char string) bool) string {
	var out []byte
	for s != "" {
		c, size := utf8.DecodeRuneInString(s)
		switch {
		case c == utf8.RuneError || size > 1 && r.bytewise() || !wanted(s[:size]):
			out = append(out, s[:size]...)
		case op[0] == '^' || op[0] == '~' && unicode.IsLower(c):
			out = utf8.AppendRune(out, unicode.ToUpper(c))
		default:
			out = utf8.AppendRune(out, unicode.ToLower(c))
		}
		s = s[size:]
		if len(op) == 1 {
			break
		}
	}
	return string(out) + s
}

func (r *runner) convertCase(s, op string) string {
	return r.changeCase(s, op, func(string) bool { return true })
}

func (r *runner) slice(p *tree.Param, v *value) {
	if !v.set && v.target.name != "" {
		return
	}
	offset, count := r.arithmetic(p.Offset), int64(math.MaxInt64)
	if p.Count != nil {
		count = r.arithmetic(p.Count)
	}
	var ok bool
	if array := v.target.v; v.isList && (array == nil || array.Is(vars.Array)) {
		v.list, ok = r.sliceList(v, offset, count)
	} else if v.isList {
		v.isList = false
		v.text, ok = r.substring(array.Value(), offset, count)
	} else {
		v.text, ok = r.substring(v.text, offset, count)
	}
	if !ok {
		r.abandon(variableError(p.Count.Text, "substring expression < 0"))
	}
}

func (r *runner) sliceList(v *value, offset, count int64) (items []string, ok bool) {
	array := v.target.v
	if array == nil {
		array = vars.List(append([]string{r.name}, v.list...), 0)
	} else if array.Is(vars.Associative) && offset > 0 {
		offset--
	}
	if offset < 0 {
		offset += array.End()
	}
	if offset < 0 || offset >= array.End() {
		return nil, true
	}
	items = array.Values()[array.Position(offset):]
	return items[:max(min(count, int64(len(items))), 0)], count >= 0
}

func (r *runner) substring(s string, offset, count int64) (text string, ok bool) {
	if offset < 0 {
		offset += int64(r.charCount(s))
		if offset < 0 {
			return "", true
		}
	}
	start, reached := r.skipChars(s, offset)
	if !reached {
		return "", true
	}
	s = s[start:]
	if count < 0 {
		count += int64(r.charCount(s))
	}
	end, _ := r.skipChars(s, count)
	return s[:end], count >= 0
}

// skipChars returns where the first count characters end, and whether there are that many.
func (r *runner) skipChars(s string, count int64) (end int, reached bool) {
	for ; count > 0 && end < len(s); count-- {
		if s[end] < utf8.RuneSelf {
			end++
			continue
		}
		if r.bytewise() {
			return end + int(min(count, int64(len(s)-end))), count <= int64(len(s)-end)
		}
		for ; count > 0 && end < len(s); count-- {
			_, size := utf8.DecodeRuneInString(s[end:])
			end += size
		}
	}
	return end, count <= 0
}

// transform does ${x@Q} and its kin.
func (r *runner) transform(op byte, v *value) {
	variable := v.target.v
	wholeArray := v.isList && variable.Is(vars.Array)
	switch {
	case op == 'a' && variable != nil && !v.isList:
		v.text = variable.Attrs.String()
	case op == 'a':
		r.each(v, func(string) string { return attrsOf(variable).String() })
	case op == 'A':
		r.transformToAssignment(v)
	case op == 'K' && wholeArray:
		pairs := keysAndValues(variable, escape.Key, escape.Double)
		if variable.Is(vars.Associative) && len(pairs) > 0 {
			pairs = append(pairs, "")
		}
		*v = value{text: strings.Join(pairs, " ")}
	case op == 'k' && wholeArray:
		v.list = keysAndValues(variable, strings.Clone, strings.Clone)
	case op == 'E':
		r.each(v, escape.DecodeString)
	case op == 'P':
		r.each(v, r.expandPrompt)
	case op == 'U' || op == 'u' || op == 'L':
		r.each(v, func(s string) string { return r.convertCase(s, map[byte]string{'U': "^^", 'u': "^", 'L': ",,"}[op]) })
	default:
		r.each(v, escape.Reusable)
	}
}

func keysAndValues(v *vars.Var, key, value func(string) string) (pairs []string) {
	values := v.Values()
	for i, k := range v.Keys() {
		pairs = append(pairs, key(k), value(values[i]))
	}
	return pairs
}

func (r *runner) transformToAssignment(v *value) {
	t := v.target
	flags := attrsOf(t.v).String()
	switch {
	case t.name == "" && v.isList && v.set:
		r.each(v, escape.Reusable)
		v.list = append([]string{"set", "--"}, v.list...)
	case t.v == nil:
		v.text = ""
	case v.isList && t.v.Is(vars.Array):
		v.list = strings.SplitN(declaration(t.name, t.v), " ", 3)
	default:
		text := t.name
		if v.isList {
			v.text = t.v.Value()
		}
		if v.set {
			text += "=" + escape.Reusable(v.text)
		} else if flags == "" {
			text = ""
		}
		if flags != "" {
			text = "declare -" + flags + " " + text
		}
		*v = value{text: text}
	}
}
