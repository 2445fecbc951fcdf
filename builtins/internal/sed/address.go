package sed

// selects reports whether a step's addresses take in the current line.
func (m *machine) selects(s *step) bool {
	if s.last == nil {
		return m.matches(s.first)
	}
	line := m.in.number
	if s.state != rangeOpen {
		if !m.opens(s) {
			return false
		}
		s.state = rangeOpen
		switch last := s.last; last.kind {
		case atMatch:
			return true
		case atLine:
			if line > last.line { // a range that ends before it starts has one line
				s.state = rangeClosed
				return s.first.kind != atLine || line == s.first.line
			}
		case atDistance:
			s.endLine = line + last.step
		case atMultiple:
			s.endLine = line + last.step - line%max(last.step, 1)
		}
	}
	var ends bool
	switch s.last.kind {
	case atLine:
		ends = line >= s.last.line
	case atDistance, atMultiple:
		ends = line >= s.endLine
	default:
		ends = m.matches(s.last)
	}
	if ends {
		s.state = rangeClosed
	}
	return s.last.kind != atLine || line <= s.last.line
}

// opens reports whether a range starts here. Its first line may have gone by unseen.
func (m *machine) opens(s *step) bool {
	if s.first.kind == atLine {
		return s.state == rangeWaiting && m.in.number >= s.first.line
	}
	return m.matches(s.first)
}

func (m *machine) matches(a *address) bool {
	line := m.in.number
	switch a.kind {
	case atLine:
		return line == max(a.line, 1) // 0r reads its file before line 1
	case atEvery:
		return line >= a.line && (line-a.line)%a.step == 0
	case atLast:
		return m.in.atEnd()
	}
	re := m.regexp(a.re)
	if re == nil {
		return false
	}
	found, err := re.Match(m.pattern.text)
	m.check(err)
	return found
}
