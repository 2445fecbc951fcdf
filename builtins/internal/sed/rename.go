package sed

import (
	"strings"

	"github.com/toolpipe/toolpipe/internal/text/regex"
	"github.com/toolpipe/toolpipe/shell/command"
)

// CutRename reads one s/REGEX/TEXT/FLAGS of tar's --transform, and the semicolon after it.
func CutRename(script string) (rename func(name string) string, rest string, err error) {
	p := parser{text: script, pieces: []Piece{{Text: script}}}
	isSubstitution, delim := p.eat("s"), p.delimiter()
	pattern, closed := p.delimited(delim, true)
	replacement, closedToo := p.delimited(delim, false)
	flags, rest, _ := strings.Cut(script[p.pos:], ";")
	if !isSubstitution || !closed || !closedToo || strings.Trim(flags, "gixSH") != "" {
		return nil, "", command.Unsupported("this --transform", "write s/REGEX/TEXT/ with the flags g, i or x")
	}
	opts := regex.Options{FoldCase: strings.Contains(flags, "i")}
	if strings.Contains(flags, "x") {
		opts.Syntax = regex.Extended
	}
	s := &substitution{nth: 1, global: strings.Contains(flags, "g")}
	s.readReplacement(replacement)
	s.re, err = regex.Compile(pattern, opts)
	return func(name string) string {
		m := machine{Script: &p.Script, pattern: space{text: []byte(name)}}
		m.substitute(s)
		return string(m.pattern.text)
	}, rest, err
}
