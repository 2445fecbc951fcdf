package tree

import (
	"strconv"
	"strings"
)

// A printer lays commands out as Bash's declare -f does.
type printer struct {
	strings.Builder
	depth     int
	documents []*Redirect // here-documents whose bodies are due
}

// String returns the function's definition, from its name on.
func (f *Function) String() string {
	var p printer
	p.function(f)
	p.flushDocuments()
	return p.String()
}

// String returns the statement as $BASH_COMMAND and jobs show it.
func (s *Stmt) String() string {
	var p printer
	p.command(s.Cmd)
	p.redirects(s)
	return p.String()
}

func (p *printer) print(texts ...string) {
	for _, text := range texts {
		p.WriteString(text)
	}
}

func (p *printer) flushDocuments() {
	for _, r := range p.documents {
		p.print("\n", r.Body.Text, r.Word.Value)
	}
	if len(p.documents) > 0 {
		p.print("\n")
	}
	p.documents = nil
}

func (p *printer) newline() {
	p.flushDocuments()
	p.print("\n", strings.Repeat("    ", p.depth))
}

// terminate ends a statement, unless "&" or a here-document does.
func (p *printer) terminate() {
	if len(p.documents) == 0 && !strings.HasSuffix(p.String(), " &") {
		p.print(";")
	}
}

func (p *printer) list(stmts []*Stmt) {
	for i, s := range stmts {
		if i > 0 && stmts[i-1].Background && len(p.documents) == 0 {
			p.print(" ")
		} else if i > 0 {
			p.terminate()
			p.newline()
		}
		p.stmt(s)
	}
}

// body prints indented statements between two lines.
func (p *printer) body(stmts []*Stmt, terminated bool, closer string) {
	p.depth++
	p.newline()
	p.list(stmts)
	if terminated {
		p.terminate()
	}
	p.depth--
	p.newline()
	p.print(closer)
}

func (p *printer) stmt(s *Stmt) {
	if s.Negated {
		p.print("! ")
	}
	p.command(s.Cmd)
	p.redirects(s)
	if s.Background {
		p.print(" &")
	}
}

func (p *printer) redirects(s *Stmt) {
	for _, r := range s.Redirects {
		p.print(" ")
		duplicates := r.Op == ">&" || r.Op == "<&"
		if r.Variable != "" {
			p.print("{", r.Variable, "}")
		} else if usual := r.FD == 0 && r.Op[0] == '<' || r.FD == 1 && r.Op[0] != '<'; !usual || duplicates && isDigit(r.Word.Text[0]) {
			p.print(strconv.Itoa(r.FD))
		}
		p.print(r.Op)
		if r.Body != nil {
			p.documents = append(p.documents, r)
		} else if !duplicates {
			p.print(" ")
		}
		p.print(r.Word.Text)
	}
}

func (p *printer) words(words []*Word, separator string) {
	for i, w := range words {
		if i > 0 {
			p.print(separator)
		}
		p.print(w.Text)
	}
}

func (p *printer) command(command Command) {
	switch c := command.(type) {
	case *Simple:
		var words []*Word
		for _, a := range c.Assigns {
			words = append(words, &Word{Text: a.Text})
		}
		p.words(append(words, c.Words...), " ")
	case *Pipeline:
		for i, stage := range c.Stages {
			if i > 0 {
				p.operator("|")
			}
			p.stmt(stage)
		}
	case *AndOr:
		p.stmt(c.Left)
		if c.And {
			p.operator("&&")
		} else {
			p.operator("||")
		}
		p.stmt(c.Right)
	case *Arith:
		p.print("((", c.Text, "))")
	case *Cond:
		p.print("[[ ", c.String(), " ]]")
	case *Function:
		p.print("function ")
		p.function(c)
	case *Timed:
		p.print("time ")
		if c.POSIX {
			p.print("-p ")
		}
		if c.Stmt != nil {
			p.stmt(c.Stmt)
		}
	case *Coproc:
		p.print("coproc ")
		if c.Name != "COPROC" {
			p.print(c.Name, " ")
		}
		p.stmt(c.Stmt)
	default:
		p.compound(c)
	}
}

func (p *printer) operator(op string) {
	p.print(" ", op)
	p.flushDocuments()
	p.print(" ")
}

func (p *printer) header(keyword string, cond []*Stmt, then string) {
	p.print(keyword, " ")
	p.list(cond)
	p.terminate()
	p.closingWord(then)
}

func (p *printer) closingWord(word string) {
	p.flushDocuments()
	p.print(" ", word)
}

func (p *printer) compound(command Command) {
	switch c := command.(type) {
	case *Block:
		p.print("{ ")
		p.body(c.Body, false, "}")
	case *Subshell:
		p.print("( ")
		p.list(c.Body)
		p.closingWord(")")
	case *If:
		p.header("if", c.Cond, "then")
		if c.Else == nil {
			p.body(c.Then, true, "fi")
		} else {
			p.body(c.Then, true, "else")
			p.body(c.Else, true, "fi")
		}
	case *While:
		if c.Until {
			p.header("until", c.Cond, "do")
		} else {
			p.header("while", c.Cond, "do")
		}
		p.body(c.Body, true, "done")
	case *For:
		p.print(c.Header(), ";")
		p.loopBody(c.Body)
	case *ArithFor:
		p.print("for ((", c.Init.Text, "; ", c.Cond.Text, "; ", c.Step.Text, "))")
		p.loopBody(c.Body)
	case *Case:
		p.caseClause(c)
	}
}

// Header returns the loop's first line.
func (c *For) Header() string {
	var p printer
	if c.Select {
		p.print("select ", c.Name, " in ")
	} else {
		p.print("for ", c.Name, " in ")
	}
	p.words(c.Words, " ")
	return p.String()
}

func (p *printer) loopBody(body []*Stmt) {
	p.newline()
	p.print("do")
	p.body(body, true, "done")
}

func (p *printer) caseClause(c *Case) {
	p.print("case ", c.Word.Text, " in ")
	p.depth++
	for _, item := range c.Items {
		p.newline()
		p.words(item.Patterns, " | ")
		p.print(")")
		p.body(item.Body, false, item.Terminator)
	}
	p.depth--
	p.newline()
	p.print("esac")
}

func (p *printer) function(f *Function) {
	p.print(f.Name, " () ")
	p.newline()
	if _, ok := f.Body.Cmd.(*Block); ok {
		p.stmt(f.Body)
	} else {
		p.compound(&Block{[]*Stmt{f.Body}})
	}
}

// String returns the condition without its brackets.
func (c *Cond) String() string {
	switch {
	case c.Op == "(":
		return "( " + c.Left.String() + " )"
	case c.Op == "!":
		return "! " + c.Left.String()
	case c.Left != nil:
		return c.Left.String() + " " + c.Op + " " + c.Right.String()
	case c.Y != nil:
		return c.X.Text + " " + c.Op + " " + c.Y.Text
	}
	return c.Op + " " + c.X.Text
}
