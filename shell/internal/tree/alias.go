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
