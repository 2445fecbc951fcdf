package edit

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// update applies hunks in their order. The lines that stay keep their bytes, as do a BOM and a missing last newline.
func update(text string, hunks []*hunk) (string, error) {
	body, newline := strings.TrimPrefix(text, "\ufeff"), "\n"
	if usesCRLF(text) {
		newline = "\r\n"
	}
	result, unended := []string{text[:len(text)-len(body)]}, body != "" && !strings.HasSuffix(body, "\n")
	if unended {
		body += newline
	}
	rest := slices.Collect(strings.Lines(body))
	for i, h := range hunks {
		for len(h.lines) > 0 && h.lines[len(h.lines)-1] == "" { // only a gap in the patch
			h.lines = h.lines[:len(h.lines)-1]
		}
		at, err := h.locate(rest, hunks[i+1:])
		if err != nil {
			return "", fmt.Errorf("change %d: %w", i+1, err)
		}
		result, rest = append(result, rest[:at]...), rest[at:]
		for _, line := range h.lines {
			switch {
			case strings.HasPrefix(line, "+"):
				result = append(result, line[1:]+newline)
			case strings.HasPrefix(line, "-"):
				rest = rest[1:]
			default:
				result, rest = append(result, rest[0]), rest[1:]
			}
		}
	}
	text = strings.Join(append(result, rest...), "")
	if unended {
		text = strings.TrimSuffix(text, newline)
	}
	return text, nil
}

func (h *hunk) oldLines() (old []string) {
	for _, line := range h.lines {
		if !strings.HasPrefix(line, "+") {
			old = append(old, line[min(len(line), 1):])
		}
	}
	return old
}

// locate returns where in lines the hunk starts.
func (h *hunk) locate(lines []string, later []*hunk) (int, error) {
	from, old := 0, h.oldLines()
	for _, anchor := range h.anchors {
		places := find(lines[from:], []string{anchor}, anchorLikenesses)
		if len(places) == 0 {
			return 0, fmt.Errorf("found no line '%s'", anchor)
		}
		from += places[0] + 1
	}
	switch {
	case len(h.lines) == 0:
		return 0, errors.New("it is empty")
	case len(old) == 0 && len(h.anchors) > 0 && !h.atEnd:
		return from, nil
	case len(old) == 0 || h.atEnd:
		from = max(len(lines)-len(old), 0)
	case from > 0 && len(find(lines[from-1:from], old[:1], lineLikenesses)) > 0: // the hunk repeats its anchor
		from--
	}
	places := find(lines[from:], old, lineLikenesses)
	switch {
	case len(places) == 0:
		return 0, notFound(lines[from:], old)
	case len(places) > 1 && len(h.anchors) == 0 && !slices.ContainsFunc(later, func(other *hunk) bool { return slices.Equal(other.oldLines(), old) }):
		return 0, fmt.Errorf("these lines occur %d times; add lines around them, or a line above them after @@:\n%s", len(places), strings.Join(old, "\n"))
	}
	return from + places[0], nil
}

var plainPunctuation = strings.NewReplacer("‘", "'", "’", "'", "“", `"`, "”", `"`, "–", "-", "—", "-", "‑", "-", "−", "-", "\u00a0", " ")

// A likeness compares a line of the file with one of the patch.
type likeness func(line, wanted string) bool

func after(simplify func(string) string) likeness {
	return func(line, wanted string) bool { return simplify(line) == simplify(wanted) }
}

func plainText(line string) string { return plainPunctuation.Replace(strings.TrimSpace(line)) }

func indentation(line string) string {
	line = strings.TrimRightFunc(line, unicode.IsSpace)
	return line[:len(line)-len(strings.TrimSpace(line))]
}

// A hunk's lines must have the file's indentation, or those that it adds would be as wrong as they are.
// An anchor only says where to look.
var (
	lineLikenesses = []likeness{
		after(func(line string) string { return strings.TrimRight(line, "\r\n") }),
		after(func(line string) string { return strings.TrimRight(line, " \t\r\n") }),
		after(func(line string) string { return indentation(line) + plainText(line) }),
	}
	anchorLikenesses = []likeness{lineLikenesses[1], after(plainText),
		func(line, wanted string) bool { return strings.HasPrefix(plainText(line), plainText(wanted)) },
	}
)

// find returns the places at which lines hold wanted, by the first likeness that finds any.
func find(lines, wanted []string, likenesses []likeness) (places []int) {
	for _, alike := range likenesses {
		for at := 0; at+len(wanted) <= len(lines); at++ {
			if slices.EqualFunc(lines[at:at+len(wanted)], wanted, alike) {
				places = append(places, at)
			}
		}
		if len(places) > 0 {
			break
		}
	}
	return places
}

// notFound says how close lines come to holding wanted.
func notFound(lines, wanted []string) error {
	for _, at := range find(lines, wanted, []likeness{after(plainText)}) {
		for i, line := range wanted {
			if found := strings.TrimRight(lines[at+i], "\r\n"); indentation(found) != indentation(line) {
				return fmt.Errorf("the indentation differs: the file has %q, and the patch %q after its first character", found, line)
			}
		}
	}
	return fmt.Errorf("these lines were not found, in this order and after the changes before:\n%s", strings.Join(wanted, "\n"))
}
