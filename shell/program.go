package shell

import (
	"cmp"
	"errors"
	"io"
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

// searchPath only reads the runner.
func (r *runner) searchPath() string {
	if v := r.vars.Get("PATH"); v != nil {
		return v.Value()
	}
	return defaultPath
}

func inPathDir(dir, name string) string {
	return strings.TrimSuffix(cmp.Or(dir, "."), "/") + "/" + name
}

// findInPath returns the first or all of the programs of a name.
func (r *runner) findInPath(name string, all bool) (files []string) {
	if r.sh.denies(name) {
		return nil
	}
	isProgram, search := r.sh.isProgram(name), r.searchPath()
	dirs, hasSaved := strings.CutSuffix(search, ":"+SavedDir)
	for dir := range strings.SplitSeq(dirs, ":") {
		if file := inPathDir(dir, name); isProgram && isStandardDir(dir) {
			files = append(files, file)
		} else if (!isProgram || search != defaultPath) && !r.skipsHostDir(dir, name) && r.isExecutable(file) {
			files = append(files, file)
		}
		if len(files) > 0 && !all {
			break
		}
	}
	if len(files) == 0 && isProgram {
		return []string{programDir + "/" + name}
	}
	if saved := inPathDir(SavedDir, name); hasSaved && (all || len(files) == 0) && r.isExecutable(saved) {
		if tools := r.sh.config.Tools; tools == nil || !tools.Has(r.ctx, name) {
			files = append(files, saved)
		}
	}
	return files
}

// findUnusable returns the first file of a name in PATH, even if it cannot be run.
func (r *runner) findUnusable(name string) string {
	for dir := range strings.SplitSeq(r.searchPath(), ":") {
		if r.skipsHostDir(dir, name) {
			continue
		}
		if info, err := r.files().Stat(inPathDir(dir, name)); err == nil && !info.IsDir() {
			return inPathDir(dir, name)
		}
	}
	return ""
}

func (r *runner) isExecutable(file string) bool {
	info, err := r.files().Stat(file)
	return err == nil && !info.IsDir() && info.Mode()&0o100 != 0
}

// locate returns the paths of the programs and the tool that a name stands for.
func (r *runner) locate(name string, all bool) []string {
	if strings.Contains(name, "/") {
		if !r.isExecutable(name) {
			return nil
		}
		return []string{name}
	}
	if file := r.hashed[name]; file != "" && !all {
		return []string{file}
	}
	files := r.findInPath(name, all)
	if tools := r.sh.config.Tools; len(files) == 0 && tools != nil && tools.Has(r.ctx, name) {
		return []string{name}
	}
	return files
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
	if interpreter = strings.TrimSpace(interpreter); hasShebang && interpreter != "" {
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

func (r *runner) callTool(args []string) command.Reply {
	tools := r.sh.config.Tools
	if tools == nil {
		return command.Reply{Status: statusNotFound}
	}
	if r.run.ctx.Err() != nil && r.ctx.Err() == nil {
		text := args[0] + ": not run: once a run has been ended, its traps can call no tool"
		return command.Reply{Status: statusCannotExecute, Stderr: text, Note: text}
	}
	call := r.newInvocation(nil) // its arguments are data, and no filter
	defer call.end()
	req := command.Request{
		Args:  args,
		FedBy: func() string { return call.failures().Untested() },
		ReadFile: func(name string) ([]byte, error) {
			if name == "-" {
				return io.ReadAll(call.stdin())
			}
			return afero.ReadFile(call.FS(), name)
		},
		WriteFile: r.files().replace,
	}
	if r.sh.isCLI(args[0]) {
		if refusal := r.prepareCLI(&req); refusal != nil {
			return *refusal
		}
	}
	return tools.Run(r.ctx, req)
}

func (r *runner) deliver(reply command.Reply) int {
	for p := r.proc; reply.Wrote && p != nil; p = p.parent {
		p.wrote.Store(true)
	}
	if reply.Ends != nil {
		r.run.end(reply.Ends)
	}
	if r.Poll(); reply.Note != "" {
		r.sh.note(reply.Note)
	}
	if reply.Stderr != "" && reply.Verbatim {
		r.printError(reply.Stderr)
	} else if reply.Stderr != "" {
		r.printError(strings.TrimSuffix(reply.Stderr, "\n") + "\n")
	}
	if len(reply.Stdout) == 0 {
		return reply.Status
	}
	if _, err := r.fd(1).Write(r.ctx, reply.Stdout); errors.Is(err, syscall.EPIPE) {
		return statusSignalled + sigPIPE
	} else if err != nil {
		r.warn("write error: " + command.Reason(err))
		return max(reply.Status, 1)
	}
	return reply.Status
}
