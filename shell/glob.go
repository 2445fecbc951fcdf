package shell

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/internal/text/glob"
	"github.com/toolpipe/toolpipe/shell/internal/escape"
	"github.com/toolpipe/toolpipe/shell/internal/tree"
)

func quotePattern(_, text string) string { return escape.Chars(text, glob.Special) }

// A patternMemo is the pattern that a word last stood for.
type patternMemo struct {
	text     string
	fixed    bool // the word has no expansions, so text is always right
	compiled *glob.Pattern
}

func (r *runner) matcher(w *tree.Word, extended, fold bool) glob.Matcher {
	options := glob.Options{Extended: extended, FoldCase: fold, Bytes: r.bytewise()}
	memo, _ := w.Memo.Load().(*patternMemo)
	if memo == nil || !memo.fixed || memo.compiled.Options != options {
		if text := r.expandEscaped(w, quotePattern); memo == nil || memo.text != text || memo.compiled.Options != options {
			memo = &patternMemo{text, !strings.ContainsAny(w.Text, "$`~"), glob.Compile(text, options)}
			w.Memo.Store(memo)
		}
	}
	return glob.Matcher{Pattern: memo.compiled, Poller: r}
}

// isExtended reports whether a glob or a pattern of case may have groups. One that
// is written out needs no option, since without it Bash would not parse the script.
func (r *runner) isExtended(w *tree.Word) bool { return r.options[optExtGlob] || w.HasGroup() }

// matches is the comparison of case and [[ == ]].
func (r *runner) matches(w *tree.Word, subject string, extended bool) bool {
	if w.Constant && !r.options[optNoCaseMatch] {
		return subject == w.Value
	}
	return r.matcher(w, extended, r.options[optNoCaseMatch]).Match(subject)
}

// A globber finds the paths that match one pattern, a component at a time.
type globber struct {
	r       *runner
	options glob.Options
	hidden  bool // wildcards match a leading dot
}

// appendGlob appends the paths that match a pattern, or else its plain text.
func (r *runner) appendGlob(fields []string, text, plain string, extended bool) []string {
	ignore := r.value("GLOBIGNORE")
	g := globber{r: r, hidden: r.options[optDotGlob] || ignore != "", options: glob.Options{
		Extended: extended, FoldCase: r.options[optNoCaseGlob], Bytes: r.bytewise(),
	}}
	components := g.split(text)
	if !slices.ContainsFunc(components, func(c component) bool { return !c.literal }) {
		return append(fields, plain)
	}
	paths := g.expand(components)
	if ignore != "" {
		paths = g.without(paths, ignore)
	}
	switch {
	case len(paths) > 0:
		slices.Sort(paths)
		return append(fields, slices.Compact(paths)...)
	case r.options[optFailGlob]:
		r.abandonOrExit(errors.New("no match: " + plain))
	case r.options[optNullGlob]:
		return fields
	}
	return append(fields, plain)
}

type component struct {
	glob.Matcher
	text      string // the name, if literal
	literal   bool
	recursive bool
}

func (g globber) split(text string) (components []component) {
	for part := range strings.SplitSeq(text, "/") {
		c := component{Matcher: glob.Matcher{Pattern: glob.Compile(part, g.options), Poller: g.r}}
		c.text, c.literal = c.Literal()
		c.recursive = part == "**" && g.r.options[optGlobStar]
		if last := len(components) - 1; !c.recursive || last < 0 || !components[last].recursive {
			components = append(components, c)
		}
	}
	return components
}

// expand keeps the folders reached so far, each with its final slash.
func (g globber) expand(components []component) []string {
	paths := []string{""}
	for i, c := range components {
		last := i == len(components)-1
		var next []string
		for _, dir := range paths {
			g.r.Poll()
			switch {
			case c.recursive:
				if !last || dir != "" && g.exists(dir) {
					next = append(next, dir)
				}
				next = g.descend(next, dir, last, !last && components[i+1].literal && components[i+1].text == "")
			case !c.literal:
				next = g.match(next, dir, c, last)
			case !last:
				next = append(next, dir+c.text+"/")
			case g.exists(dir + c.text):
				next = append(next, dir+c.text)
			}
		}
		slices.Sort(next)
		paths = slices.Compact(next)
	}
	return paths
}

func (g globber) exists(path string) bool {
	_, err := g.r.files().Lstat(path)
	return err == nil
}

func (g globber) list(dir string) []fs.FileInfo {
	g.r.Poll()
	infos, _ := g.r.files().ReadDir(cmp.Or(dir, "."))
	return infos
}

func (g globber) match(paths []string, dir string, c component, last bool) []string {
	suffix := "/"
	if last {
		suffix = ""
	}
	namesDot := c.NamesDot()
	for _, info := range g.list(dir) {
		name := info.Name()
		leadsOn := last || info.Mode()&(fs.ModeDir|fs.ModeSymlink) != 0
		if leadsOn && (name[0] != '.' || g.hidden || namesDot) && c.Match(name) {
			paths = append(paths, dir+name+suffix)
		}
	}
	for _, name := range []string{".", ".."} {
		if namesDot && !g.r.options[optGlobSkipDots] && g.r.value("GLOBIGNORE") == "" && c.Match(name) {
			paths = append(paths, dir+name+suffix)
		}
	}
	return paths
}

// descend does **. It gives all files if it is the last component, and else folders.
func (g globber) descend(paths []string, dir string, last, links bool) []string {
	for _, info := range g.list(dir) {
		path := dir + info.Name()
		if info.Name()[0] == '.' && !g.hidden {
			continue
		}
		if last {
			paths = append(paths, path)
		} else if info.IsDir() || links && info.Mode()&fs.ModeSymlink != 0 {
			paths = append(paths, path+"/")
		}
		if info.IsDir() {
			paths = g.descend(paths, path+"/", last, links)
		}
	}
	return paths
}

// without drops the paths that GLOBIGNORE names.
func (g globber) without(paths []string, ignore string) []string {
	for _, text := range splitIgnoreList(ignore) {
		components := g.split(text)
		paths = slices.DeleteFunc(paths, func(path string) bool {
			return text == "*" || slices.EqualFunc(components, strings.Split(path, "/"), component.Match)
		})
	}
	return paths
}

// splitIgnoreList splits at the colons that are outside brackets.
func splitIgnoreList(list string) []string {
	depth := 0
	return strings.FieldsFunc(list, func(c rune) bool {
		if c == '[' {
			depth++
		} else if c == ']' && depth > 0 {
			depth--
		}
		return c == ':' && depth == 0
	})
}
