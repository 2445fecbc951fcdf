package files

import (
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/toolpipe/toolpipe/shell/command"
)

// Targets works out where cp, mv, ln and install put each source.
type Targets struct {
	Dir      string // -t
	NotDir   bool   // -T
	NoFollow bool   // a link to a folder is not a folder
	Parents  bool   // a source keeps its whole path
}

// A Pair is a source and its destination.
type Pair struct{ From, To string }

// Declare adds -t and -T.
func (t *Targets) Declare(f *command.Flags) {
	f.String(&t.Dir, "-t, --target-directory=DIR", "put every source in DIR")
	f.Bool(&t.NotDir, "-T, --no-target-directory", "take DEST as the new name even if it is a folder")
}

// Pairs returns the pairs that a command's operands stand for.
func (t *Targets) Pairs(fsys command.FS, operands []string) ([]Pair, error) {
	switch {
	case len(operands) == 0:
		return nil, errors.New("missing file operand")
	case t.Dir != "" && t.NotDir:
		return nil, errors.New("cannot combine --target-directory (-t) and --no-target-directory (-T)")
	case t.Dir != "":
		if err := t.checkFolder(fsys, t.Dir); err != nil {
			return nil, fmt.Errorf("target directory %s: %s", Quote(t.Dir), command.Reason(err))
		}
		return t.into(t.Dir, operands), nil
	case len(operands) == 1:
		return nil, fmt.Errorf("missing destination file operand after %s", Quote(operands[0]))
	case t.NotDir && len(operands) > 2:
		return nil, fmt.Errorf("extra operand %s", Quote(operands[2]))
	}
	sources, last := operands[:len(operands)-1], operands[len(operands)-1]
	err := t.checkFolder(fsys, last)
	switch {
	case err == nil && !t.NotDir:
		return t.into(last, sources), nil
	case len(sources) > 1:
		return nil, fmt.Errorf("target %s: %s", Quote(last), command.Reason(err))
	case t.Parents:
		return nil, errors.New("with --parents, the destination must be a directory")
	}
	return []Pair{{sources[0], last}}, nil
}

func (t *Targets) checkFolder(fsys command.FS, name string) error {
	info, err := Describe(fsys, name, !t.NoFollow)
	if err == nil && !info.IsDir() {
		return syscall.ENOTDIR
	}
	return err
}

func (t *Targets) into(dir string, sources []string) []Pair {
	pairs := make([]Pair, len(sources))
	for i, source := range sources {
		name := Base(source)
		if t.Parents {
			name = TrimSlashes(source)
		}
		if name == ".." {
			name = "."
		}
		pairs[i] = Pair{source, Join(dir, strings.TrimLeft(name, "/"))}
	}
	return pairs
}
