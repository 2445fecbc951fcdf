package shell

import (
	"path"
	"strings"
	"syscall"

	"github.com/toolpipe/toolpipe/shell/command"
)

// isPhysical lets the last of -L and -P decide whether links are resolved.
func (r *runner) isPhysical(flags []string) bool {
	letters := strings.Join(flags, "")
	if at := strings.LastIndexAny(letters, "LP"); at >= 0 {
		return letters[at] == 'P'
	}
	return r.options[optPhysical]
}

func runPwd(r *runner, args []string) int {
	_, operands, ok := r.parseFlags(args, "LP")
	if !ok {
		return statusMisuse
	}
	if r.isPhysical(args[:len(args)-len(operands)]) {
		return r.print(r.dir + "\n")
	}
	return r.print(r.pwd + "\n")
}

func runCd(r *runner, words []string) int {
	_, args, ok := r.parseFlags(words, "LPe")
	if !ok {
		return statusMisuse
	} else if len(args) > 1 {
		return r.fail("too many arguments")
	}
	physical := r.isPhysical(words[:len(words)-len(args)])
	if len(args) == 1 && args[0] != "-" {
		return r.changeDirBySearch(args[0], physical)
	}
	name := []string{"HOME", "OLDPWD"}[len(args)]
	if !r.isSet(name) {
		return r.fail("%s not set", name)
	}
	if status := r.changeDirOrFail(r.value(name), physical); status != 0 || name == "HOME" {
		return status
	}
	return r.print(r.pwd + "\n")
}

func (r *runner) changeDirBySearch(dir string, physical bool) int {
	first, _, _ := strings.Cut(dir, "/")
	if search := r.value("CDPATH"); search != "" && first != "" && first != "." && first != ".." {
		for parent := range strings.SplitSeq(search, ":") {
			if r.changeDir(inPathDir(parent, dir), physical) != nil {
				continue
			} else if parent == "" {
				return 0
			}
			return r.print(r.pwd + "\n")
		}
	}
	return r.changeDirOrFail(dir, physical)
}

func (r *runner) changeDirOrFail(dir string, physical bool) int {
	if err := r.changeDir(dir, physical); err != nil {
		return r.fail("%s: %s", dir, command.Reason(err))
	}
	return 0
}

func (r *runner) changeDir(dir string, physical bool) error {
	logical, err := r.logicalPath(dir)
	var resolved string
	if err == nil && !physical {
		resolved, err = r.enterable(logical)
	}
	if err != nil || physical {
		resolved, err = r.enterable(r.files().abs(inPathDir(dir, ".")))
		if err != nil {
			return err
		}
		logical = resolved
	}
	r.succeeded(r.assign("OLDPWD", nil, r.valueOr("PWD", r.pwd), false))
	r.succeeded(r.assign("PWD", nil, logical, false))
	r.dir, r.pwd = resolved, logical
	return nil
}

// logicalPath takes each ".." as undoing the name before it, which must be a folder.
func (r *runner) logicalPath(dir string) (string, error) {
	at := r.pwd
	if path.IsAbs(dir) {
		at = "/"
	}
	for name := range strings.SplitSeq(dir, "/") {
		if name == ".." && at != r.pwd {
			if _, err := r.enterable(at); err != nil {
				return "", err
			}
		}
		at = path.Join(at, name)
	}
	return at, nil
}

// enterable returns the path without links of a folder that may be entered.
func (r *runner) enterable(dir string) (string, error) {
	switch info, err := r.files().Stat(dir); {
	case err != nil:
		return "", err
	case !info.IsDir():
		return "", syscall.ENOTDIR
	case info.Mode()&0o100 == 0:
		return "", syscall.EACCES
	}
	return r.files().EvalSymlinks(dir)
}
