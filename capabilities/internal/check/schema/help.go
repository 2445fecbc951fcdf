package schema

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/spelling"
	"github.com/toolpipe/toolpipe/capabilities/internal/jsontree"
	"github.com/toolpipe/toolpipe/internal/text/lazy"
)

// A parameter is a property at the top of the schema.
type parameter struct {
	name     string
	schema   set
	required bool
}

// parameters returns those that are required first.
func (c *Command) parameters() []parameter {
	var required, optional []parameter
	for _, name := range c.root.names() {
		if p := (parameter{name, c.root.member(name), c.root.requires(name) && c.root.fallback(name) == nil}); p.required {
			required = append(required, p)
		} else {
			optional = append(optional, p)
		}
	}
	return append(required, optional...)
}

// flag returns the parameter's flag, quoted if no plain spelling leads to it.
func (c *Command) flag(p parameter) string {
	if name, _ := c.root.spell(spelling.Safe(p.name)); name != p.name {
		return shellQuote("--" + p.name + p.schema.fileSuffix())
	}
	return "--" + spelling.Safe(p.name) + p.schema.fileSuffix()
}

// Flags returns the command's flags, for completion.
func (c *Command) Flags() []string {
	var flags []string
	for _, p := range c.parameters() {
		flags = append(flags, c.flag(p))
	}
	if c.paginates {
		flags = append(flags, "--paginate")
	}
	return flags
}

// Usage returns one line: every required flag, and the others while there is room.
func (c *Command) Usage() string {
	const room = 240
	usage := c.name
	parameters := c.parameters()
	for i, p := range parameters {
		word := strings.TrimSpace(c.flag(p) + " " + p.schema.placeholder(48))
		if !p.required {
			word = "[" + word + "]"
			if len(usage)+len(word) > room && i < len(parameters)-1 {
				return fmt.Sprintf("%s [%d more: see --help]", usage, len(parameters)-i)
			}
		}
		usage += " " + word
	}
	if c.paginates {
		usage += " [--paginate]"
	}
	return usage
}

// Help returns the usage, the description, every flag and an example.
func (c *Command) Help(description string) string {
	var help strings.Builder
	fmt.Fprintf(&help, "Usage: %s\n", c.Usage())
	description = strings.TrimSpace(description)
	if description != "" {
		fmt.Fprintf(&help, "%s\n", spelling.Clip(description, 4000))
	}
	parameters := c.parameters()
	help.WriteString("\n")
	for _, p := range parameters {
		c.describe(&help, p)
	}
	if c.paginates {
		help.WriteString("  --paginate  Fetch every page.\n")
	}
	fmt.Fprintf(&help, "  %s  Print the result's text byte for byte, with no newline added.\n", c.rawFlag())
	if len(parameters) > 0 {
		help.WriteString("Or give one JSON object (- for stdin). --FLAG-file PATH reads a value from a file.\n")
	}
	words := []string{c.name}
	for _, word := range c.Example() {
		words = append(words, shellQuote(word))
	}
	fmt.Fprintf(&help, "\nExample: %s\n", strings.Join(words, " "))
	return help.String()
}

func (c *Command) describe(help *strings.Builder, p parameter) {
	var notes []string
	if p.required {
		notes = append(notes, "required")
	}
	if value := p.schema.keyword("default"); value != nil && value.Kind != jsontree.Null {
		notes = append(notes, "default "+spelling.Clip(listValues([]*jsontree.Value{value}, ""), 80))
	}
	for _, b := range bounds {
		// Generators add the range of a machine integer, which tells nothing.
		if limit := p.schema.keyword(b.keyword).TextOf(jsontree.Number); limit != "" && len(limit) < 10 {
			notes = append(notes, b.words+" "+limit)
		}
	}
	for _, keyword := range []string{"format", "pattern"} {
		if text := p.schema.keyword(keyword).TextOf(jsontree.String); text != "" && p.schema.kinds()&jsontree.String != 0 {
			notes = append(notes, keyword+" "+spelling.Clip(text, 80))
		}
	}
	line := strings.TrimSpace(c.flag(p) + " " + p.schema.placeholder(1000))
	if len(notes) > 0 {
		line += " (" + strings.Join(notes, ", ") + ")"
	}
	if text := spelling.OneLine(p.schema.keyword("description").TextOf(jsontree.String)); text != "" {
		line += "  " + spelling.Clip(text, 1000)
	}
	fmt.Fprintf(help, "  %s\n", line)
	if len(p.schema.names()) > 0 || len(p.schema.item(0).names()) > 0 || p.schema.item(0).kinds() == jsontree.Array {
		fmt.Fprintf(help, "      %s\n", p.schema.outline(900))
		p.schema.describeMembers(help)
	}
}

// describeMembers adds what the schema says about the keys one level down.
func (s set) describeMembers(help *strings.Builder) {
	if len(s.names()) == 0 {
		s = s.item(0)
	}
	names := s.names()
	for _, name := range names[:min(len(names), 30)] {
		if text := s.member(name).keyword("description").TextOf(jsontree.String); text != "" {
			fmt.Fprintf(help, "      .%s  %s\n", name, spelling.Sentence(text))
		}
	}
}

// enum returns the values allowed, or nil if there are others too.
func (s set) enum() (values []*jsontree.Value) {
	for _, n := range s.variants() {
		if len(n.enum) == 0 && len(n.all) == 0 && len(n.choices) == 0 && n.types != jsontree.Null && n.types != anyKind {
			return nil
		}
		for _, value := range n.enum {
			if value.Kind != jsontree.Null && !slices.ContainsFunc(values, func(v *jsontree.Value) bool { return equal(v, value) }) {
				values = append(values, value)
			}
		}
	}
	return values
}

// placeholder stands for a flag's value. It lists the values allowed if they fit in room.
func (s set) placeholder(room int) string {
	kinds := s.kinds() &^ jsontree.Null
	if kinds == jsontree.Bool {
		return ""
	}
	if kinds == jsontree.Array && s.item(0).kinds()&jsontree.Array == 0 {
		item := cmp.Or(s.item(0).placeholder(room), "true|false")
		return strings.Replace(item+"...", "…...", "… ...", 1)
	}
	if s.fileSuffix() != "" {
		return "PATH"
	}
	if values := s.enum(); len(values) > 0 {
		list := listValues(values, "|")
		if end := strings.LastIndexByte(list[:min(len(list), room)], '|'); len(list) > room {
			return list[:end+1] + "…"
		}
		return list
	}
	if kinds == anyKind&^jsontree.Null {
		return "VALUE"
	}
	var words []string
	if kinds&(jsontree.Object|jsontree.Array) != 0 {
		words = append(words, "JSON")
	}
	if kinds&jsontree.Number != 0 && s.integer() {
		words = append(words, "INT")
	} else if kinds&jsontree.Number != 0 {
		words = append(words, "NUM")
	}
	if kinds&jsontree.String != 0 {
		words = append(words, "TEXT")
	}
	if kinds&jsontree.Bool != 0 {
		words = append(words, "true|false")
	}
	return cmp.Or(strings.Join(words, "|"), "null")
}

var plainWord = lazy.Regexp(`^[\pL\d_@%+=:,./-]+$`)

func shellQuote(word string) string {
	if plainWord().MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
