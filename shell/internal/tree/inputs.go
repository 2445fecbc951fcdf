package tree

import (
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/internal/text/lazy"
)

// Inputs returns the variables that a script reads where it cannot have set them. Those in
// unsure are read after an eval or source of text that is not known, which may have.
// sourced returns a file's text by what is constant in its path, if it can.
func Inputs(source string, sourced func(name string) (string, bool)) (sure, unsure []string) {
	s := &inputSearch{sourced: sourced, set: map[string]bool{}, read: map[string]bool{}, seen: map[string]bool{}}
	s.walk(Parse(source, 1))
	for _, name := range s.later {
		s.reads(name)
	}
	for _, name := range slices.Sorted(maps.Keys(s.read)) {
		if s.read[name] {
			sure = append(sure, name)
		} else {
			unsure = append(unsure, name)
		}
	}
	return sure, unsure
}

var (
	identifiers  = lazy.Regexp(`\b[A-Za-z_]\w*`)
	expansions   = lazy.Regexp("\\$\\(.*\\)|\\$\\{.*?}|`.*`|\\$\\w+")
	foreignReads = lazy.Regexp(`(?:\$ENV|\benv)\.(\w+)|ENVIRON\["(\w+)"\]`) // in jq, yq and awk
)

// An inputSearch goes through a script in the order of its text.
type inputSearch struct {
	sourced func(string) (string, bool)

	set, seen map[string]bool // variables, and sourced files
	read      map[string]bool // false if it is unsure
	later     []string        // read in a function, loop or trap, before which any line may have run
	deferred  int
	opaque    bool
	dir       string // of the sourced file that is being read
}

func (s *inputSearch) reads(name string) {
	if s.deferred > 0 {
		s.later = append(s.later, name)
	} else if !s.set[name] {
		s.read[name] = s.read[name] || !s.opaque
	}
}

// walk visits every node below node, by its exported fields.
func (s *inputSearch) walk(node any) {
	switch v := reflect.ValueOf(node); v.Kind() { //nolint:exhaustive // no other kind holds a node
	case reflect.Pointer:
		if !v.IsNil() && s.visit(node) {
			s.walk(v.Elem().Interface())
		}
	case reflect.Slice:
		for i := range v.Len() {
			s.walk(v.Index(i).Interface())
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Field(i); field.CanInterface() {
				s.walk(field.Interface())
			}
		}
	}
}

func (s *inputSearch) walkLater(node any) {
	s.deferred++
	s.walk(node)
	s.deferred--
}

// visit reports whether a node's fields are still to be walked.
func (s *inputSearch) visit(node any) bool {
	switch n := node.(type) {
	case *Param:
		if n.Prefix == 0 {
			s.reads(n.Name)
		}
	case *Substitution:
		s.walk(n.Program())
	case *Arith:
		s.arithmetic(n.Text)
	case *Cond:
		if n.Op == "-v" {
			s.reads(n.X.Value)
		}
	case *Assign:
		s.assign(n)
		return false
	case *Simple:
		s.walk(*n)
		s.command(n.Words)
		return false
	case *Function, *While, *ArithFor:
		s.walkLater(reflect.ValueOf(n).Elem().Interface())
		return false
	case *For:
		s.walk(n.Words)
		s.set[n.Name] = true
		s.walkLater(n.Body)
		return false
	case *Redirect:
		s.set[n.Variable] = true
	case *Coproc:
		s.set[n.Name] = true
	}
	return true
}

// assign takes X=${X:-default} for no setting of X.
func (s *inputSearch) assign(a *Assign) {
	before := len(s.later)
	s.walk(*a)
	if !slices.Contains(s.later[before:], a.Name) {
		s.set[a.Name] = true
	}
}

func (s *inputSearch) arithmetic(text string) {
	if strings.ContainsAny(text, "$`") { // its other words may be a command's
		text = expansions().ReplaceAllString(text, "0")
	}
	for _, at := range identifiers().FindAllStringIndex(text, -1) {
		if rest := strings.TrimSpace(text[at[1]:]); strings.HasPrefix(rest, "=") && !strings.HasPrefix(rest, "==") {
			s.set[text[at[0]:at[1]]] = true
		} else {
			s.reads(text[at[0]:at[1]])
		}
	}
}

func (s *inputSearch) command(words []*Word) {
	for len(words) > 1 && (words[0].Value == "command" || words[0].Value == "builtin") {
		words = words[1:]
	}
	for i := 1; i < len(words); i++ {
		word, bare := words[i], strings.Trim(words[i].Text, `"'`)
		name, _, assigns := strings.Cut(bare, "=")
		switch program, previous := words[0].Value, words[i-1].Value; {
		case word.Assign != nil:
		case slices.Contains([]string{"read", "mapfile", "readarray", "getopts", "unset", "local", "declare", "typeset"}, program),
			program == "printf" && previous == "-v", program == "wait" && previous == "-p",
			assigns && slices.Contains([]string{"export", "readonly", "env"}, program):
			s.set[name] = true
		case program == "export":
			s.opaque = s.opaque || !word.Constant
		case program == "let":
			s.arithmetic(bare)
		case program == "printenv":
			s.reads(name)
		case program == "eval" && !word.Constant:
			s.opaque = true
		case program == "eval", program == "trap" && i == 1, previous == "-c" && i > 1 && slices.Contains([]string{"bash", "sh"}, words[i-2].Value):
			s.walkLater(Parse(word.Value, 1))
		case (program == "source" || program == ".") && i == 1:
			s.source(word, bare)
		case slices.Contains([]string{"jq", "yq", "each", "awk", "gawk"}, program):
			for _, match := range foreignReads().FindAllStringSubmatch(word.Text, -1) {
				if !strings.Contains(word.Text, "."+match[0]) {
					s.reads(match[1] + match[2])
				}
			}
		}
	}
}

func (s *inputSearch) source(word *Word, bare string) {
	name := word.Value
	if !word.Constant { // as in "$(dirname "$0")/lib.sh"
		_, name, _ = strings.Cut(bare[max(0, strings.LastIndexAny(bare, `$)}"`)):], "/")
		if !strings.Contains(bare, "$0") {
			name = path.Join(s.dir, name)
		}
	}
	if s.seen[name] {
		return
	}
	s.seen[name] = true
	text, known := s.sourced(name)
	s.opaque = s.opaque || !known
	outer := s.dir
	s.dir = path.Dir(name)
	s.walk(Parse(text, 1))
	s.dir = outer
}
