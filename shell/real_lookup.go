package shell

import (
	"io"
	"path"
	"slices"
	"strings"
)

// Real programs are the host's own, which run in a sandbox; see [command.Programs].
// A shell without them has an empty setup, which holds and allows nothing.

// adoptPrograms gives a new shell the variables and commands that go with real programs.
func (s *Shell) adoptPrograms() {
	if s.config.Programs == nil {
		return
	}
	s.setup = s.config.Programs.Setup()
	s.config.Commands = slices.Concat(s.config.Commands, processCommands())
	for _, entry := range s.setup.Env {
		name, value, _ := strings.Cut(entry, "=")
		if name == "PATH" {
			value += ":" + SavedDir
		}
		export(s.main.vars, name, value)
	}
}

// prefersReal reports whether a real program wins over a command of ours.
func (s *Shell) prefersReal(name string) bool { return slices.Contains(s.setup.Allow, name) }

// skipsHostDir reports whether a folder in PATH is the host's, and not to be searched for a name.
func (r *runner) skipsHostDir(dir, name string) bool {
	return r.sh.setup.Holds(path.Clean(dir)) && (r.sh.isProgram(name) || !r.sh.setup.Allows(name))
}

// isReal reports whether an executable file is for the sandbox. The workspace's shell
// scripts are not, so that they can call tools.
func (r *runner) isReal(file string) bool {
	if r.sh.config.Programs == nil || !r.isExecutable(file) {
		return false
	}
	if r.sh.setup.Holds(path.Clean(r.files().abs(file))) {
		return true
	}
	opened, err := r.files().Open(file)
	if err != nil {
		return false
	}
	defer opened.Close()
	head, _ := io.ReadAll(io.LimitReader(opened, 256))
	first, _, _ := strings.Cut(string(head), "\n")
	line, hasShebang := strings.CutPrefix(first, "#!")
	if !hasShebang {
		return strings.HasPrefix(first, "\x7fELF")
	}
	for _, word := range strings.Fields(line) {
		if name := path.Base(word); name != "env" && word[0] != '-' && !strings.Contains(word, "=") {
			return !r.sh.isProgram(name)
		}
	}
	return false
}

// toolchain is what a coding agent reaches for.
var toolchain = strings.Fields(`git python python3 pip pip3 pytest uv node npm npx yarn pnpm tsc go cargo rustc
	make cmake cc gcc g++ clang java javac perl ruby php`)

// programHint returns what to add to "command not found" for what is likely a real program, or "".
func (r *runner) programHint(name string) string {
	setup := r.sh.setup
	installed := r.sh.config.Programs != nil && (r.isExecutable("/usr/bin/"+name) || r.isExecutable("/usr/local/bin/"+name))
	switch {
	case !slices.Contains(toolchain, name) && !installed && !r.sh.prefersReal(name):
		return ""
	case !setup.Allows(name):
		return "the person can allow the real one, sandboxed, with --program " + name
	case setup.Unavailable != "":
		return setup.Unavailable
	}
	return "it is not in PATH among the folders that programs see; the person can run toolpipe check, and add its folder to programs.paths"
}
