package changes

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"
)

const (
	leastSimilarity = 50
	maxCompared     = 1 << 20  // the size of a file whose lines are compared
	compareBudget   = 64 << 20 // the bytes that the search for renames may read
)

// pairRenames joins each added file with the deleted one that it was, or is most like, and returns
// these and the rest. Files that git ignores get what the others leave, those nearest the top first.
func (s *Set) pairRenames(deleted, added []Change, ignored map[string]bool) []Change {
	p := pairing{Set: s, free: map[string]Change{}, budget: compareBudget}
	for _, c := range deleted {
		p.free[c.Path] = c
	}
	var plain, others []*Change
	for i, c := range added {
		if from, found := p.free[c.new.Origin]; found && from.old.Mode.IsRegular() {
			p.join(&added[i], from, 100)
		} else if ignored[c.Path] {
			others = append(others, &added[i])
		} else {
			plain = append(plain, &added[i])
		}
	}
	slices.SortStableFunc(others, func(a, b *Change) int { return cmp.Compare(strings.Count(a.Path, "/"), strings.Count(b.Path, "/")) })
	p.joinSimilar(plain)
	p.joinCopies(slices.Concat(plain, others))
	p.joinSimilar(others)
	return append(added, p.unpaired()...)
}

type pairing struct {
	*Set
	free   map[string]Change // the deleted files that no added one has taken
	budget int64
}

func (p *pairing) unpaired() []Change {
	return slices.SortedFunc(maps.Values(p.free), func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
}

func (p *pairing) join(c *Change, from Change, similarity int) {
	c.From, c.old, c.similarity = from.Path, from.old, similarity
	delete(p.free, from.Path)
}

func (p *pairing) joinSimilar(added []*Change) {
	deleted := p.unpaired()
	for _, c := range added {
		best, most := Change{}, leastSimilarity-1
		for _, from := range deleted {
			if c.old != nil || most == 100 || p.budget < 0 {
				break
			}
			p.budget -= 16
			if p.free[from.Path].old == nil {
				continue
			}
			if percent := p.similarity(Change{old: from.old, new: c.new}, &p.budget); percent > most {
				best, most = from, percent
			}
		}
		if best.old != nil {
			p.join(c, best, most)
		}
	}
}

// joinCopies needs no budget, since it reads each file once at most.
func (p *pairing) joinCopies(added []*Change) {
	bySize, byDigest := map[int64][]Change{}, map[string][]Change{}
	for _, from := range p.unpaired() {
		if from.old.Mode.IsRegular() && from.old.Size > 0 {
			bySize[from.old.Size] = append(bySize[from.old.Size], from)
		}
	}
	for _, c := range added {
		unread, found := bySize[c.new.Size]
		if !found || c.old != nil || !c.new.Mode.IsRegular() {
			continue
		}
		for _, from := range unread {
			before, _ := p.read(from.old)
			sum := digest(before)
			byDigest[sum] = append(byDigest[sum], from)
		}
		bySize[c.new.Size] = nil
		after, err := p.after(*c)
		if sum := digest(after); err == nil && len(byDigest[sum]) > 0 {
			p.join(c, byDigest[sum][0], 100)
			byDigest[sum] = byDigest[sum][1:]
		}
	}
}

// similarity returns what part of the larger file is lines that both have. Links are not
// paired, since git apply makes no folder in the place of one that the patch renames.
func (s *Set) similarity(c Change, budget *int64) (percent int) {
	size := max(c.old.Size, c.new.Size)
	if !c.old.Mode.IsRegular() || !c.new.Mode.IsRegular() || size == 0 || size > maxCompared || 2*min(c.old.Size, c.new.Size) < size {
		return 0
	}
	*budget -= 2*size + 4096
	before, _ := s.read(c.old)
	after, _ := s.after(c)
	if bytes.Equal(before, after) {
		return 100
	}
	lines, common := map[string]int{}, 0
	for line := range strings.Lines(string(before)) {
		lines[line]++
	}
	for line := range strings.Lines(string(after)) {
		if lines[line] > 0 {
			lines[line]--
			common += len(line)
		}
	}
	return min(common*100/int(size), 99)
}
