// Package spelling compares and shortens the names and texts of tools.
package spelling

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/internal/text/diff"
)

// Safe puts _ in place of each character other than a letter, a digit, _ or -.
func Safe(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return '_'
	}, name)
}

// Fold gives pr_number, pr-number and prNumber one form.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(unicode.ToUpper(r)) // the long s and the Kelvin sign too
		}
		return -1
	}, name)
}

// Nearest returns up to limit of the candidates that name could be a slip for, best first.
func Nearest(name string, candidates []string, limit int) []string {
	const longest = 128
	if len(name) > longest {
		return nil
	}
	folded := Fold(name)
	distances := map[string]int{}
	var near []string
	for _, candidate := range candidates {
		other := Fold(candidate)
		d := diff.Distance(folded, other)
		if d <= max(1, len(folded)/3) || min(len(folded), len(other)) >= 3 &&
			(strings.Contains(other, folded) || strings.Contains(folded, other)) {
			distances[candidate] = d
			near = append(near, candidate)
		}
	}
	slices.SortStableFunc(near, func(a, b string) int { return cmp.Compare(distances[a], distances[b]) })
	return near[:min(limit, len(near))]
}

// Clip cuts text to at most limit bytes, and ends it in … if it did.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := max(0, limit-len("…"))
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + "…"
}

// OneLine joins the words of text with single spaces, and drops control characters.
func OneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}

// Sentence returns the first sentence of a description, on one line.
func Sentence(text string) string {
	const shortest, longest = 12, 200
	lines := strings.Split(strings.TrimSpace(Clip(text, 4*longest)), "\n")
	text = lines[0]
	for _, line := range lines[1:] {
		// A line that starts in lower case goes on with the sentence.
		if first, _ := utf8.DecodeRuneInString(strings.TrimSpace(line)); !unicode.IsLower(first) {
			break
		}
		text += " " + line
	}
	text = OneLine(text)
	for i, r := range text {
		ends := r == '。' || r == '.' && strings.HasPrefix(text[i:], ". ") &&
			!strings.HasSuffix(text[:i], "e.g") && !strings.HasSuffix(text[:i], "i.e")
		if ends && i >= shortest {
			return Clip(text[:i+utf8.RuneLen(r)], longest)
		}
	}
	return Clip(text, longest)
}

// Deepest returns what write gives for the greatest depth that fits in room. That of depth 1 may take twice the room.
func Deepest(room, maxDepth int, write func(depth int) string) string {
	best := write(1)
	for depth := 2; depth <= maxDepth; depth++ {
		deeper := write(depth)
		if len(deeper) > room || deeper == best {
			break
		}
		best = deeper
	}
	return Clip(best, 2*room)
}
