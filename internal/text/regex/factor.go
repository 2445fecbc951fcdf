package regex

// factor joins branches into a tree in which those that start alike share their
// start, so that a thousand patterns cost a search little more than ten. The
// order of preference stays, because no text fits two different first characters.
func factor(branches []*node, folded bool) *node {
	sequences := make([][]*node, 0, len(branches))
	for _, branch := range branches {
		alternatives := []*node{branch}
		if branch.kind == nodeAlternate {
			alternatives = branch.parts
		}
		for _, alternative := range alternatives {
			if alternative.kind == nodeConcat {
				sequences = append(sequences, alternative.parts)
			} else {
				sequences = append(sequences, []*node{alternative})
			}
		}
	}
	return factorSequences(sequences, folded, 0)
}

func factorSequences(sequences [][]*node, folded bool, depth int) *node {
	if len(sequences) == 1 {
		return join(nodeConcat, sequences[0]...)
	}
	var families [][][]*node
	byFirst := map[rune]int{}
	for _, sequence := range sequences {
		first, plain := firstChar(sequence, folded)
		at, known := byFirst[first]
		if !plain || depth == maxNesting {
			clear(byFirst) // nothing may move ahead of this one
			families = append(families, [][]*node{sequence})
			continue
		}
		if !known {
			at, byFirst[first], families = len(families), len(families), append(families, nil)
		}
		families[at] = append(families[at], sequence)
	}
	branches := make([]*node, len(families))
	for i, family := range families {
		if len(family) == 1 {
			branches[i] = join(nodeConcat, family[0]...)
			continue
		}
		first := family[0][0]
		for j := range family {
			family[j] = family[j][1:]
		}
		branches[i] = join(nodeConcat, first, factorSequences(family, folded, depth+1))
	}
	return join(nodeAlternate, branches...)
}

// firstChar returns the character that a sequence starts with, in one case for all if folded.
func firstChar(sequence []*node, folded bool) (least rune, plain bool) {
	if len(sequence) == 0 || sequence[0].kind != nodeChar {
		return 0, false
	}
	n := sequence[0]
	least = n.r
	for r := otherCase(n.r); n.fold && r != n.r; r = otherCase(r) {
		least = min(least, r)
	}
	return least, n.fold == folded || otherCase(n.r) == n.r
}
