// Package sed parses and runs the scripts of GNU sed.
package sed

import (
	"fmt"

	"github.com/toolpipe/toolpipe/internal/text/regex"
)

// Options are sed's flags.
type Options struct {
	Quiet, Extended, Separate, Unbuffered bool
	POSIX, Sandbox                        bool
	Bytes                                 bool // the C locale
	Delim                                 byte
	Width                                 int // for l

	InPlace, FollowLinks bool
	Backup               string // a suffix, or a name in which * is the file's
}

// A Piece is the text of one -e or -f.
type Piece struct {
	Text string
	File string // empty for -e
}

// Fatal is an error that ends sed with [StatusFatal].
type Fatal string

func (f Fatal) Error() string { return string(f) }

func fatalf(format string, args ...any) error { return Fatal(fmt.Sprintf(format, args...)) }

// The exit statuses other than 1, which is for a bad script.
const (
	statusUnreadable = 2
	StatusFatal      = 4
)

// A Script is ready to run, once.
type Script struct {
	opts  Options
	steps []step
}

// A step is one command with its addresses.
type step struct {
	name        byte
	first, last *address
	negated     bool

	text   string // a, i and c: with its newline; otherwise a label, a file or a command line
	number int    // q, Q and l; for b, t, T and {, the step to go to
	subst  *substitution
	chars  *translation

	state   rangeState
	endLine int // of a range that ends in +N or ~N
}

type rangeState uint8

const (
	rangeWaiting rangeState = iota
	rangeOpen
	rangeClosed
)

type addressKind uint8

const (
	atLine     addressKind = iota // N
	atLast                        // $
	atMatch                       // /RE/
	atEvery                       // FIRST~STEP
	atDistance                    // +N
	atMultiple                    // ~N
)

type address struct {
	kind       addressKind
	line, step int
	re         *regex.Regexp // nil stands for the last one used
}

type substitution struct {
	re          *regex.Regexp // nil stands for the last one used
	parts       []replacementPart
	highest     int // the highest group that parts refer to
	changesCase bool
	nth         int
	global      bool
	print, eval bool
	printFirst  bool // p came before e
	file        string
}

// A replacementPart is a change of case, or else a group, or else text.
type replacementPart struct {
	letterCase byte // U, L, u, l or E
	group      int  // or -1
	text       string
}
