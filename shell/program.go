package shell

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/afero"

	"github.com/toolpipe/toolpipe/shell/command"
)

// programDir is where the commands seem to lie.
const programDir = "/usr/bin"

func isStandardDir(dir string) bool { return dir == programDir || dir == "/bin" }

// standardName returns the NAME of /usr/bin/NAME or /bin/NAME, or else "".
func standardName(file string) string {
	if dir, name := path.Split(file); isStandardDir(strings.TrimSuffix(dir, "/")) {
		return name
	}
	return ""
}

func (s *Shell) command(name string) *command.Command {
	for i := range s.config.Commands {
		if s.config.Commands[i].Name == name {
			return &s.config.Commands[i]
		}
	}
	return nil
}

func (s *Shell) isProgram(name string) bool {
	return name != "" && (s.command(name) != nil || programs[name] != nil) && !s.prefersReal(name)
}

func (s *Shell) denies(name string) bool { return slices.Contains(s.denied, name) }

func (r *runner) denied(name string) int {
	r.warnAndNote(name + ": denied by policy")
	return statusCannotExecute
}

// execute runs what is neither a function nor a builtin.
func (r *runner) execute(args []string) int {
	name := args[0]
	if strings.Contains(name, "/") {
		return r.executeFile(name, args)
	}
	if file := r.hashed[name]; file != "" {
		return r.executeFile(file, args)
	}
	// With the usual PATH, commands and tools are found without a look at any file.
	usualPath := r.searchPath() == defaultPath && r.sh.config.Programs == nil
	if !usualPath {
		if files := r.findInPath(name, false); len(files) > 0 {
			return r.executeFile(files[0], args)
		}
	}
	if r.sh.isProgram(name) || r.sh.denies(name) {
		return r.executeStandard(name, args)
	}
	reply := r.callTool(args)
	if reply.Status == statusNotFound && !reply.Verbatim {
		if file := r.findUnusable(name); file != "" {
			return r.executeFile(file, args)
		}
		if handler := r.functions["command_not_found_handle"]; handler != nil {
			return r.callNotFoundHandler(handler, args)
		}
		if reply.Stderr == "" {
			r.warnAndNote(name + ": command not found" + r.hint(name))
		}
	}
	if r.ctx.Err() != nil {
		r.raise(name + ": ended before its answer")
	} else if reply.Status != 0 && reply.Verbatim {
		r.raise(strings.TrimSuffix(name+": "+command.Exit(reply.Status).Error()+": "+reply.Note, ": "))
	} else if reply.Status != 0 && reply.Note != "" {
		r.raise(reply.Note)
	}
	return r.deliver(reply)
}

func (r *runner) callNotFoundHandler(handler *function, args []string) int {
	child := r.fork(false)
	child.ownTables()
	delete(child.functions, handler.Name)
	child.live(func() { child.call(handler, args) })
	r.join(child)
	return child.status
}

func (r *runner) executeStandard(name string, args []string) int {
	if r.sh.denies(name) {
		return r.denied(name)
	}
	if cmd := r.sh.command(name); cmd != nil {
		return r.invoke(cmd, args)
	}
	return r.inOwnProcess(func(child *runner) int {
		child.builtin = name
		return programs[name](child, args[1:])
	})
}

// inOwnProcess runs a program that is made of the shell's own code.
func (r *runner) inOwnProcess(program func(*runner) int) int {
	child := r.fork(false)
	if r.replaceable {
		child.proc = r.proc
	}
	child.live(func() { child.status = program(child) })
	r.vars.Join()
	r.arisen = append(r.arisen, child.arisen...)
	return child.status
}

func (r *runner) executeFile(file string, args []string) int {
	if name := standardName(file); r.sh.isProgram(name) {
		return r.executeStandard(name, args)
	}
	if r.isReal(file) {
		return r.executeReal(file, args)
	}
	content, err := r.readProgram(file)
	if err != nil {
		r.warnAndNote(file + ": " + command.Reason(err))
		return statusOfUnreadable(err)
	}
	first, _, _ := strings.Cut(cleanSource(content), "\n")
	interpreter, hasShebang := strings.CutPrefix(first, "#!")
	interpreter = strings.TrimSpace(interpreter)
	if hasShebang && interpreter != "" {
		return r.interpret(interpreter, file, args[1:])
	}
	return r.inOwnProcess(func(child *runner) int { return runBash(child, slices.Concat([]string{"--", file}, args[1:])) })
}

func statusOfUnreadable(err error) int {
	if errors.Is(err, fs.ErrNotExist) {
		return statusNotFound
	}
	return statusCannotExecute
}

func (r *runner) readProgram(file string) (string, error) {
	info, err := r.files().Stat(file)
	switch {
	case err != nil:
		return "", err
	case info.IsDir():
		return "", syscall.EISDIR
	case info.Mode()&0o100 == 0 || !info.Mode().IsRegular():
		return "", syscall.EACCES
	}
	return r.readFile(file)
}

func (r *runner) readFile(file string) (string, error) {
	content, err := afero.ReadFile(r.files(), file)
	return string(content), err
}

// interpret runs a script through the program on its first line, which gets the
// rest of that line as one argument.
func (r *runner) interpret(line, file string, args []string) int {
	interpreter := strings.Fields(line)[0]
	words := []string{interpreter}
	if argument := strings.TrimSpace(line[len(interpreter):]); argument != "" {
		words = append(words, argument)
	}
	name := path.Base(interpreter)
	if !r.sh.isProgram(name) {
		r.warnAndNote(file + ": cannot execute: " + interpreter + " not found" + r.hint(name))
		return statusNotFound
	}
	return r.executeStandard(name, slices.Concat(words, []string{file}, args))
}
