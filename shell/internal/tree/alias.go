package tree

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// ExpandAliases replaces the aliases that stand where source has a command.
func ExpandAliases(source string, aliases map[string]string) string {
	return expandAliases(source, aliases, nil)
}

func expandAliases(source string, aliases map[string]string, active []string) string {
	var out strings.Builder
	done := 0
	for _, at := range commandStarts(source) {
		for at >= done {
			end := skipWord(source, at, false)
			name := source[at:max(at, end)]
			value, found := aliases[name]
			if !found || slices.Contains(active, name) {
				break
			}
			out.WriteString(source[done:at])
			out.WriteString(expandAliases(value, aliases, append(slices.Clip(active), name)))
			done = end
			if strings.HasSuffix(value, " ") || strings.HasSuffix(value, "\t") {
				at = skipBlanks(source, end, false)
			}
		}
	}
	return out.String() + source[done:]
}

// commandStarts returns where each command's name is. An alias's value need not
// parse, but has one at its start.
func commandStarts(source string) []int {
	offsets := []int{skipBlanks(source, 0, false)}
	r := newReader(source, 1)
	stmts, _ := r.statements()
	for _, stmt := range stmts {
		syntax.Walk(stmt, func(node syntax.Node) bool {
			if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
				offsets = append(offsets, r.offset(call.Args[0].Pos()))
			}
			_, isWord := node.(*syntax.Word)
			return !isWord
		})
	}
	slices.Sort(offsets)
	return slices.Compact(offsets)
}

// Mend parses the rest of a program again with aliases in the line that failed,
// since an alias may hold a keyword. It returns nil if that line still fails.
func (p *Program) Mend(expand func(source string) string) *Program {
	end := lineEnd(p.rest.Source, 0)
	first := p.rest.Source[:end]
	if expanded := expand(first); expanded != first {
		if mended := Parse(expanded+p.rest.Source[end:], p.rest.Number); len(mended.Lines) > 0 {
			// Its aliases have been expanded, and must not be again.
			mended.Lines[0].Source = ""
			return mended
		}
	}
	return nil
}

// ParsesWithOwnAliases reports whether the aliases that a program defines in
// plain words would mend all its errors.
func (p *Program) ParsesWithOwnAliases() bool {
	aliases := map[string]string{}
	for p != nil && p.Err != nil {
		for _, line := range p.Lines {
			for _, s := range line.Stmts {
				collectAliases(s, aliases)
			}
		}
		p = p.Mend(func(source string) string { return ExpandAliases(source, aliases) })
	}
	return p != nil
}

func collectAliases(s *Stmt, aliases map[string]string) {
	if c, ok := s.Cmd.(*Simple); ok && len(c.Words) > 0 && c.Words[0].Text == "alias" {
		for _, w := range c.Words[1:] {
			if a := w.Assign; a != nil && a.Value != nil && a.Value.Constant {
				aliases[a.Name] = a.Value.Value
			}
		}
	}
}
