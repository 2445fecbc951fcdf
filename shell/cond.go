package shell

import (
	"cmp"
	"io/fs"

	"github.com/toolpipe/toolpipe/internal/text/regex"
	"github.com/toolpipe/toolpipe/shell/internal/escape"
	"github.com/toolpipe/toolpipe/shell/internal/tree"
	"github.com/toolpipe/toolpipe/shell/internal/vars"
	"github.com/toolpipe/toolpipe/vfs"
)

// cond returns the status of [[ … ]].
func (r *runner) cond(c *tree.Cond) int {
	switch c.Op {
	case "(":
		return r.cond(c.Left)
	case "!":
		if c.Left.X != nil {
			return statusOf(r.condTest(c.Left, "[[ ! ") != 0)
		}
		return statusOf(r.cond(c.Left) != 0)
	case "&&", "||":
		if status := r.cond(c.Left); (status == 0) == (c.Op == "||") {
			return status
		}
		return r.cond(c.Right)
	}
	return r.condTest(c, "[[ ")
}

// condTest makes one test, whose trace starts with opening.
func (r *runner) condTest(c *tree.Cond, opening string) int {
	x := r.expandString(c.X)
	if c.Y == nil {
		if r.options[optXTrace] {
			r.trace(opening + c.Op + " " + cmp.Or(x, "''") + " ]]")
		}
		return statusOf(r.unaryTest(c.Op, x))
	}
	if r.options[optXTrace] {
		return r.tracedComparison(c, opening, x)
	}
	return r.comparison(c.Op, x, c.Y)
}

// tracedComparison expands the right side once, for both the trace and the test.
func (r *runner) tracedComparison(c *tree.Cond, opening, x string) int {
	quote := func(_, text string) string { return text }
	switch c.Op {
	case "=", "==", "!=":
		quote = func(_, text string) string { return escape.Chars(text, text) }
	case "=~":
		quote = quoteRegexp
	}
	y := r.expandEscaped(c.Y, quote)
	r.trace(opening + cmp.Or(x, "''") + " " + c.Op + " " + cmp.Or(y, "''") + " ]]")
	return r.comparison(c.Op, x, &tree.Word{Parts: []tree.Part{&tree.Text{Value: y}}})
}

func (r *runner) comparison(op, x string, right *tree.Word) int {
	switch op {
	case "=", "==", "!=":
		return statusOf(r.matches(right, x, true) == (op != "!="))
	case "=~":
		return r.matchRegexp(right, x)
	}
	y := r.expandString(right)
	if !comparesIntegers(op) {
		return statusOf(r.binaryTest(op, x, y))
	}
	a, errA := r.evaluateText(x)
	b, errB := r.evaluateText(y)
	if err := cmp.Or(errA, errB); err != nil {
		r.warn("[[: " + err.Error())
		return 1
	}
	return statusOf(compareIntegers(op, a, b))
}

func quoteRegexp(before, text string) string {
	if regex.EndsInBracket(before) {
		return text
	}
	return escape.Chars(text, `\.[]()*+?{}|^$`)
}

func (r *runner) matchRegexp(w *tree.Word, subject string) int {
	re, err := regex.Compile(r.expandEscaped(w, quoteRegexp), regex.Options{
		Syntax: regex.Extended, Strict: true, Bash: true, FoldCase: r.options[optNoCaseMatch], Bytes: r.bytewise(),
	})
	if err != nil {
		return statusMisuse
	}
	bounds, err := re.SubmatchesString(subject, 0, make([]int, 0, 16))
	if err != nil {
		return r.refuse("this much backtracking in [[ =~ ]]", "simplify the pattern's nested repeats")
	}
	groups := make([]string, len(bounds)/2)
	for i := range groups {
		if start := bounds[2*i]; start >= 0 {
			groups[i] = subject[start:bounds[2*i+1]]
		}
	}
	r.vars.EditAt("BASH_REMATCH", 0).CopyFrom(vars.List(groups, 0))
	return statusOf(bounds != nil)
}

func comparesIntegers(op string) bool {
	return op[0] == '-' && op != "-nt" && op != "-ot" && op != "-ef"
}

func compareIntegers(op string, a, b int64) bool {
	switch op {
	case "-eq":
		return a == b
	case "-ne":
		return a != b
	case "-lt":
		return a < b
	case "-le":
		return a <= b
	case "-gt":
		return a > b
	}
	return a >= b
}

// binaryTest compares strings or files.
func (r *runner) binaryTest(op, x, y string) bool {
	switch op {
	case "=", "==":
		return x == y
	case "!=":
		return x != y
	case "<":
		return x < y
	case ">":
		return x > y
	case "-ot":
		x, y = y, x
	}
	a, errA := r.files().Stat(x)
	b, errB := r.files().Stat(y)
	if op == "-ef" {
		return errA == nil && errB == nil && inodeOf(a).Number != 0 && inodeOf(a).Number == inodeOf(b).Number
	}
	return errA == nil && (errB != nil || a.ModTime().After(b.ModTime()))
}

func inodeOf(info fs.FileInfo) *vfs.Inode {
	if inode, ok := info.Sys().(*vfs.Inode); ok {
		return inode
	}
	return new(vfs.Inode)
}

func (r *runner) unaryTest(op, x string) bool {
	stat := r.files().Stat
	switch op[1] {
	case 'n':
		return x != ""
	case 'z':
		return x == ""
	case 't':
		return false
	case 'o':
		option, known := setOptions.find(x)
		return known && r.options[option]
	case 'v':
		return r.isSet(x)
	case 'R':
		return r.lookup(x).Is(vars.Nameref)
	case 'h', 'L':
		stat = r.files().Lstat
	}
	info, err := stat(x)
	return err == nil && fileTest(op[1], info)
}

func (r *runner) isSet(reference string) bool {
	p := tree.ParseReference(reference)
	if p == nil || p.Position < 0 && !tree.IsName(p.Name) {
		return false
	}
	if v := r.resolve(p.Name).v; p.Subscript.All() && v.Is(vars.Associative) {
		_, set := v.Get(vars.Text(p.Subscript.Text))
		return set
	}
	return r.fetch(p).set
}

var modeTests = map[byte]fs.FileMode{
	'd': fs.ModeDir, 'h': fs.ModeSymlink, 'L': fs.ModeSymlink, 'p': fs.ModeNamedPipe, 'S': fs.ModeSocket, 'c': fs.ModeCharDevice,
	'u': fs.ModeSetuid, 'g': fs.ModeSetgid, 'k': fs.ModeSticky, 'r': 0o400, 'w': 0o200, 'x': 0o100,
}

func fileTest(test byte, info fs.FileInfo) bool {
	switch test {
	case 'a', 'e', 'O', 'G':
		return true
	case 'f':
		return info.Mode().IsRegular()
	case 's':
		return info.Size() > 0
	case 'N':
		return info.ModTime().After(inodeOf(info).Accessed)
	}
	return info.Mode()&modeTests[test] != 0
}
