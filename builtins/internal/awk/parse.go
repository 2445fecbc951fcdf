package awk

import (
	"fmt"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/shell/command"
)

type parser struct {
	programText
	tokens  []token
	program *program
	globals map[string]bool // the variables named so far

	parameters       []string // of the function being read
	section          string   // BEGIN, function and the like; empty in an ordinary rule
	loops, switches  int
	greaterRedirects bool // in the items of a print, outside any parentheses
}

func parse(text programText) *program {
	p := parser{programText: text, tokens: tokenize(text), globals: map[string]bool{}}
	p.program = &program{special: map[string][]*node{}, functions: map[string]definition{}}
	for p.skipTerminators(); p.peek().kind != endToken; p.skipTerminators() {
		p.item()
	}
	return p.program
}

func (p *parser) peek() *token { return &p.tokens[0] }

func (p *parser) advance() *token {
	t := p.peek()
	p.require(t.kind != endToken)
	p.tokens = p.tokens[1:]
	return t
}

func (p *parser) symbolAt(ahead int) string {
	if ahead < len(p.tokens) && p.tokens[ahead].kind == symbolToken {
		return p.tokens[ahead].text
	}
	return ""
}

func (p *parser) at(symbols ...string) bool { return slices.Contains(symbols, p.symbolAt(0)) }

func (p *parser) accept(symbol string) bool {
	found := p.symbolAt(0) == symbol
	if found {
		p.advance()
	}
	return found
}

func (p *parser) expect(symbol string) { p.require(p.accept(symbol)) }

func (p *parser) require(condition bool) {
	switch {
	case condition:
	case p.peek().kind == endToken || p.at("\n"):
		p.fail("unexpected newline or end of string")
	default:
		p.fail("syntax error")
	}
}

func (p *parser) fail(format string, args ...any) {
	panic(p.syntaxError(p.peek().offset, fmt.Sprintf(format, args...)))
}

func refuse(what, instead string) { panic(failure{command.Unsupported(what, instead)}) }

func (p *parser) skipNewlines() {
	for p.accept("\n") {
	}
}

func (p *parser) skipTerminators() {
	for p.accept("\n") || p.accept(";") {
	}
}

func (p *parser) node(o op, text string, args ...*node) *node {
	return &node{op: o, text: text, args: args, line: p.peek().line}
}

func (p *parser) item() {
	p.section, p.parameters = "", nil
	switch {
	case p.at("BEGIN", "END", "BEGINFILE", "ENDFILE"):
		p.section = p.advance().text
		p.program.special[p.section] = append(p.program.special[p.section], p.block())
	case p.accept("function") || p.accept("func"):
		p.function()
	case p.at("@") && p.tokens[1].kind == nameToken:
		refuse("@"+p.tokens[1].text, "give each source file with -f, and edit in place with -i inplace")
	default:
		p.rule()
	}
}

func (p *parser) rule() {
	var r rule
	if !p.at("{") {
		r.pattern = p.expression()
		if p.accept(",") {
			p.skipNewlines()
			r.until = p.expression()
		}
	}
	if p.at("{") {
		r.action = p.block()
	} else {
		r.action = p.node(printOp, "", nil)
		p.require(p.at("\n", ";") || p.peek().kind == endToken)
	}
	p.program.rules = append(p.program.rules, r)
}

func (p *parser) function() {
	p.section = "function"
	if t := p.peek(); t.kind == builtinToken {
		if isStandardFunction(t.text) {
			p.fail("`%s' is a built-in function, it cannot be redefined", t.text)
		}
		p.reclassify(t.text, callToken, len(p.tokens))
	}
	p.require(p.peek().kind == nameToken || p.peek().kind == callToken)
	name := p.advance().text
	if _, defined := p.program.functions[name]; defined || isSpecial(name) {
		p.fail("function name `%s' previously defined", name)
	}
	var parameters []string
	for p.expect("("); !p.accept(")"); p.skipNewlines() {
		if len(parameters) > 0 {
			p.expect(",")
			p.skipNewlines()
		}
		if t := p.peek(); t.kind == builtinToken && !isStandardFunction(t.text) {
			p.reclassify(t.text, nameToken, p.functionEnd())
		}
		p.require(p.peek().kind == nameToken)
		if parameter := p.peek().text; parameter == name || isSpecial(parameter) || slices.Contains(parameters, parameter) {
			p.fail("function `%s': parameter `%s' repeats a name", name, parameter)
		}
		parameters = append(parameters, p.advance().text)
	}
	p.skipNewlines()
	p.parameters = parameters
	p.program.functions[name] = definition{parameters, p.block()}
}

// isStandardFunction reports whether POSIX reserves a built-in function's name.
func isStandardFunction(name string) bool {
	return strings.Contains(" length substr index split sub gsub match sprintf tolower toupper"+
		" sin cos atan2 exp log sqrt int rand srand system close fflush ", " "+name+" ")
}

// reclassify lets a program take the name of an extension, in the next count tokens.
func (p *parser) reclassify(name string, kind tokenKind, count int) {
	for i := range count {
		if t := &p.tokens[i]; t.kind == builtinToken && t.text == name {
			t.kind = kind
		}
	}
}

func (p *parser) functionEnd() int {
	depth := 0
	for i := range p.tokens {
		switch p.symbolAt(i) {
		case "{":
			depth++
		case "}":
			depth--
			if depth == 0 {
				return i
			}
		}
	}
	return len(p.tokens)
}

func (p *parser) block() *node {
	p.expect("{")
	block := p.statementsUntil("}")
	p.expect("}")
	return block
}

func (p *parser) statementsUntil(ends ...string) *node {
	block := p.node(blockOp, "")
	for p.skipTerminators(); !p.at(ends...); p.skipTerminators() {
		block.args = append(block.args, p.statement())
	}
	return block
}

func (p *parser) statement() (n *node) {
	line := p.peek().line
	switch {
	case p.at("{"):
		n = p.block()
	case p.accept(";"):
		n = p.node(blockOp, "")
	case p.accept("if"):
		n = p.ifStatement()
	case p.accept("while"):
		n = p.node(loopOp, "", nil, p.condition(), nil, p.loopBody())
	case p.accept("do"):
		body := p.loopBody()
		p.skipTerminators()
		p.expect("while")
		n = p.node(doOp, "", body, p.condition())
	case p.accept("for"):
		n = p.forStatement()
	case p.accept("switch"):
		n = p.switchStatement()
	default:
		n = p.simpleStatement()
		p.require(p.at("}") || p.accept(";") || p.accept("\n"))
	}
	n.line = line
	return n
}

func (p *parser) condition() *node {
	p.expect("(")
	n := p.expression()
	p.expect(")")
	return n
}

func (p *parser) body() *node {
	p.skipNewlines()
	return p.statement()
}

func (p *parser) loopBody() *node {
	p.loops++
	defer func() { p.loops-- }()
	return p.body()
}

func (p *parser) ifStatement() *node {
	n := p.node(ifOp, "", p.condition(), p.body(), nil)
	p.skipNewlines()
	if p.accept("else") {
		n.args[2] = p.body()
	}
	return n
}

func (p *parser) forStatement() *node {
	p.expect("(")
	n := p.node(loopOp, "", nil, nil, nil, nil)
	if !p.at(";") {
		n.args[0] = p.simpleStatement()
	}
	if start := n.args[0]; start != nil && start.op == discardOp && p.at(")") {
		test := start.args[0]
		p.require(test.op == inOp && test.args[0].op == variableOp)
		p.advance()
		return p.node(forInOp, "", test.args[0], test.args[1], p.loopBody())
	}
	p.expect(";")
	p.skipNewlines()
	if !p.at(";") {
		n.args[1] = p.expression()
	}
	p.expect(";")
	p.skipNewlines()
	if !p.at(")") {
		n.args[2] = p.simpleStatement()
	}
	p.expect(")")
	n.args[3] = p.loopBody()
	return n
}

func (p *parser) switchStatement() *node {
	n := p.node(switchOp, "", p.condition())
	p.skipNewlines()
	p.expect("{")
	p.switches++
	for p.skipNewlines(); !p.accept("}"); {
		var label *node
		if !p.accept("default") {
			p.expect("case")
			p.require(p.peek().kind != nameToken)
			label = p.unary()
		}
		p.expect(":")
		n.args = append(n.args, p.node(caseOp, "", label, p.statementsUntil("case", "default", "}")))
	}
	p.switches--
	return n
}

func (p *parser) atStatementEnd() bool { return p.at(";", "\n", "}") }

func (p *parser) simpleStatement() *node {
	switch word := p.symbolAt(0); word {
	case "print", "printf":
		return p.printStatement()
	case "delete":
		p.advance()
		target := p.primary()
		p.require(target.op == variableOp || target.op == elementOp)
		return p.node(deleteOp, "", target)
	case "break", "continue", "next", "nextfile":
		p.checkJump(word)
		return p.node(jumpOp, p.advance().text)
	case "exit", "return":
		p.checkJump(word)
		n := p.node(exitOp, "", nil)
		p.advance()
		if word == "return" {
			n.op = returnOp
		}
		if !p.atStatementEnd() {
			n.args[0] = p.expression()
		}
		return n
	}
	return p.node(discardOp, "", p.expression())
}

func (p *parser) checkJump(word string) {
	switch inRecord := p.section == "" || p.section == "function"; {
	case word == "break" && p.loops+p.switches == 0, word == "continue" && p.loops == 0:
		p.fail("`%s' is not allowed outside a loop", word)
	case word == "return" && p.section != "function":
		p.fail("`return' used outside function context")
	case word == "next" && !inRecord, word == "nextfile" && !inRecord && p.section != "BEGINFILE":
		p.fail("`%s' used in %s action", word, p.section)
	}
}

func (p *parser) printStatement() *node {
	n := p.node(printOp, "", nil)
	if p.advance().text == "printf" {
		n.op = printfOp
	}
	p.greaterRedirects = true
	if !p.atStatementEnd() && !p.at(">", ">>", "|", ")") {
		items := p.list()
		if len(items) == 1 && items[0].op == groupOp {
			items = items[0].args
		}
		n.args = append(n.args, items...)
	}
	if p.at(">", ">>", "|") {
		n.text = p.advance().text
		n.args[0] = p.binary(concatLevel)
	}
	p.greaterRedirects = false
	return n
}
