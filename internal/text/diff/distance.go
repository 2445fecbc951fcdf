package diff

// Distance counts the insertions, deletions, changes and swaps that turn a into b.
func Distance(a, b string) int {
	width := len(b) + 1
	rows := make([]int, 3*width)
	twoBack, back, row := rows[:width], rows[width:2*width], rows[2*width:]
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		twoBack, back, row = back, row, twoBack
		row[0] = i + 1
		for j := range len(b) {
			change := back[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, back[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], twoBack[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
