package sed

import (
	"unicode"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/internal/text/cformat"
)

// substitute runs an s command on the pattern space.
func (m *machine) substitute(s *substitution) {
	re := m.regexp(s.re)
	if re == nil {
		return
	}
	text, out := m.pattern.text, m.spare[:0]
	count, done := 0, 0
	m.check(re.Each(text, 0, s.highest > 0, func(groups []int) bool {
		count++
		if count < s.nth {
			return true
		}
		out = m.expand(append(out, text[done:groups[0]]...), s, groups)
		done = groups[1]
		return s.global
	}))
	if count < s.nth || m.err != nil {
		return
	}
	m.pattern.text, m.spare, m.replaced = append(out, text[done:]...), text, true
	if s.print && s.printFirst {
		m.out.line(m.pattern)
	}
	if s.eval {
		m.evaluate()
	}
	if s.print && !s.printFirst {
		m.out.line(m.pattern)
	}
	if s.file != "" {
		m.writers[s.file].line(m.pattern)
	}
}

// expand appends the replacement for one match.
func (m *machine) expand(out []byte, s *substitution, groups []int) []byte {
	var lasting, once byte
	for i := range s.parts {
		start := len(out)
		switch part := &s.parts[i]; {
		case part.letterCase == 'u' || part.letterCase == 'l':
			once = part.letterCase
		case part.letterCase != 0:
			lasting, once = part.letterCase, 0
		case part.group < 0:
			out = append(out, part.text...)
		case 2*part.group < len(groups) && groups[2*part.group] >= 0:
			out = append(out, m.pattern.text[groups[2*part.group]:groups[2*part.group+1]]...)
		}
		if s.changesCase && len(out) > start {
			m.scratch = append(m.scratch[:0], out[start:]...)
			out, once = m.appendCased(out[:start], m.scratch, once, lasting), 0
		}
	}
	return out
}

func (m *machine) appendCased(out, text []byte, once, lasting byte) []byte {
	for ; len(text) > 0; once = 0 {
		r, size := utf8.DecodeRune(text)
		switch {
		case r >= utf8.RuneSelf && (size == 1 || m.opts.Bytes):
			out = append(out, text[:size]...)
		case once == 'u' || once == 0 && lasting == 'U':
			out = utf8.AppendRune(out, unicode.ToUpper(r))
		case once == 'l' || lasting == 'L':
			out = utf8.AppendRune(out, unicode.ToLower(r))
		default:
			out = append(out, text[:size]...)
		}
		text = text[size:]
	}
	return out
}

// A translation is a y command's table.
type translation struct {
	narrow [256]string
	wide   map[string]string
}

func newTranslation(from, to []string) *translation {
	t := &translation{wide: map[string]string{}}
	for i := len(from) - 1; i >= 0; i-- { // the first mention wins
		if len(from[i]) == 1 {
			t.narrow[from[i][0]] = to[i]
		} else {
			t.wide[from[i]] = to[i]
		}
	}
	return t
}

func (m *machine) translate(t *translation) {
	out := m.spare[:0]
	for text := m.pattern.text; len(text) > 0; {
		to, size := t.narrow[text[0]], 1
		if text[0] >= utf8.RuneSelf && !m.opts.Bytes {
			_, size = utf8.DecodeRune(text)
			if size > 1 {
				to = t.wide[string(text[:size])]
			}
		}
		if to == "" {
			out = append(out, text[:size]...)
		} else {
			out = append(out, to...)
		}
		text = text[size:]
	}
	m.pattern.text, m.spare = out, m.pattern.text
}

// list prints the pattern space so that every byte shows, in lines of a width.
func (m *machine) list(width int) {
	out, column := m.scratch[:0], 0
	for _, b := range m.pattern.text {
		shown := append(make([]byte, 0, 4), b)
		if b == '\\' {
			shown = append(shown, b)
		} else if b < ' ' || b > '~' {
			shown = cformat.AppendEscape(shown[:0], b)
		}
		if width > 0 && column+len(shown) >= width {
			out, column = append(out, '\\', m.opts.Delim), 0
		}
		out, column = append(out, shown...), column+len(shown)
	}
	m.scratch = append(out, '$')
	m.out.line(space{text: m.scratch})
}
