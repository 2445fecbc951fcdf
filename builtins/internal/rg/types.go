package rg

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/internal/text/gitignore"
	"github.com/toolpipe/toolpipe/shell/command"
)

const (
	markdownGlobs   = "*.markdown *.md *.mdown *.mkdn"
	javaScriptGlobs = "*.js *.jsx *.vue *.cjs *.mjs"
	typeScriptGlobs = "*.ts *.tsx *.cts *.mts"
	pythonGlobs     = "*.py *.pyi"
	shellGlobs      = "*.{sh,bash,csh,ksh,tcsh,zsh,bashrc,cshrc,kshrc} .{login,logout,tcshrc} " +
		"{,.}{bash_login,bash_logout,bash_profile,bashrc,profile,zlogin,zlogout,zprofile,zshenv,zshrc}"
)

// builtInTypes gives the globs of each file type, with spaces between them.
var builtInTypes = map[string]string{
	"asciidoc": "*.adoc *.asc *.asciidoc", "asm": "*.S *.asm *.s", "awk": "*.awk",
	"bazel": "*.bazel *.bzl *.BUILD *.bazelrc BUILD WORKSPACE", "c": "*.[chH] *.[chH].in *.cats",
	"clojure": "*.clj *.cljc *.cljs *.cljx", "cmake": "*.cmake CMakeLists.txt", "coffeescript": "*.coffee",
	"config": "*.cfg *.conf *.config *.ini", "cpp": "*.{[ChH],[ch]pp,[ch]xx,cc,hh}{,.in} *.inl",
	"cs": "*.cs", "csharp": "*.cs", "css": "*.css *.scss", "csv": "*.csv", "cuda": "*.cu *.cuh",
	"dart": "*.dart", "diff": "*.diff *.patch", "docker": "*Dockerfile*",
	"elixir": "*.eex *.ex *.exs", "elm": "*.elm", "erb": "*.erb", "erlang": "*.erl *.hrl", "fish": "*.fish",
	"fortran": "*.[fF] *.[fF]77 *.[fF]90 *.[fF]95 *.pfo", "fsharp": "*.fs *.fsi *.fsx",
	"go": "*.go", "gradle": "*.gradle", "graphql": "*.graphql *.graphqls", "groovy": "*.gradle *.groovy",
	"gzip": "*.gz *.tgz", "h": "*.h *.hpp", "haskell": "*.c2hs *.cpphs *.hs *.hsc *.lhs", "html": "*.ejs *.htm *.html",
	"java": "*.java *.jsp *.jspx *.properties", "jinja": "*.j2 *.jinja *.jinja2", "js": javaScriptGlobs,
	"json": "*.json composer.lock", "jsonl": "*.jsonl", "julia": "*.jl", "jupyter": "*.ipynb *.jpynb",
	"kotlin": "*.kt *.kts", "less": "*.less", "license": "COPYING* LICEN[CS]E* NOTICE*",
	"lisp": "*.el *.jl *.lisp *.lsp *.sc *.scm", "lock": "*.lock package-lock.json", "log": "*.log", "lua": "*.lua",
	"make": "*.mak *.mk {[Gg][Nn][Uu]m,[Mm]}akefile{,.am,.in}", "markdown": markdownGlobs, "md": markdownGlobs,
	"matlab": "*.m", "nim": "*.nim *.nimble *.nimf *.nims", "nix": "*.nix", "objc": "*.h *.m",
	"ocaml": "*.ml *.mli *.mll *.mly", "org": "*.org *.org_archive", "pdf": "*.pdf",
	"perl": "*.PL *.perl *.pl *.plh *.plx *.pm *.t", "php": "*.php *.php[345] *.phtml", "protobuf": "*.proto",
	"ps": "*.cdxml *.ps1 *.ps1xml *.psd1 *.psm1", "py": pythonGlobs, "python": pythonGlobs,
	"r": "*.R *.Rmd *.Rnw *.r", "readme": "README* *README", "rst": "*.rst",
	"ruby": "*.gemspec *.rb *.rbw .irbrc Gemfile Rakefile config.ru", "rust": "*.rs", "sass": "*.sass *.scss",
	"scala": "*.sbt *.scala", "sh": shellGlobs, "sql": "*.psql *.sql", "svelte": "*.svelte", "svg": "*.svg",
	"swift": "*.swift", "tcl": "*.tcl", "tex": "*.bib *.cls *.dtx *.ins *.ltx *.sty *.tex", "tf": "*.tf",
	"thrift": "*.thrift", "toml": "*.toml Cargo.lock", "ts": typeScriptGlobs, "typescript": typeScriptGlobs,
	"txt": "*.txt", "vb": "*.vb", "vim": "*.vim", "vue": "*.vue",
	"xml": "*.{dtd,rng,sch,xhtml,xjb,xml,xml.dist,xsd,xsl,xslt}", "yaml": "*.yaml *.yml", "zig": "*.zig",
	"zsh": "*.zsh {,.}{zlogin,zlogout,zprofile,zshenv,zshrc}",
}

// fileTypes is the state of the flags about file types.
type fileTypes struct {
	changed map[string]string
	chosen  []string // with ! before those of -T
	list    bool
}

func (t *fileTypes) all() map[string]string {
	if t.changed == nil {
		t.changed = maps.Clone(builtInTypes)
	}
	return t.changed
}

func (t *fileTypes) declare(f *command.Flags) {
	f.List(&t.chosen, "-t, --type=TYPE", "search only files of TYPE")
	f.Each("-T, --type-not=TYPE", "skip files of TYPE", func(name string) { t.chosen = append(t.chosen, "!"+name) })
	f.Func("--type-add=TYPE:GLOB", "add to a type; TYPE:include:A,B adds other types", t.add)
	f.Each("--type-clear=TYPE", "forget a type", func(name string) { delete(t.all(), name) })
	f.Bool(&t.list, "--type-list", "print the types")
}

func (t *fileTypes) add(definition string) error {
	name, globs, found := strings.Cut(definition, ":")
	if !found {
		return fmt.Errorf("invalid definition (format is type:glob, e.g., html:*.html): %s", definition)
	}
	if others, includes := strings.CutPrefix(globs, "include:"); includes {
		globs = ""
		for other := range strings.SplitSeq(others, ",") {
			if t.all()[other] == "" {
				return unknownType(other)
			}
			globs += " " + t.all()[other]
		}
	}
	t.all()[name] += " " + globs
	return nil
}

func unknownType(name string) error {
	return command.Unsupported("the file type "+name, "see rg --type-list, or use -g '*."+name+"'")
}

func (t *fileTypes) rules() (rules gitignore.Rules, err error) {
	for _, choice := range t.chosen {
		name := strings.TrimPrefix(choice, "!")
		globs, known := t.all()[name]
		if name == "all" {
			globs = strings.Join(slices.Collect(maps.Values(t.all())), " ")
		} else if !known {
			return nil, unknownType(name)
		}
		for glob := range strings.FieldsSeq(globs) {
			rules.Add(strings.TrimSuffix(choice, name)+glob, false)
		}
	}
	return rules, nil
}

func (t *fileTypes) print(out *command.Output) {
	for _, name := range slices.Sorted(maps.Keys(t.all())) {
		out.Printf("%s: %s\n", name, strings.Join(slices.Sorted(strings.FieldsSeq(t.all()[name])), ", "))
	}
}
