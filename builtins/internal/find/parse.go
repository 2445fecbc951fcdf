package find

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/shell/command"
)

type parser struct {
	*search
	args     []string
	depth    int
	acts     bool // there is an action, so -print is not implied
	prunes   bool
	deletes  bool
	dialect  string
	dayStart bool
	outputs  map[string]io.Writer
}

// maxNesting keeps the parser's stack small.
const maxNesting = 10000

func (s *search) parse(args []string) error {
	p := &parser{search: s, args: args, dialect: "emacs", outputs: map[string]io.Writer{}}
	p.parseStarts()
	s.expression = always
	if len(p.args) > 0 {
		var err error
		if s.expression, err = p.list(); err != nil {
			return err
		}
	}
	switch {
	case len(p.args) > 0:
		return errors.New("you have too many ')'")
	case p.deletes && p.prunes && !s.contentsFirst:
		return errors.New("-delete turns on -depth, under which -prune does nothing; add -depth to go on anyway")
	case !p.acts:
		s.expression = s.both(s.expression, printName(s.c.Stdout, "\n"))
	}
	s.contentsFirst = s.contentsFirst || p.deletes
	return nil
}

func (p *parser) parseStarts() {
	for {
		if p.accept("-H") {
			p.follow = files.FollowOperands
		} else if p.accept("-L") {
			p.follow = files.FollowAll
		} else if p.accept("-P") {
			p.follow = files.FollowNone
		} else if !p.accept("-O0", "-O1", "-O2", "-O3", "--") {
			break
		}
	}
	for len(p.args) > 0 && !p.at("(", "!") && (len(p.args[0]) < 2 || p.args[0][0] != '-') {
		p.starts, p.args = append(p.starts, p.args[0]), p.args[1:]
	}
	if len(p.starts) == 0 {
		p.starts = []string{"."}
	}
}

func (p *parser) at(words ...string) bool {
	return len(p.args) > 0 && slices.Contains(words, p.args[0])
}

func (p *parser) accept(words ...string) bool {
	found := p.at(words...)
	if found {
		p.args = p.args[1:]
	}
	return found
}

func always(*files.Entry) bool { return true }

func (s *search) both(a, b test) test {
	return func(e *files.Entry) bool { return a(e) && !s.quit && b(e) }
}

func (p *parser) list() (test, error) {
	return p.chain(p.or, func() bool { return p.accept(",") }, func(a, b test) test {
		return p.both(func(e *files.Entry) bool { a(e); return true }, b)
	})
}

func (p *parser) or() (test, error) {
	return p.chain(p.and, func() bool { return p.accept("-o", "-or") }, func(a, b test) test {
		return func(e *files.Entry) bool { return a(e) || !p.quit && b(e) }
	})
}

func (p *parser) and() (test, error) {
	more := func() bool { return p.accept("-a", "-and") || len(p.args) > 0 && !p.at(")", ",", "-o", "-or") }
	return p.chain(p.unary, more, p.both)
}

// chain reads operands for as long as an operator follows, and joins them from the left.
func (p *parser) chain(operand func() (test, error), more func() bool, join func(a, b test) test) (test, error) {
	left, err := operand()
	for err == nil && more() {
		var right test
		right, err = operand()
		left = join(left, right)
	}
	return left, err
}

func (p *parser) unary() (test, error) {
	p.depth++
	defer func() { p.depth-- }()
	switch {
	case p.depth > maxNesting:
		return nil, errors.New("the expression is nested too deeply")
	case len(p.args) == 0 || p.at(")"):
		return nil, errors.New("invalid expression; expected a test or an action")
	case p.at("-o", "-or", "-a", "-and", ","):
		return nil, fmt.Errorf("invalid expression; you have used a binary operator '%s' with nothing before it.", p.args[0])
	case p.accept("!", "-not"):
		inner, err := p.unary()
		return func(e *files.Entry) bool { return !inner(e) }, err
	case p.accept("("):
		inner, err := p.list()
		if err == nil && !p.accept(")") {
			err = errors.New("invalid expression; I was expecting to find a ')' somewhere but did not see one.")
		}
		return inner, err
	}
	word := p.args[0]
	p.args = p.args[1:]
	return p.primary(word)
}

// byDetails are the tests that need more of a file than its name and type, beside those that begin with -newer.
var byDetails = strings.Fields(`-size -empty -perm -links -inum -samefile -uid -gid -user -group -nouser -nogroup
	-mtime -atime -ctime -mmin -amin -cmin -anewer -cnewer`)

func (p *parser) primary(word string) (test, error) {
	t, err := p.build(word)
	if slices.Contains(byDetails, word) || strings.HasPrefix(word, "-newer") {
		t = p.onDetails(t)
	}
	return t, err
}

func (p *parser) build(word string) (test, error) {
	if t := p.plain(word); t != nil {
		return t, nil
	}
	switch word {
	case "-exec", "-execdir", "-ok", "-okdir":
		return p.exec(word)
	case "-help", "--help", "-version", "--version":
		p.c.Args = []string{"--" + strings.TrimLeft(word, "-")}
		_, err := p.c.Flags().Parse()
		return nil, err
	}
	build := p.withValue(word)
	switch {
	case build == nil && !strings.HasPrefix(word, "-"):
		return nil, fmt.Errorf("paths must precede expression: `%s'", word)
	case build == nil:
		return nil, command.Unsupported("the predicate `"+word+"'", "try 'find --help'")
	}
	value, err := p.value(word)
	if err != nil {
		return nil, err
	}
	t, err := build(value)
	if errors.Is(err, errBadValue) {
		err = fmt.Errorf("invalid argument `%s' to `%s'", value, word)
	}
	return t, err
}

var errBadValue = errors.New("invalid argument")

func (p *parser) value(word string) (string, error) {
	if len(p.args) == 0 {
		return "", fmt.Errorf("missing argument to `%s'", word)
	}
	value := p.args[0]
	p.args = p.args[1:]
	return value, nil
}

// plain returns the primary that takes no value, or nil.
func (p *parser) plain(word string) test {
	switch word {
	case "-depth", "-d":
		p.contentsFirst = true
	case "-follow":
		p.follow = files.FollowAll
	case "-daystart":
		p.dayStart = true
	case "-ignore_readdir_race", "-noignore_readdir_race":
		p.ignoreRace = word == "-ignore_readdir_race"
	case "-true", "-xdev", "-mount", "-noleaf", "-warn", "-nowarn":
	case "-false", "-nouser", "-nogroup":
		return func(*files.Entry) bool { return false }
	case "-empty":
		return p.empty
	case "-readable":
		return p.allows(0o400)
	case "-writable":
		return p.allows(0o200)
	case "-executable":
		return p.allows(0o100)
	case "-prune":
		p.prunes = true
		return func(*files.Entry) bool { p.pruned = true; return true }
	case "-quit":
		return func(*files.Entry) bool { p.quit = true; return true }
	case "-delete":
		p.acts, p.deletes = true, true
		return p.remove
	case "-print", "-print0", "-ls":
		t, _ := p.print(word[1:], p.c.Stdout)
		return t
	default:
		return nil
	}
	return always
}

// withValue returns what builds the primary that takes a value, or nil.
func (p *parser) withValue(word string) func(value string) (test, error) {
	switch word {
	case "-maxdepth":
		return depthOption(&p.maxDepth)
	case "-mindepth":
		return depthOption(&p.minDepth)
	case "-regextype":
		return p.setDialect
	case "-files0-from":
		return p.readStarts
	case "-name", "-iname":
		return globTest(word == "-iname", func(e *files.Entry) (string, bool) { return files.Base(e.Path), true })
	case "-path", "-ipath", "-wholename", "-iwholename":
		return globTest(word[1] == 'i', func(e *files.Entry) (string, bool) { return e.Path, true })
	case "-lname", "-ilname":
		return globTest(word == "-ilname", func(e *files.Entry) (string, bool) { return p.target(e), files.IsLink(e.Info) })
	case "-regex", "-iregex":
		return func(pattern string) (test, error) { return p.regex(pattern, word == "-iregex") }
	case "-type":
		return typeTest(func(e *files.Entry) fs.FileInfo { return e.Info })
	case "-xtype":
		return typeTest(p.otherSide)
	case "-size":
		return sizeTest
	case "-perm":
		return permTest
	case "-links":
		return numberTest(func(e *files.Entry) int64 { return int64(files.Inode(e.Info).Links) })
	case "-inum":
		return numberTest(func(e *files.Entry) int64 { return int64(files.Inode(e.Info).Number) })
	case "-uid", "-gid":
		return numberTest(func(*files.Entry) int64 { return files.OwnerID })
	case "-user", "-group":
		return ownerTest
	case "-samefile":
		return p.sameFile
	case "-mtime", "-atime", "-ctime", "-mmin", "-amin", "-cmin":
		return func(text string) (test, error) { return p.age(clocks[word[1]], word[2:] == "time", text) }
	case "-newer":
		return p.newer('m', 'm')
	case "-anewer", "-cnewer":
		return p.newer(word[1], 'm')
	case "-printf":
		return func(format string) (test, error) { return p.printf(p.c.Stdout, format) }
	case "-fprint", "-fprint0", "-fls", "-fprintf":
		return func(name string) (test, error) { return p.printTo(word[2:], name) }
	}
	if xy, ok := strings.CutPrefix(word, "-newer"); ok && len(xy) == 2 && strings.Contains("acm", xy[:1]) && strings.Contains("acmt", xy[1:]) {
		return p.newer(xy[0], xy[1])
	}
	return nil
}

func depthOption(depth *int) func(string) (test, error) {
	return func(text string) (test, error) {
		n, err := strconv.ParseUint(text, 10, 31)
		*depth = int(n)
		if err != nil {
			return nil, errBadValue
		}
		return always, nil
	}
}

func (p *parser) readStarts(name string) (test, error) {
	var err error
	p.starts, err = files.ReadNames(p.c, name, 0)
	return always, err
}
