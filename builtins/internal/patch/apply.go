package patch

import (
	"slices"
	"strings"
)

// A Target is a text that hunks are applied to, in order.
type Target struct {
	// Offset is how far from its stated place the last hunk was found. Growth is how
	// many lines the applied hunks have added.
	Offset, Growth int

	lines  []string
	loose  bool
	done   int // lines that have been copied or removed
	result []byte
}

// NewTarget returns a Target for text. If it is loose, any run of blanks matches any other.
func NewTarget(text string, loose bool) *Target {
	return &Target{lines: slices.Collect(strings.Lines(text)), loose: loose, result: make([]byte, 0, len(text))}
}

// Expected returns the line at which the hunk says that it starts.
func (h *Hunk) Expected() int { return h.starts[0] }

// Locate returns the line, from 1, nearest to the expected one at which the hunk fits
// if fuzz lines of context at each end are ignored. It returns 0 if there is none.
func (t *Target) Locate(h *Hunk, fuzz int) int {
	pattern, guess := h.side(0), h.starts[0]+t.Offset
	if len(pattern) == 0 {
		return max(guess, 0)
	}
	before, after := h.context()
	skipStart, skipEnd := fuzz+before-h.Context(), fuzz+after-h.Context()
	lowest, highest := t.done+1, len(t.lines)-len(pattern)+max(skipEnd, 0)+1
	// Less context at one end than at the other means that the text ends there.
	if skipStart < 0 && h.starts[0] <= 1 {
		lowest, highest = 1, min(highest, 1)
		if t.done > before {
			return 0
		}
	} else if skipEnd < 0 {
		lowest = max(lowest, highest)
	} else {
		lowest = max(min(lowest, guess), 1)
	}
	skipStart, skipEnd = max(skipStart, 0), max(skipEnd, 0)
	wanted := pattern[min(skipStart, len(pattern)-skipEnd) : len(pattern)-skipEnd]
	for distance := max(0, guess-highest, lowest-guess); guess+distance <= highest || guess-distance >= lowest; distance++ {
		for _, at := range [2]int{guess + distance, guess - distance} {
			if at >= lowest && at <= highest && t.holds(wanted, at-1+skipStart) {
				t.Offset += at - guess
				return at
			}
		}
	}
	return 0
}

func (t *Target) holds(wanted []string, at int) bool {
	for i, text := range wanted {
		if have := t.lines[at+i]; have != text && (!t.loose || squeeze(have) != squeeze(text)) {
			return false
		}
	}
	return true
}

func squeeze(text string) string {
	return strings.Join(strings.FieldsFunc("^"+text, func(r rune) bool { return r == ' ' || r == '\t' || r == '\n' }), " ")
}

// Apply makes the hunk's change at a line that Locate gave. It fails if that
// comes before an earlier change.
func (t *Target) Apply(h *Hunk, at int) bool {
	next := at - 1
	if before, _ := h.context(); next+before < t.done {
		return false
	}
	for _, l := range h.lines {
		switch l.mark {
		case ' ':
			next++
		case '-':
			t.copyUpTo(next)
			next, t.done, t.Growth = next+1, next+1, t.Growth-1
		case '+':
			t.copyUpTo(next)
			t.write(l.text)
			t.Growth++
		}
	}
	return true
}

func (t *Target) copyUpTo(end int) {
	for ; t.done < min(end, len(t.lines)); t.done++ {
		t.write(t.lines[t.done])
	}
}

func (t *Target) write(text string) {
	if n := len(t.result); n > 0 && t.result[n-1] != '\n' {
		t.result = append(t.result, '\n')
	}
	t.result = append(t.result, text...)
}

// Result returns the text with the changes made.
func (t *Target) Result() []byte {
	t.copyUpTo(len(t.lines))
	return t.result
}

// EndingsDiffer reports whether only one of the hunk and the text at a line has CRLF.
func (t *Target) EndingsDiffer(h *Hunk, at int) bool {
	pattern := h.side(0)
	if len(pattern) == 0 || len(t.lines) == 0 {
		return false
	}
	return strings.HasSuffix(pattern[0], "\r\n") != strings.HasSuffix(t.lines[max(min(at, len(t.lines)), 1)-1], "\r\n")
}
