package shell

import (
	"cmp"
	"strings"
)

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
