package schema

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/spelling"
	"github.com/toolpipe/toolpipe/capabilities/internal/jsontree"
)

const maxFlags = 1000 // different ones, on one command line

// ErrHelp says that the command line asks for help.
var ErrHelp = errors.New("help requested")

// A Command is a tool's command line. It is safe for concurrent use.
type Command struct {
	name      string
	root      set
	paginates bool
}

// NewCommand compiles a tool's input schema. paginates adds the flag --paginate.
func NewCommand(name string, inputSchema []byte, paginates bool) *Command {
	return &Command{name: name, root: set{compile(inputSchema)}, paginates: paginates}
}

// A Line is a command line, read but not yet checked.
type Line struct {
	Arguments *jsontree.Value // an object, with the schema's spelling
	Paginate  bool
	Raw       bool // print the text blocks as they are
}

// A setting is all the values that the flags gave to one place in the arguments.
type setting struct {
	path   []string
	schema set
	texts  []string
}

type lineParser struct {
	*Command
	line      Line
	words     []string // still to be read
	settings  []*setting
	readFile  func(name string) ([]byte, error)
	readStdin bool
}

// Parse reads the words after a command's name. readFile serves --NAME-file, and "-" is stdin.
func (c *Command) Parse(words []string, readFile func(name string) ([]byte, error)) (Line, error) {
	p := lineParser{Command: c, words: words, readFile: readFile}
	for flags := true; len(p.words) > 0; {
		var err error
		switch word := p.next(); {
		case flags && word == "--":
			flags = false
		case flags && (word == "-h" || word == "--help" && (len(p.words) == 0 || !slices.Contains(c.root.names(), "help"))):
			err = ErrHelp
		case flags && strings.HasPrefix(word, "--"):
			err = p.flag(word[2:])
		default:
			err = p.operand(word)
		}
		if err != nil {
			return Line{}, err
		}
	}
	if p.line.Arguments == nil {
		p.line.Arguments = &jsontree.Value{Kind: jsontree.Object}
	}
	// A whole object comes before the flags for its parts.
	slices.SortStableFunc(p.settings, func(a, b *setting) int {
		return cmp.Compare(len(a.path), len(b.path))
	})
	for _, s := range p.settings {
		if err := s.apply(p.line.Arguments); err != nil {
			return Line{}, fmt.Errorf("%s: %w", flagName(s.path), err)
		}
	}
	return p.line, p.line.Arguments.CheckSize()
}

// FillDefaults adds what is required, has a default and was left out. The upstream might
// do that itself, but need not, and the policy must see what will be used.
func (c *Command) FillDefaults(arguments *jsontree.Value) error {
	c.root.fillDefaults(arguments)
	return arguments.CheckSize()
}

// rawFlag returns the shortest flag for raw output that the tool leaves to us.
func (c *Command) rawFlag() string {
	if _, taken := c.root.spell("raw"); taken {
		return "--raw-output"
	}
	return "--raw"
}

// Object reads arguments that are given all at once.
func (c *Command) Object(data []byte) (*jsontree.Value, error) {
	value, err := jsontree.Parse(data)
	if err != nil {
		return nil, err
	}
	if value.Kind != jsontree.Object {
		return nil, fmt.Errorf("the arguments must be one JSON object, not %s", describeKinds(value.Kind, false))
	}
	return value, c.root.respell(value)
}

func (p *lineParser) next() string {
	word := p.words[0]
	p.words = p.words[1:]
	return word
}

func (p *lineParser) operand(word string) (err error) {
	data := []byte(word)
	switch {
	case word != "-" && !strings.HasPrefix(strings.TrimSpace(word), "{"):
		return p.strayWord(word)
	case p.line.Arguments != nil:
		return errors.New("only one JSON object can be given")
	case word == "-":
		if data, err = p.read("-"); err != nil {
			return err
		}
	}
	p.line.Arguments, err = p.Object(data)
	if err != nil && word == "-" {
		return fmt.Errorf("stdin: %w (to call once for each of several objects, use each)", err)
	}
	return err
}

func (p *lineParser) strayWord(word string) error {
	hint := "values follow their flags"
	if name, ok := p.root.spell(word); ok {
		hint = "did you mean " + flagName([]string{name}) + "?"
	} else if n := len(p.settings); n > 0 && p.settings[n-1].schema.kinds()&^jsontree.Null == jsontree.Array {
		hint = "repeat " + flagName(p.settings[n-1].path) + " for each item"
	} else if n > 0 {
		hint = "quote a value that has spaces, and put each after its flag"
	}
	return fmt.Errorf("unexpected %q; %s", spelling.Clip(word, 60), hint)
}

func (p *lineParser) read(name string) ([]byte, error) {
	if name == "-" && p.readStdin {
		return nil, errors.New("stdin can be read only once")
	}
	if p.readFile == nil {
		return nil, errors.New("files cannot be read here")
	}
	p.readStdin = p.readStdin || name == "-"
	return p.readFile(name)
}

func (p *lineParser) flag(word string) error {
	name, text, hasText := strings.Cut(word, "=")
	if len(name) > 1000 || !utf8.ValidString(name) || strings.Count(name, ".") >= jsontree.MaxDepth/2 {
		return fmt.Errorf("bad flag --%q", spelling.Clip(name, 60))
	}
	s, form, err := p.lookUp(name)
	switch {
	case err != nil:
		return err
	case hasText && (form == negated || form == paginate || form == rawOutput):
		return fmt.Errorf("--%s takes no value", name)
	case form == paginate:
		p.line.Paginate = true
		return nil
	case form == rawOutput:
		p.line.Raw = true
		return nil
	case form == negated:
		text = "false"
	case hasText:
	case form == plain && p.standsAlone(s.schema.kinds()):
		text = "true"
	case len(p.words) == 0:
		return fmt.Errorf("--%s needs a value", name)
	default:
		text = p.next()
	}
	if form == fromFile {
		content, err := p.read(text)
		if err != nil {
			return fmt.Errorf("--%s: %w", name, err)
		}
		text = s.schema.fileText(text, content)
	} else if p.namesFile(s.schema, text) {
		return fmt.Errorf("--%s would send the name and not the file; use --%[1]s-file PATH (- for stdin)", name)
	}
	if !utf8.ValidString(text) {
		return fmt.Errorf("--%s is not valid UTF-8, which JSON cannot carry (cut in mid-character, or binary: try base64)", name)
	}
	return p.add(s, text)
}

func (p *lineParser) add(s *setting, text string) error {
	if i := slices.IndexFunc(p.settings, func(other *setting) bool { return slices.Equal(other.path, s.path) }); i >= 0 {
		s = p.settings[i]
	} else if len(p.settings) < maxFlags {
		p.settings = append(p.settings, s)
	} else {
		return fmt.Errorf("more than %d different flags; give one JSON object", maxFlags)
	}
	s.texts = append(s.texts, text)
	return nil
}

// standsAlone reports whether a flag means true, and leaves the next word alone.
func (p *lineParser) standsAlone(kinds jsontree.Kind) bool {
	switch {
	case kinds&jsontree.Bool == 0:
		return false
	case len(p.words) == 0 || strings.HasPrefix(p.words[0], "--"):
		return true
	}
	next := p.words[0]
	return kinds&^jsontree.Null == jsontree.Bool && (next == "-" || next == "-h" || strings.HasPrefix(next, "{"))
}

type flagForm int

const (
	plain    flagForm = iota
	negated           // --no-NAME
	fromFile          // --NAME-file
	paginate
	rawOutput
)

// lookUp finds what a flag sets. The tool's own parameters come first, then the forms
// made from them, then the keys that the schema leaves open.
// --raw-output is ours unless the tool spells a parameter just so.
func (p *lineParser) lookUp(name string) (*setting, flagForm, error) {
	base, isFile := strings.CutSuffix(name, "-file")
	if !isFile {
		base, isFile = strings.CutSuffix(name, "_file")
	}
	positive, isNegative := strings.CutPrefix(name, "no-")
	if !isNegative {
		positive, isNegative = strings.CutPrefix(name, "no_")
	}
	s, open, err := p.root.find(name, nil)
	if name == "raw-output" && (err != nil || s.path[0] != name || open) || name == "raw" && (err != nil || open) {
		return nil, rawOutput, nil
	}
	if err == nil && !open {
		return s, plain, nil
	}
	if name == "paginate" && p.paginates {
		return nil, paginate, nil
	}
	if isNegative {
		if s, open, err := p.root.find(positive, nil); err == nil && !open && s.schema.kinds()&jsontree.Bool != 0 {
			return s, negated, nil
		}
	}
	if isFile {
		if s, open, err := p.root.find(base, nil); err == nil && (!open || strings.HasSuffix(name, "-file")) {
			return s, fromFile, nil
		}
	}
	return s, plain, err
}

// find follows a name with dots into the schema. open says that its last part is not a property.
func (s set) find(name string, path []string) (found *setting, open bool, err error) {
	head, rest, dotted := strings.Cut(name, ".")
	key, ok := s.spell(name)
	if ok && strings.Count(key, ".") >= strings.Count(name, ".") {
		dotted = false
	} else if key, ok = s.spell(head); !ok {
		near := spelling.Nearest(head, s.names(), 1)
		slip := len(near) > 0 && len(near[0]) >= 4 && max(len(near[0])-len(head), len(head)-len(near[0])) <= 1
		key = head
		if head == "" || !s.takes(head) || slip {
			return nil, false, s.unknownFlag(path, head, near)
		}
	}
	path = append(path, key)
	member := s.member(key)
	if !dotted {
		return &setting{path: path, schema: member}, !ok, nil
	}
	if member.kinds()&jsontree.Object == 0 {
		return nil, false, fmt.Errorf("%s is %s, and has no part %q", flagName(path), describeKinds(member.kinds(), member.integer()), rest)
	}
	return member.find(rest, path)
}

func (s set) unknownFlag(path []string, word string, near []string) error {
	message := "unknown flag --" + strings.Join(append(slices.Clip(path), word), ".")
	if len(near) == 0 && len(word) > 1 {
		near = slices.DeleteFunc(slices.Clone(s.names()), func(name string) bool { return !strings.HasPrefix(name, word) })
	}
	if len(near) > 0 {
		message += "; did you mean " + flagName(append(path, near[0])) + "?"
	} else if len(path) > 0 {
		message += "; " + flagName(path) + " has " + spelling.Clip(cmp.Or(strings.Join(s.names(), ", "), "no parts"), 300)
	}
	return errors.New(message)
}

// flagName returns a flag that needs no quotes.
func flagName(path []string) string {
	words := make([]string, len(path))
	for i, key := range path {
		words[i] = key
		if !strings.HasPrefix(key, "[") {
			words[i] = spelling.Safe(key)
		}
	}
	return "--" + strings.ReplaceAll(strings.Join(words, "."), ".[", "[")
}
