package shell

import (
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/shell/internal/escape"
	"github.com/toolpipe/toolpipe/shell/internal/tree"
	"github.com/toolpipe/toolpipe/shell/internal/vars"
)

func runMapfile(r *runner, f flags, names []string) int {
	name := append(names[:len(names):len(names)], "MAPFILE")[0]
	file, delimiter, validInput := r.inputOf(f)
	limit, validLimit := r.countOf(f, 'n', 0)
	origin, validOrigin := r.countOf(f, 'O', 0)
	skip, validSkip := r.countOf(f, 's', 0)
	quantum, validQuantum := r.countOf(f, 'c', 5000)
	switch {
	case !validInput || !validLimit || !validOrigin || !validSkip || !validQuantum:
		return 1
	case quantum == 0:
		return r.fail("0: invalid callback quantum")
	case !tree.IsName(name):
		return r.fail("%s", invalidNameError(name))
	case r.resolve(name).v.Is(vars.Associative):
		return r.fail("%s: not an indexed array", name)
	case !r.succeeded(r.assignArray(r.resolve(name), nil, f.has('O'))):
		return 1
	}
	var text []byte
	scan := func(available []byte) (int, bool) { return scanUntil(&text, delimiter, available) }
	for count := -skip; limit == 0 || count < limit; count++ {
		text = text[:0]
		err := file.Scan(r.ctx, scan)
		r.Poll()
		if err != nil && len(text) == 0 {
			break
		} else if count < 0 {
			continue
		} else if err == nil && !f.has('t') {
			text = append(text, delimiter)
		}
		line, _, _ := strings.Cut(string(text), "\x00")
		if f.has('C') && (count+1)%quantum == 0 {
			r.runProgram(tree.Parse(f.values['C']+" "+strconv.Itoa(origin+count)+" "+escape.Single(line), r.line))
		}
		if !r.succeeded(r.store(r.resolve(name), vars.Index(int64(origin+count)), line, false)) {
			return 1
		}
	}
	r.edit(r.resolve(name)).Mark(vars.Whole, file.Failures())
	return 0
}
