package reflow

import "math"

type word struct {
	start, length int
	space         int // after it

	opens       bool // starts with a bracket or a quote
	punctuation bool // ends in any
	period      bool // ends in . ? or !
	final       bool // ends a sentence

	// The best plan for the rest of the paragraph, if a line starts here.
	cost, lineWidth, next int
}

// What each blemish costs, on the scale where a line that is n columns off the
// goal costs (10n)². The values are those that give GNU fmt's line breaks.
const (
	lineCost         = 70 * 70
	sentenceBonus    = 50 * 50   // for a break after a sentence
	abbreviationCost = 600 * 600 // for a break after a period that ends none
	punctuationBonus = 40 * 40
	bracketBonus     = 40 * 40   // for a break before an opening bracket
	widowCost        = 200 * 200 // for a break after a sentence's first word; less if that is long
	orphanCost       = 150 * 150 // for a break before its last
)

// A paragraph with more than this is planned in parts.
const (
	maxWords = 998
	maxBytes = 5000
)

func offBy(columns int) int { return 100 * columns * columns }

// plan finds the cheapest breaks, working back from the last word.
func (f *Filler) plan() {
	f.settleIndent()
	for first := len(f.words) - 1; first >= 0; first-- {
		w := &f.words[first]
		width := f.restIndent + w.length
		if first == 0 {
			width = f.margin.text + w.length
		}
		w.cost = math.MaxInt
		for next := first + 1; ; next++ {
			cost := f.costFrom(next, width)
			if first == 0 && f.lastWidth > 0 {
				cost += offBy(width-f.lastWidth) / 2
			}
			if cost < w.cost {
				w.cost, w.next, w.lineWidth = cost, next, width
			}
			if next == len(f.words) {
				break
			}
			width += f.words[next-1].space + f.words[next].length
			if width >= f.Width {
				break
			}
		}
		w.cost += f.breakCost(first)
	}
}

// costFrom returns the cost of a line of some width, and of all from the word after it.
func (f *Filler) costFrom(next, width int) int {
	if next == len(f.words) {
		return 0
	}
	after := &f.words[next]
	cost := after.cost + offBy(f.Goal-width)
	if after.next < len(f.words) {
		cost += offBy(width-after.lineWidth) / 2
	}
	return cost
}

// breakCost returns the cost of starting a line with a word.
func (f *Filler) breakCost(at int) int {
	cost := lineCost
	if at > 0 {
		switch before := &f.words[at-1]; {
		case before.period && before.final:
			cost -= sentenceBonus
		case before.period:
			cost += abbreviationCost
		case before.punctuation:
			cost -= punctuationBonus
		case at > 1 && f.words[at-2].final:
			cost += widowCost / (before.length + 2)
		}
	}
	if w := &f.words[at]; w.opens {
		cost -= bracketBonus
	} else if w.final {
		cost += orphanCost / (w.length + 2)
	}
	return cost
}

// flushStart gives out a long paragraph up to a cheap break near its end, and
// returns how many bytes of text that frees.
func (f *Filler) flushStart() int {
	const lateBonus = 3 * 3
	if len(f.words) == 0 {
		return 0
	}
	f.plan()
	split, least := len(f.words), math.MaxInt-lateBonus*maxWords
	for at := f.words[0].next; at < len(f.words); at = f.words[at].next {
		cost := f.words[at].cost
		if next := f.words[at].next; next < len(f.words) {
			cost -= f.words[next].cost
		}
		if cost < least {
			split, least = at, cost
		}
		least += lateBonus
	}
	f.print(split)
	freed := f.words[split-1].start + f.words[split-1].length
	f.text, f.words = f.text[:copy(f.text, f.text[freed:])], f.words[:copy(f.words, f.words[split:])]
	for i := range f.words {
		f.words[i].start -= freed
	}
	return freed
}
