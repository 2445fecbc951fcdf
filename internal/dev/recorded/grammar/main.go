// Grammar writes scripts that combine Bash's lists, pipelines, compound commands and
// function definitions at random, as a file of cases to be recorded.
//
//	go run ./internal/dev/recorded/grammar -seed 1 -n 300 > testdata/cases/bash-grammar.txtar
//
// What a script prints shows how it was grouped: which commands ran, what each
// read, which ran in a subshell, and which functions came to exist.
package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
)

// The command t NAME STATUS prints its name and all its input, so that the stages of a
// pipeline act in order. No stage fails for want of a reader, which would be a race.
const (
	prologue = `t() { local i; read -rd '' i || :; s+=$1; echo "$1(${i//$'\n'/ })" 2>&- || :; return $2; }; trap '' PIPE; TIMEFORMAT=timed`
	epilogue = `echo "$? ${PIPESTATUS[*]} $s"; for f in $(compgen -A function f); do $f || echo $f=$?; done`
)

type generator struct {
	*rand.Rand
	names int
}

func main() {
	seed := flag.Uint64("seed", 1, "the same seed gives the same scripts")
	count := flag.Int("n", 300, "how many scripts")
	flag.Parse()
	fmt.Printf("How commands are grouped. From internal/dev/recorded/grammar -seed %d -n %d.\n", *seed, *count)
	for i := range *count {
		g := &generator{Rand: rand.New(rand.NewPCG(*seed, uint64(i)))}
		options := g.pick("", "", "", "; set -e", "; set -o pipefail", "; trap 'e+=E' ERR")
		fmt.Printf("-- script %d --\n%s%s\n%s\n%s; echo $e\n", i, prologue, options, g.list(1+i%2), epilogue)
	}
}

func (g *generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *generator) name(prefix string) string {
	g.names++
	return fmt.Sprint(prefix, g.names)
}

// series joins one or more parts. Each further one is a third as likely.
func (g *generator) series(part func() string, separators ...string) string {
	text := part()
	for g.IntN(3) == 0 {
		text += g.pick(separators...) + part()
	}
	return text
}

func (g *generator) list(depth int) string {
	return g.series(func() string { return g.andOr(depth) + g.pick("", "", "", "", "", " & wait $!") }, "; ", "\n", " # note\n")
}

func (g *generator) andOr(depth int) string {
	return g.series(func() string { return g.pipeline(depth) }, " && ", " || ", " &&\n", " \\\n|| ")
}

func (g *generator) pipeline(depth int) string {
	prefix := ""
	if g.IntN(4) == 0 {
		prefix = g.pick("! ", "! ", "! ", "time ", "time ", "! time ", "time ! ", "! ! ")
	}
	return prefix + g.series(func() string { return g.command(depth) }, " | ", " | ", " |\n", " |& ")
}

func (g *generator) command(depth int) string {
	switch kind := g.IntN(8); {
	case depth > 0 && kind < 2:
		return g.compound(depth-1) + g.redirection()
	case depth > 0 && kind < 4:
		head := fmt.Sprintf(g.pick("%s() ", "%s ()\n", "function %s ", "function %s() "), g.name("f"))
		return head + g.compound(depth-1) + g.redirection()
	case kind == 7:
		return g.pick("s+=x", "let 1", "let 0", "export v=1", "declare v", ">/dev/null", "[[ a ]]", "((0))") + g.redirection()
	}
	return g.redirection() + " t " + g.name("") + g.pick(" 0", " 0", " 1", " 2") + g.redirection()
}

func (g *generator) compound(depth int) string {
	form := g.pick("{ L; }", "{ L; }", "{\nL\n}", "( L )", "if L; then L; fi", "if L; then L; elif L; then L; else L; fi",
		"for i in 1 2; do L; done", "for ((i = 0; i < 1; i++)) { L; break; }", "while L; do L; break; done",
		"until L\ndo L; break; done", "case a in a) L;; esac", "case a in (a) L ;& b) L\nesac", "[[ -n $s ]]", "((1))")
	parts := strings.Split(form, "L")
	for i := range len(parts) - 1 {
		parts[i] += g.list(depth)
	}
	return strings.Join(parts, "")
}

func (g *generator) redirection() string {
	if g.IntN(6) > 0 {
		return ""
	}
	return g.pick(" >/dev/null", " 2>/dev/null", " 2>&1", " <<<in", " </dev/null", " &>/dev/null")
}
