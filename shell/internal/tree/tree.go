// Package tree turns Bash source into the tree that the shell runs.
//
// mvdan.cc/sh finds the statements. Words, subscripts, arithmetic and conditions
// are then read from the source text, because Bash gives them their meaning only
// when it expands them. A tree is safe for concurrent use.
package tree

import (
	"sync/atomic"

	"github.com/toolpipe/toolpipe/shell/internal/arith"
)

// A Program is parsed source.
type Program struct {
	Lines []Line       // up to the first error
	Err   *SyntaxError // nil if all of it parsed

	rest Line // the source after Lines, if there is an error
}

// A Line is what Bash reads before it runs any of it: statements up to a newline
// that ends one. An error in an expansion abandons the rest of its Line.
type Line struct {
	Stmts  []*Stmt
	Source string
	Number int
}

// A Stmt is a command with its redirections.
type Stmt struct {
	Cmd                 Command
	Redirects           []*Redirect
	Negated, Background bool
	Line                int
	Text                string // as written
}

// A Command is a pointer to one of the types below.
type Command any

// The commands.
type (
	Simple struct {
		Assigns []*Assign
		Words   []*Word
	}
	Pipeline struct{ Stages []*Stmt }
	AndOr    struct {
		Left, Right *Stmt
		And         bool
	}
	Block    struct{ Body []*Stmt }
	Subshell struct{ Body []*Stmt }
	If       struct{ Cond, Then, Else []*Stmt }
	While    struct {
		Cond, Body []*Stmt
		Until      bool
	}
	For struct {
		Name   string
		Words  []*Word
		Body   []*Stmt
		Select bool
	}
	ArithFor struct {
		Init, Cond, Step *Arith
		Body             []*Stmt
	}
	Case struct {
		Word  *Word
		Items []CaseItem
	}
	Function struct {
		Name string
		Body *Stmt
	}
	Timed struct {
		Stmt  *Stmt // may be nil
		POSIX bool
	}
	Coproc struct {
		Name string
		Stmt *Stmt
	}
)

// A CaseItem is one arm of a case statement.
type CaseItem struct {
	Patterns   []*Word
	Body       []*Stmt
	Terminator string // ";;", ";&" or ";;&"
}

// A Cond is [[ … ]] or a part of it. Op is "&&", "||", "!" or "(" with Left and
// perhaps Right, or else a test of X and perhaps Y.
type Cond struct {
	Op          string
	Left, Right *Cond
	X, Y        *Word
}

// An Arith is an arithmetic expression, as a command or inside a word.
type Arith struct {
	Text string
	Expr *arith.Expr // nil if the text has to be expanded first
	Word *Word
}

// A Redirect is one redirection.
type Redirect struct {
	Op       string
	FD       int    // as written, or else the operator's own
	Variable string // the name in {name}>file
	Word     *Word
	Body     *Word // a here-document's
}

// An Assign is NAME=VALUE in any of its forms.
type Assign struct {
	Name      string
	Subscript *Subscript
	Append    bool
	Value     *Word // nil for an array
	Elements  []Element
	Text      string
}

// An Element is one word of NAME=(…).
type Element struct {
	Subscript *Subscript // nil without [KEY]=
	Append    bool
	Value     *Word
}

// A Word is a shell word.
type Word struct {
	Text  string // as written
	Parts []Part

	// Constant says that the word always gives the one field Value.
	Constant bool
	Value    string

	Braces bool    // it needs brace expansion
	Assign *Assign // set for NAME=VALUE after declare and its kin

	// Memo is for the shell to keep the pattern that it last made of the word.
	Memo atomic.Value
}

// A Part is a pointer to one of the types below, to a [Param] or to an [Arith].
type Part any

// The parts of words.
type (
	Text struct {
		Value  string
		Quoted bool
	}
	DoubleQuoted struct{ Parts []Part }
	Tilde        struct{ Prefix string }
	Substitution struct {
		Kind    byte // '$' for a command, '<' or '>' for a process
		Program func() *Program
	}
	// Malformed is an expansion that fails when it is reached.
	Malformed struct{ Message string }
)

// A Param is a parameter expansion.
type Param struct {
	Text      string
	Name      string
	Position  int // the number that Name is, or -1
	Subscript *Subscript

	Indirect, Length bool
	Prefix           byte // '@' or '*' in ${!name@}

	Op            string // such as ":-", "##", "//", ":" or "@Q"
	Arg, With     *Word
	Offset, Count *Arith
}

// A Subscript is the text between brackets. It is a Key or an Index according
// to the array that it turns out to be used on.
type Subscript struct {
	Text  string
	key   atomic.Pointer[Word]
	index atomic.Pointer[Arith]
}

// All reports whether the subscript is @ or *. It may be nil.
func (s *Subscript) All() bool { return s != nil && (s.Text == "@" || s.Text == "*") }

// Key returns the subscript as an associative array reads it.
func (s *Subscript) Key() *Word {
	if s.key.Load() == nil {
		s.key.Store(ParseWord(s.Text))
	}
	return s.key.Load()
}

// Index returns the subscript as an indexed array reads it.
func (s *Subscript) Index() *Arith {
	if s.index.Load() == nil {
		s.index.Store(parseArith(s.Text, 1))
	}
	return s.index.Load()
}
