package tree

import "strings"

// CutAssignment splits NAME, NAME[SUBSCRIPT] or either with =VALUE or +=VALUE.
// The operator is empty if there is no value, and so is the name if s is none of these.
func CutAssignment(s string) (name string, subscript *Subscript, operator, value string) {
	n := nameLength(s)
	subscript, operator, end := cutTarget(s, n)
	if n == 0 || operator == "" && end < len(s) {
		return "", nil, "", ""
	}
	return s[:n], subscript, operator, s[end:]
}

// cutTarget reads the optional subscript and operator that start at i.
func cutTarget(s string, i int) (subscript *Subscript, operator string, end int) {
	if strings.HasPrefix(s[i:], "[") {
		end = skipNested(s, i, ']')
		if end >= 0 {
			subscript, i = &Subscript{Text: s[i+1 : end-1]}, end
		}
	}
	if strings.HasPrefix(s[i:], "=") {
		operator = "="
	} else if strings.HasPrefix(s[i:], "+=") {
		operator = "+="
	}
	return subscript, operator, i + len(operator)
}

// readAssign reads the assignment at start. It returns nil if there is none.
func readAssign(s string, start, line int) (a *Assign, end int) {
	n := nameLength(s[start:])
	if n == 0 {
		return nil, -1
	}
	subscript, operator, at := cutTarget(s, start+n)
	if operator == "" {
		return nil, -1
	}
	a = &Assign{Name: s[start : start+n], Subscript: subscript, Append: operator == "+="}
	end = at
	isArray := strings.HasPrefix(s[at:], "(")
	if isArray {
		a.Elements, end = readElements(s, at, line)
		if end < 0 {
			return nil, -1
		}
	}
	tail := end
	end = skipWord(s, tail, false)
	if end < 0 {
		return nil, -1
	}
	if !isArray || end > tail {
		a.Elements, a.Value = nil, parseWord(s[at:end], assigned, line)
	}
	a.Text = s[start:end]
	return a, end
}

// ParseElements reads text of the form (…), as declare may be given in a string.
func ParseElements(text string) (elements []Element, ok bool) {
	elements, end := readElements(text, 0, 1)
	return elements, end == len(text)
}

func readElements(s string, open, line int) (elements []Element, end int) {
	for i := skipBlanks(s, open+1, true); i < len(s); i = skipBlanks(s, end, true) {
		if s[i] == ')' {
			return elements, i + 1
		}
		subscript, operator, at := cutTarget(s, i)
		keyed := subscript != nil && operator != ""
		if !keyed {
			at = i
		}
		end = skipWord(s, at, false)
		if end <= i {
			break
		}
		if keyed {
			elements = append(elements, Element{subscript, operator == "+=", parseWord(s[at:end], assigned, line)})
		} else {
			elements = append(elements, Element{Value: parseArgument(s[at:end], line)})
		}
	}
	return nil, -1
}
