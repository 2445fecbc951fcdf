package capabilities

import (
	"cmp"
	"encoding/json"
	"strings"
	"sync"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/shape"
	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/spelling"
	"github.com/toolpipe/toolpipe/capabilities/internal/check/rulebook"
	"github.com/toolpipe/toolpipe/capabilities/internal/check/schema"
	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/policy"
)

// A tool works out its rules and its command line when they are first needed.
type tool struct {
	*source.Tool
	server  *server
	catalog *catalog
	command string
	reads   bool // its server says so, and always has

	ruled     sync.Once
	ruling    *rulebook.ToolRules
	leftOut   string // the config key that takes it away
	compiled  sync.Once
	parser    *schema.Command
	listed    sync.Once
	usageLine string
}

// shortName is the part of the command after the dot.
func (t *tool) shortName() string { return t.command[len(t.server.name)+1:] }

func (t *tool) rules() *rulebook.ToolRules {
	t.ruled.Do(func() {
		t.leftOut = t.server.leavesOut(t.Tool)
		t.ruling = t.catalog.terms.book.Tool(t.reads, t.command, t.server.name+"."+spelling.Safe(t.Name))
		// A resource may be the very thing that a rule on the server's tools keeps from a script.
		if s := t.server; t.Kind == source.StandIn {
			t.ruling.Guard(s.name, t.catalog.ownRules(), len(s.include)+len(s.exclude) > 0)
		}
	})
	return t.ruling
}

// denied reports whether no call of the tool can be sent.
func (t *tool) denied() bool { return t.rules().Decision == policy.Deny || t.leftOut != "" }

func (t *tool) schemas() (input, output json.RawMessage) {
	if t.Schemas != nil {
		return t.Schemas()
	}
	return t.InputSchema, t.OutputSchema
}

func (t *tool) line() *schema.Command {
	t.compiled.Do(func() { t.parser = t.compile() })
	return t.parser
}

// compile is for listings, which would otherwise keep the schemas of thousands of tools.
func (t *tool) compile() *schema.Command {
	input, _ := t.schemas()
	return schema.NewCommand(t.command, input, t.Paginates)
}

func (t *tool) usage() string {
	if t.isCLI() {
		return t.Name + " [ARG...]"
	}
	t.listed.Do(func() { t.usageLine = t.compile().Usage() })
	return t.usageLine
}

func (t *tool) learner() *shape.Learner {
	learner, ok := t.server.learners.Load(t.Name)
	if !ok {
		learner, _ = t.server.learners.LoadOrStore(t.Name, new(shape.Learner))
	}
	return learner.(*shape.Learner)
}

// brief returns a usage line and a sentence.
func (t *tool) brief() string {
	if sentence := spelling.Sentence(cmp.Or(t.Description, t.Title)); sentence != "" {
		return t.usage() + "\n  " + sentence + "\n"
	}
	return t.usage() + "\n"
}

func (t *tool) help() string {
	help := t.compile().Help(cmp.Or(t.Description, t.Title))
	if result := t.resultShape(); result != "" {
		help += "Result: " + result + "\n"
	}
	rules, asked := t.rules(), "each call"
	if tests := rules.ReadsWhen(); len(tests) > 0 {
		help += "A call is a read if its arguments pass " + strings.Join(tests, ", or ") + "; any other is a write.\n"
		if !rules.AsksAboutReads() {
			asked = "each write"
		}
	}
	if rules.Decision == policy.Ask {
		help += "A person is asked to approve " + asked + ".\n"
	}
	return help
}

func (t *tool) resultShape() string {
	_, output := t.schemas()
	declared, certain := schema.ResultOutline(output)
	learnt := t.learner().String()
	if strings.Trim(learnt, "[]{}") == "" {
		learnt = cmp.Or(t.server.savedShapes()[t.Name], learnt)
	}
	if certain && !strings.HasSuffix(learnt, shape.FilePath) {
		return declared
	}
	return cmp.Or(learnt, declared)
}
