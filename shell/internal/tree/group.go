package tree

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// The library lets a function's body, coproc and time take in the pipes and lists
// after them. So a statement is laid out flat, and grouped again by Bash's grammar.

// A link is one command of a statement that is laid out flat.
type link struct {
	after      syntax.BinCmdOperator // what joins it to the one before
	start, end int                   // start is before any "!" or "time"
	stmt       *Stmt                 // nil after a "time" that stands alone
}

func (r *reader) stmt(from *syntax.Stmt) *Stmt {
	links := r.flatten(nil, from)
	var s *Stmt
	for first := 0; first < len(links); {
		next := first + 1
		for next < len(links) && (links[next].after == syntax.Pipe || links[next].after == syntax.PipeAll) {
			next++
		}
		if pipeline := r.pipeline(links[first:next]); s == nil {
			s = pipeline
		} else {
			s = r.spanning(links[:next], &AndOr{s, pipeline, links[first].after == syntax.AndStmt})
		}
		first = next
	}
	s.Background = from.Background
	return s
}

func (r *reader) spanning(links []link, command Command) *Stmt {
	start, end := links[0].start, links[len(links)-1].end
	return &Stmt{Cmd: command, Line: r.line(start), Text: r.src[start:max(start, end)]}
}

// flatten appends the commands of a statement to links.
func (r *reader) flatten(links []link, from *syntax.Stmt) []link {
	first, start := len(links), r.offset(from.Pos())
	switch c := from.Cmd.(type) {
	case *syntax.BinaryCmd:
		links = r.flatten(links, c.X)
		right := len(links)
		links = r.flatten(links, c.Y)
		links[right].after = c.Op
	case *syntax.TimeClause:
		if c.Stmt == nil {
			return append(links, link{start: start, end: r.offset(c.End())})
		}
		links = r.flatten(links, c.Stmt)
	case *syntax.FuncDecl:
		links = r.flatten(links, c.Body)
		r.wrap(&links[first], c, r.function(c, links[first]))
	case *syntax.CoprocClause:
		links = r.flatten(links, c.Stmt)
		r.wrap(&links[first], c, r.coproc(c, links[first]))
	default:
		links = append(links, r.single(from))
	}
	links[first].start = start
	return links
}

// wrap puts in a link's place the command that holds it.
func (r *reader) wrap(l *link, from syntax.Command, command Command) {
	l.start = r.offset(from.Pos())
	l.stmt = r.spanning([]link{*l}, command)
}

func (r *reader) function(from *syntax.FuncDecl, body link) *Function {
	if from.Name == nil {
		panic(r.errorAt(r.offset(from.Pos()), "a function needs a name"))
	}
	if negated, timed := r.prefixes(body.start); !negated && timed == nil {
		switch body.stmt.Cmd.(type) {
		case *Simple, *Function, *Coproc:
		default:
			return &Function{r.wordText(r.offset(from.Name.Pos())), body.stmt}
		}
	}
	panic(r.errorAt(body.start, "a function's body must be a compound command, such as `{ …; }`"))
}

func (r *reader) coproc(from *syntax.CoprocClause, body link) *Coproc {
	if body.stmt == nil {
		panic(r.errorAt(body.start, "`coproc` needs a command"))
	}
	if from.Name == nil {
		return &Coproc{"COPROC", body.stmt}
	}
	if c, simple := body.stmt.Cmd.(*Simple); simple { // which can have no name: that is its first word
		c.Words = slices.Insert(c.Words, 0, r.argument(r.offset(from.Name.Pos())))
		return &Coproc{"COPROC", body.stmt}
	}
	return &Coproc{from.Name.Lit(), body.stmt}
}

// prefixes reads the "!" and "time" that stand at an offset, in any number and order.
func (r *reader) prefixes(at int) (negated bool, timed *Timed) {
	for last := ""; at < len(r.src) && strings.IndexByte("!t-", r.src[at]) >= 0; {
		word := r.src[at:max(at, skipWord(r.src, at, false))]
		switch {
		case word == "!":
			negated = !negated
		case word == "time":
			timed = new(Timed)
		case word == "-p" && last == "time":
			timed.POSIX = true
		default:
			return negated, timed
		}
		last, at = word, skipBlanks(r.src, at+len(word), false)
	}
	return negated, timed
}

func (r *reader) pipeline(links []link) *Stmt {
	s := links[0].stmt
	if len(links) > 1 {
		s = r.spanning(links, &Pipeline{r.stages(links)})
	}
	negated, timed := r.prefixes(links[0].start)
	if negated && s != nil {
		s.Negated, s.Text = true, r.spanning(links, nil).Text
	}
	if timed != nil {
		timed.Stmt = s
		s = r.spanning(links, timed)
		s.Negated = negated && timed.Stmt == nil
	}
	return s
}

func (r *reader) stages(links []link) []*Stmt {
	stages := make([]*Stmt, len(links))
	for i, l := range links {
		if l.stmt == nil {
			panic(r.errorAt(l.start, "`time` needs a command"))
		}
		stages[i] = l.stmt
		if i+1 < len(links) && links[i+1].after == syntax.PipeAll {
			l.stmt.Redirects = append(l.stmt.Redirects, &Redirect{Op: ">&", FD: 2, Word: ParseWord("1")})
		}
		if i > 0 { // Bash would look for a program named time
			stages[i] = r.pipeline(links[i : i+1])
		}
	}
	return stages
}
