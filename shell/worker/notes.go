package worker

import (
	"slices"
	"strings"
)

const (
	maxNotes           = 40
	maxNotesOfACommand = 12
)

// notes is a run's distinct notes, in order. Room is made by dropping one from the middle
// of a command's own, so that one that keeps failing crowds out no other, nor its last word.
type notes struct {
	lines   []string
	dropped bool
}

func (n *notes) add(text string) {
	if slices.Contains(n.lines, text) {
		return
	}
	name, _, _ := strings.Cut(text, ":")
	var own []int
	for i, line := range n.lines {
		if strings.HasPrefix(line, name+":") {
			own = append(own, i)
		}
	}
	switch {
	case len(own) >= maxNotesOfACommand:
		n.drop(own[len(own)/2])
	case len(n.lines) >= maxNotes:
		n.drop(maxNotes / 2)
	}
	n.lines = append(n.lines, text)
}

func (n *notes) drop(i int) {
	n.lines = slices.Delete(n.lines, i, i+1)
	n.dropped = true
}

func (n *notes) take() []string {
	lines := n.lines
	if n.dropped {
		lines = append(lines, "there were more notes than these")
	}
	*n = notes{}
	return lines
}
