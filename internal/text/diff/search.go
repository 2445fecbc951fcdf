package diff

import (
	"context"
	"math"
)

// A searcher runs the linear-space form of Myers's O(ND) algorithm. A point is a
// number of lines of each text, and diagonal d holds the points where x-y is d.
type searcher struct {
	ctx          context.Context
	a, b         *side
	down, up     []int // the furthest x that each search has reached, by diagonal
	zero         int   // where diagonal 0 is in those
	tooExpensive int   // the number of edits at which a good guess will do
}

type point struct{ x, y int }

// A split is a point on the edit path, and whether each half must be searched in full.
type split struct {
	point
	exactBefore, exactAfter bool
}

// A front is the range of diagonals that one search has reached.
type front struct{ low, high int }

func (f front) holds(d int) bool { return f.low <= d && d <= f.high }

func search(ctx context.Context, a, b *side, minimal bool) error {
	diagonals := len(a.kept) + len(b.kept) + 3
	s := searcher{
		ctx: ctx, a: a, b: b, down: make([]int, diagonals), up: make([]int, diagonals),
		zero: len(b.kept) + 1, tooExpensive: max(4096, 2*roughRoot(diagonals)),
	}
	s.compare(point{}, point{len(a.kept), len(b.kept)}, minimal)
	return ctx.Err()
}

func (s *searcher) compare(from, to point, exact bool) {
	xs, ys := s.a.kept, s.b.kept
	for from.x < to.x && from.y < to.y && xs[from.x] == ys[from.y] {
		from.x, from.y = from.x+1, from.y+1
	}
	for from.x < to.x && from.y < to.y && xs[to.x-1] == ys[to.y-1] {
		to.x, to.y = to.x-1, to.y-1
	}
	if from.x == to.x || from.y == to.y {
		for _, line := range s.a.origin[from.x:to.x] {
			s.a.changed[line] = true
		}
		for _, line := range s.b.origin[from.y:to.y] {
			s.b.changed[line] = true
		}
		return
	}
	if middle := s.middle(from, to, exact); s.ctx.Err() == nil {
		s.compare(from, middle.point, middle.exactBefore)
		s.compare(middle.point, to, middle.exactAfter)
	}
}

// middle searches from both corners, an edit at a time, until the two meet.
func (s *searcher) middle(from, to point, exact bool) split {
	bounds := front{from.x - to.y, to.x - from.y}
	down, up := front{from.x - from.y, from.x - from.y}, front{to.x - to.y, to.x - to.y}
	odd := (down.low-up.low)&1 != 0
	s.down[s.zero+down.low], s.up[s.zero+up.low] = from.x, to.x
	for edits := 1; edits%256 != 0 || s.ctx.Err() == nil; edits++ {
		down = s.widen(down, bounds, s.down, -1)
		s.stepDown(down, to)
		if d, met := s.meeting(down, up, odd); met {
			return split{point{s.down[s.zero+d], s.down[s.zero+d] - d}, true, true}
		}
		up = s.widen(up, bounds, s.up, math.MaxInt)
		s.stepUp(up, from)
		if d, met := s.meeting(up, down, !odd); met {
			return split{point{s.up[s.zero+d], s.up[s.zero+d] - d}, true, true}
		}
		if !exact && edits >= s.tooExpensive {
			break
		}
	}
	return s.guess(from, to, down, up)
}

// widen moves a front's ends out by one diagonal, or in where they are at the bounds.
func (s *searcher) widen(f, bounds front, reach []int, unreached int) front {
	f.low--
	if f.low < bounds.low {
		f.low += 2
	} else {
		reach[s.zero+f.low-1] = unreached
	}
	f.high++
	if f.high > bounds.high {
		f.high -= 2
	} else {
		reach[s.zero+f.high+1] = unreached
	}
	return f
}

func (s *searcher) stepDown(f front, to point) {
	xs, ys, reach := s.a.kept[:to.x], s.b.kept[:to.y], s.down[s.zero+f.low-1:s.zero+f.high+2]
	for i := 1; i+1 < len(reach); i += 2 {
		x := max(reach[i-1]+1, reach[i+1])
		for y := x - (f.low + i - 1); x < len(xs) && y < len(ys) && xs[x] == ys[y]; y++ {
			x++
		}
		reach[i] = x
	}
}

func (s *searcher) stepUp(f front, from point) {
	xs, ys, reach := s.a.kept, s.b.kept, s.up[s.zero+f.low-1:s.zero+f.high+2]
	for i := 1; i+1 < len(reach); i += 2 {
		x := min(reach[i-1], reach[i+1]-1)
		for y := x - (f.low + i - 1); x > from.x && y > from.y && xs[x-1] == ys[y-1]; y-- {
			x--
		}
		reach[i] = x
	}
}

// meeting returns the highest diagonal on which the searches have passed each other.
func (s *searcher) meeting(moved, other front, possible bool) (int, bool) {
	for d := min(moved.high, other.high); possible && moved.holds(d) && other.holds(d); d -= 2 {
		if s.up[s.zero+d] <= s.down[s.zero+d] {
			return d, true
		}
	}
	return 0, false
}

// guess splits at the point that either search has got furthest to.
func (s *searcher) guess(from, to point, down, up front) split {
	first, last := point{-1, 0}, point{math.MaxInt, 0}
	for d := down.high; d >= down.low; d -= 2 {
		if x := min(s.down[s.zero+d], to.x, to.y+d); 2*x-d > first.x+first.y {
			first = point{x, x - d}
		}
	}
	for d := up.high; d >= up.low; d -= 2 {
		if x := max(s.up[s.zero+d], from.x, from.y+d); 2*x-d < last.x+last.y {
			last = point{x, x - d}
		}
	}
	if to.x+to.y-last.x-last.y < first.x+first.y-from.x-from.y {
		return split{point: first, exactBefore: true}
	}
	return split{point: last, exactAfter: true}
}
