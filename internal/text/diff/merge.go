package diff

import (
	"bytes"
	"context"
	"slices"
	"strconv"
)

// Counts returns how many lines the script removes and adds.
func (s *Script) Counts() (removed, added int) {
	for _, c := range s.changes {
		removed, added = removed+c.spans[0].len(), added+c.spans[1].len()
	}
	return removed, added
}

// Merge returns base with the changes of both ours and theirs. As in git, the two clash where they change
// the same or neighbouring lines in different ways. Each clash is a range in theirs, such as "3" or
// "3-5", and with any, merged is of no use. It fails only if ctx ends.
func Merge(ctx context.Context, base, ours, theirs []byte) (merged []byte, clashes []string, err error) {
	var sides [2]*Script
	for i, text := range [][]byte{ours, theirs} {
		if sides[i], err = Compare(ctx, base, text, &Options{Horizon: 100}); err != nil {
			return nil, nil, err
		}
	}
	var shift [2]int // from a line's number in base to that in each side
	for done := 0; ; {
		region := span{len(sides[0].lines[0]), 0}
		for _, s := range sides {
			if len(s.changes) > 0 {
				region.start = min(region.start, s.changes[0].spans[0].start)
			}
		}
		merged = append(merged, bytes.Join(sides[0].text(0, span{done, region.start}), nil)...)
		region.end = region.start
		before := shift
		var changed [2]bool
		reaches := func(s *Script) bool { return len(s.changes) > 0 && s.changes[0].spans[0].start <= region.end }
		for i := slices.IndexFunc(sides[:], reaches); i >= 0; i = slices.IndexFunc(sides[:], reaches) {
			c := sides[i].changes[0]
			sides[i].changes, changed[i] = sides[i].changes[1:], true
			region.end, shift[i] = max(region.end, c.spans[0].end), c.spans[1].end-c.spans[0].end
		}
		text := func(i int) []byte {
			return bytes.Join(sides[i].text(1, span{region.start + before[i], region.end + shift[i]}), nil)
		}
		switch {
		case !changed[0] && !changed[1]:
			return merged, clashes, nil
		case !changed[0]:
			merged = append(merged, text(1)...)
		case changed[1] && !bytes.Equal(text(0), text(1)):
			first, last := region.start+before[1]+1, region.end+shift[1]
			clashes = append(clashes, strconv.Itoa(first))
			if last > first {
				clashes[len(clashes)-1] += "-" + strconv.Itoa(last)
			}
		default:
			merged = append(merged, text(0)...)
		}
		done = region.end
	}
}
