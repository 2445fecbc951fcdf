package tree

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// The methods here panic with a *SyntaxError, which convertLines recovers.

// isDeclaration reports whether a builtin takes assignments as its arguments.
func isDeclaration(name string) bool {
	switch name {
	case "declare", "typeset", "local", "export", "readonly", "alias":
		return true
	}
	return false
}

func (r *reader) stmts(list []*syntax.Stmt) []*Stmt {
	converted := make([]*Stmt, len(list))
	for i, stmt := range list {
		converted[i] = r.stmt(stmt)
	}
	return converted
}

// single converts one command with its redirections.
func (r *reader) single(from *syntax.Stmt) link {
	start := r.offset(from.Pos())
	if from.Negated {
		start = skipBlanks(r.src, start+len("!"), false)
	}
	s := &Stmt{Line: r.line(start)}
	end := start
	if from.Cmd == nil {
		s.Cmd = &Simple{}
	} else {
		s.Cmd, end = r.command(from.Cmd, s.Line), r.offset(from.Cmd.End())
	}
	for _, redirect := range from.Redirs {
		s.Redirects = append(s.Redirects, r.redirect(redirect))
		end = max(end, r.offset(redirect.Word.End()))
	}
	s.Text = r.src[start:max(start, end)]
	return link{start: start, end: end, stmt: s}
}

func (r *reader) command(from syntax.Command, line int) Command {
	switch c := from.(type) {
	case *syntax.CallExpr:
		return r.simple(c.Assigns, starts(r, c.Args), line)
	case *syntax.DeclClause:
		return r.simple(c.Assigns, append([]int{r.offset(c.Variant.Pos())}, starts(r, c.Args)...), line)
	case *syntax.Block:
		return &Block{r.stmts(c.Stmts)}
	case *syntax.Subshell:
		return &Subshell{r.stmts(c.Stmts)}
	case *syntax.IfClause:
		return r.ifClause(c)
	case *syntax.WhileClause:
		return &While{r.stmts(c.Cond), r.stmts(c.Do), c.Until}
	case *syntax.ForClause:
		return r.forClause(c, line)
	case *syntax.CaseClause:
		return r.caseClause(c)
	case *syntax.ArithmCmd:
		return parseArith(r.arithmeticText(c.Left), line)
	case *syntax.TestClause:
		return r.cond(r.offset(c.Left), line)
	}
	panic(r.errorAt(r.offset(from.Pos()), "this command is not part of Bash"))
}

func starts[T syntax.Node](r *reader, nodes []T) []int {
	offsets := make([]int, len(nodes))
	for i, node := range nodes {
		offsets[i] = r.offset(node.Pos())
	}
	return offsets
}

func (r *reader) wordText(start int) string {
	end := skipWord(r.src, start, false)
	if end <= start {
		panic(r.errorAt(start, "a word has an unclosed quotation or expansion"))
	}
	r.cover(start, end)
	return r.src[start:end]
}

func (r *reader) word(from *syntax.Word) *Word {
	start := r.offset(from.Pos())
	return parseWord(r.wordText(start), unquoted, r.line(start))
}

func (r *reader) argument(start int) *Word { return parseArgument(r.wordText(start), r.line(start)) }

func (r *reader) simple(assigns []*syntax.Assign, words []int, line int) *Simple {
	c := new(Simple)
	declares, takesArrays, read := false, false, 0
	for _, start := range append(starts(r, assigns), words...) {
		if start < read {
			continue // the library has split what is one word
		}
		var a *Assign
		if len(c.Words) == 0 || takesArrays {
			a, read = readAssign(r.src, start, line)
		}
		switch {
		case a != nil && len(c.Words) == 0:
			c.Assigns = append(c.Assigns, a)
		case a != nil && !declares && (a.Value == nil || strings.HasPrefix(a.Value.Text, "(")):
			c.Words = append(c.Words, parseWord(a.Text, unquoted, line))
		case a != nil && declares && (a.Value == nil || !hasBraces(a.Text)):
			c.Words = append(c.Words, &Word{Text: a.Text, Assign: a})
		default:
			w := r.argument(start)
			if len(c.Words) == 0 {
				declares = isDeclaration(w.Text)
				takesArrays = declares || w.Text == "eval" || w.Text == "let"
			}
			c.Words, read = append(c.Words, w), start+len(w.Text)
		}
		r.cover(start, read)
	}
	return c
}

func (r *reader) ifClause(from *syntax.IfClause) *If {
	c := &If{Cond: r.stmts(from.Cond), Then: r.stmts(from.Then)}
	if other := from.Else; other != nil && other.ThenPos.IsValid() {
		c.Else = []*Stmt{{Cmd: r.ifClause(other), Line: r.line(r.offset(other.Pos()))}}
	} else if other != nil {
		c.Else = r.stmts(other.Then)
	}
	return c
}

func (r *reader) forClause(from *syntax.ForClause, line int) Command {
	if loop, ok := from.Loop.(*syntax.CStyleLoop); ok {
		text := r.arithmeticText(loop.Lparen)
		first := indexUnquoted(text, 0, ";")
		second := indexUnquoted(text, first+1, ";")
		if second < 0 {
			panic(r.errorAt(r.offset(loop.Lparen), "`for ((` needs three expressions"))
		}
		part := func(text string) *Arith {
			return parseArith(cmp.Or(strings.TrimLeft(text, " \t\n"), "1"), line)
		}
		return &ArithFor{part(text[:first]), part(text[first+1 : second]), part(text[second+1:]), r.stmts(from.Do)}
	}
	loop := from.Loop.(*syntax.WordIter)
	c := &For{Name: r.wordText(r.offset(loop.Name.Pos())), Select: from.Select}
	if !loop.InPos.IsValid() {
		c.Words = []*Word{ParseWord(`"$@"`)}
	}
	for _, start := range starts(r, loop.Items) {
		c.Words = append(c.Words, r.argument(start))
	}
	c.Body = r.stmts(from.Do)
	return c
}

func (r *reader) caseClause(from *syntax.CaseClause) *Case {
	c := &Case{Word: r.word(from.Word)}
	for _, item := range from.Items {
		arm := CaseItem{Terminator: item.Op.String(), Body: r.stmts(item.Stmts)}
		for _, pattern := range item.Patterns {
			arm.Patterns = append(arm.Patterns, r.word(pattern))
		}
		c.Items = append(c.Items, arm)
	}
	return c
}

func (r *reader) arithmeticText(open syntax.Pos) string {
	start := r.offset(open)
	end := skipArithmetic(r.src, start)
	if end < 0 {
		panic(r.errorAt(start, "`((` has no matching `))`"))
	}
	r.cover(start, end)
	return r.src[start+2 : end-2]
}

func (r *reader) cond(start, line int) *Cond {
	cond, end := readCond(r.src, start, line)
	if cond == nil {
		panic(r.errorAt(start, "malformed conditional expression"))
	}
	r.cover(start, end)
	return cond
}

func (r *reader) redirect(from *syntax.Redirect) *Redirect {
	to := &Redirect{Op: from.Op.String(), FD: 1}
	if to.Op[0] == '<' {
		to.FD = 0
	}
	if from.N != nil {
		if name := r.wordText(r.offset(from.N.Pos())); name[0] == '{' {
			to.Variable = strings.Trim(name, "{}")
		} else {
			fd, _ := strconv.Atoi(from.N.Value)
			to.FD = min(fd, math.MaxInt32)
		}
	}
	switch from.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		to.Word = r.word(from.Word)
		to.Body = r.document(from, to.Word.Text)
	case syntax.WordHdoc:
		to.Word = r.word(from.Word)
	default:
		to.Word = r.argument(r.offset(from.Word.Pos()))
	}
	return to
}

func (r *reader) document(from *syntax.Redirect, delimiter string) *Word {
	if from.Hdoc == nil {
		return &Word{}
	}
	lineStart := func(pos syntax.Pos) int { return strings.LastIndexByte(r.src[:r.offset(pos)], '\n') + 1 }
	start, end := lineStart(from.Hdoc.Pos()), len(r.src)
	if from.ClosePos.IsValid() {
		end = max(start, lineStart(from.ClosePos))
	}
	r.cover(start, end)
	var body strings.Builder
	literal, continued := strings.ContainsAny(delimiter, `'"\`), false
	for line := range strings.Lines(r.src[start:end]) {
		if from.Op == syntax.DashHdoc && !continued {
			line = strings.TrimLeft(line, "\t")
		}
		body.WriteString(strings.TrimSuffix(line, "\n"))
		body.WriteByte('\n')
		continued = !literal && strings.HasSuffix(line, "\\\n")
	}
	if text := body.String(); literal {
		return &Word{Text: text, Constant: true, Value: text}
	}
	return parseWord(body.String(), document, r.line(start))
}
