package tree

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"
)

// A SyntaxError says why source does not parse.
type SyntaxError struct {
	Line       int
	Message    string
	Source     string // the text of that line
	Incomplete bool   // more lines could mend it

	offset int
}

func (e *SyntaxError) Error() string { return e.Message }

// A reader parses one text. Where the library refuses what Bash accepts, the
// reader shows it a copy with that part masked by filler of the same length.
type reader struct {
	src       string
	masked    []byte
	masks     []span // those not yet accounted for by a word
	base      int    // where in src the library starts
	firstLine int
	newlines  []int
}

type span struct{ start, end int }

const filler = '_'

var parsers = sync.Pool{New: func() any { return syntax.NewParser(syntax.Variant(syntax.LangBash)) }}

func newReader(source string, firstLine int) *reader {
	r := &reader{src: source, masked: []byte(source), firstLine: firstLine}
	for i := 0; i < len(source); {
		c, size := utf8.DecodeRuneInString(source[i:])
		if c == '\r' || c == 0 || c == utf8.RuneError {
			fill(r.masked[i : i+size])
		} else if c == 'l' && isLet(source, i) {
			r.masked[i] = filler
		}
		i += size
	}
	return r
}

// isLet finds the command let, whose words, redirections and comment the library
// would read as arithmetic. To hide any other "let" but a here-document's does no harm.
func isLet(s string, i int) bool {
	return strings.HasPrefix(s[i:], "let") && len(s) > i+3 && isOneOf(s[i+3], " \t") &&
		(i == 0 || isOneOf(s[i-1], metacharacters)) && !strings.HasSuffix(strings.TrimRight(s[:i], " \t-"), "<<")
}

func fill(text []byte) {
	for i := range text {
		text[i] = filler
	}
}

// Parse parses source whose first line has the given number.
func Parse(source string, firstLine int) *Program {
	r, program := newReader(source, firstLine), new(Program)
	stmts, err := r.statements()
	for {
		converted, conversionErr := r.convertLines(stmts, err == nil)
		program.Lines = append(program.Lines, converted...)
		if conversionErr != nil || err == nil {
			program.Err = conversionErr
			return program
		}
		var repaired bool
		stmts, err, repaired = r.repair(err)
		if !repaired {
			start := skipBlanks(r.src, r.base, true)
			program.Err, program.rest = err, Line{Source: r.src[start:], Number: r.line(start)}
			return program
		}
	}
}

// commandsLength returns the offset of the first ")" that closes nothing in source.
func commandsLength(source string) int {
	r := newReader(source, 1)
	for _, err := r.statements(); err != nil; {
		if strings.HasPrefix(r.src[err.offset:], ")") && !err.Incomplete && r.parsesUpTo(err.offset) {
			return err.offset - (len(r.src) - len(source))
		}
		var repaired bool
		_, err, repaired = r.repair(err)
		if !repaired {
			break
		}
	}
	return -1
}

func (r *reader) parsesUpTo(end int) bool {
	head := reader{src: r.src[:end], masked: r.masked[:end]}
	_, err := head.statements()
	return err == nil
}

// statements runs the library from base on, up to its first error.
func (r *reader) statements() (stmts []*syntax.Stmt, failure *SyntaxError) {
	parser := parsers.Get().(*syntax.Parser)
	defer parsers.Put(parser)
	for stmt, err := range parser.StmtsSeq(strings.NewReader(string(r.masked[r.base:]))) {
		if err != nil && failure == nil {
			failure = r.libraryError(err)
		} else if failure == nil {
			stmts = append(stmts, stmt)
		}
	}
	return stmts, failure
}

func (r *reader) libraryError(err error) *SyntaxError {
	offset, message := r.base, err.Error()
	if e, ok := errors.AsType[syntax.ParseError](err); ok {
		offset, message = r.offset(e.Pos), e.Text
	} else if e, ok := errors.AsType[syntax.LangError](err); ok {
		offset, message = r.offset(e.Pos), e.Feature+" are not part of Bash"
	}
	failure := r.errorAt(offset, message)
	failure.Incomplete = syntax.IsIncomplete(err)
	return failure
}

func (r *reader) errorAt(offset int, message string) *SyntaxError {
	text := r.src[strings.LastIndexByte(r.src[:offset], '\n')+1 : lineEnd(r.src, offset)]
	return &SyntaxError{Line: r.line(offset), Message: message, Source: text, offset: offset}
}

func (r *reader) offset(pos syntax.Pos) int { return min(r.base+int(pos.Offset()), len(r.src)) }

func (r *reader) line(offset int) int {
	if r.newlines == nil {
		for i := 0; i <= len(r.src); i++ {
			i = lineEnd(r.src, i)
			r.newlines = append(r.newlines, i)
		}
	}
	before, _ := slices.BinarySearch(r.newlines, offset)
	return r.firstLine + before
}

// convertLines converts the statements that make up whole lines, and moves base
// past them. Unless they are all, the last line waits for the error after it.
func (r *reader) convertLines(stmts []*syntax.Stmt, all bool) (lines []Line, failure *SyntaxError) {
	next := r.base
	defer func() {
		r.base = next
		if recovered := recover(); recovered != nil {
			failure, _ = recovered.(*SyntaxError)
			if failure == nil {
				panic(recovered)
			}
		}
	}()
	first, end := 0, 0
	for i, stmt := range stmts {
		end = max(end, r.offset(stmt.End()))
		following := len(r.src)
		if i+1 < len(stmts) {
			following = r.offset(stmts[i+1].Pos())
			if following < end || !strings.Contains(strings.ReplaceAll(r.src[end:following], "\\\n", ""), "\n") {
				continue
			}
		} else if !all {
			break
		}
		start := r.offset(stmts[first].Pos())
		body := r.stmts(stmts[first : i+1])
		r.checkMasks(following)
		lines = append(lines, Line{body, r.src[start:following], r.line(start)})
		first, next = i+1, following
	}
	if !all && first < len(stmts) && r.endsLine(stmts[first:], end) {
		start := r.offset(stmts[first].Pos())
		lines = append(lines, Line{r.stmts(stmts[first:]), r.src[start:end], r.line(start)})
		next = end
	}
	return lines, nil
}

// endsLine reports whether nothing else belongs to the line of statements that end at end.
func (r *reader) endsLine(stmts []*syntax.Stmt, end int) bool {
	rest := r.src[skipBlanks(r.src, end, false):]
	hasDocument := strings.Contains(r.src[r.offset(stmts[0].Pos()):end], "<<")
	return rest != "" && (rest[0] == '\n' || rest[0] == '#') && !hasDocument
}

// cover records that src[start:end] has been read, masked or not.
func (r *reader) cover(start, end int) {
	if len(r.masks) > 0 {
		r.masks = slices.DeleteFunc(r.masks, func(m span) bool { return start <= m.start && m.end <= end })
	}
}

// checkMasks makes sure that no mask has hidden code which was then never read.
func (r *reader) checkMasks(end int) {
	for _, m := range r.masks {
		if m.start < end {
			panic(r.errorAt(m.start, "unexpected `"+r.src[m.start:m.end]+"`"))
		}
	}
}
