package files

import (
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/shell/command"
)

const (
	setuid  = 0o4000
	setgid  = 0o2000
	sticky  = 0o1000
	allBits = 0o7777
)

var specialBits = [...]struct {
	bit  uint32
	mode fs.FileMode
	mark string // in place of x, and of -
}{{setuid, fs.ModeSetuid, "sS"}, {setgid, fs.ModeSetgid, "sS"}, {sticky, fs.ModeSticky, "tT"}}

// Bits returns a mode's twelve permission bits as Unix numbers them.
func Bits(mode fs.FileMode) uint32 {
	bits := uint32(mode.Perm())
	for _, special := range specialBits {
		if mode&special.mode != 0 {
			bits |= special.bit
		}
	}
	return bits
}

// fromBits undoes Bits.
func fromBits(bits uint32) fs.FileMode {
	mode := fs.FileMode(bits).Perm()
	for _, special := range specialBits {
		if bits&special.bit != 0 {
			mode |= special.mode
		}
	}
	return mode
}

// ModeString shows a mode as ls -l does.
func ModeString(mode fs.FileMode) string {
	text := []byte(mode.Perm().String())
	if letter := TypeLetter(mode); letter != 'f' {
		text[0] = letter
	}
	for i, special := range specialBits {
		switch at := 3 * (i + 1); {
		case mode&special.mode == 0:
		case text[at] == 'x':
			text[at] = special.mark[0]
		default:
			text[at] = special.mark[1]
		}
	}
	return string(text)
}

// A ModeChange is a mode as chmod takes it: 644, or u+x,go-w.
type ModeChange []modeStep

type modeStep struct {
	op        byte   // + - or =
	who       uint32 // zero for all that the umask lets through
	bits      uint32
	named     uint32 // the set-id bits that it names; a folder keeps the others
	copyFrom  uint32 // the bits of u, g or o
	ifRunable bool   // X
}

var modeClasses = map[byte]uint32{'u': 0o4700, 'g': 0o2070, 'o': 0o1007, 'a': allBits}

// ParseMode reads a mode.
func ParseMode(text string) (ModeChange, error) {
	if bits, ok := parseOctal(text); ok {
		step := modeStep{op: '=', who: allBits, bits: bits, named: bits}
		if len(text) > 4 {
			step.named = allBits
		}
		return ModeChange{step}, nil
	}
	var change ModeChange
	for clause := range strings.SplitSeq(text, ",") {
		var who uint32
		for ; clause != "" && modeClasses[clause[0]] != 0; clause = clause[1:] {
			who |= modeClasses[clause[0]]
		}
		for first := true; first || clause != ""; first = false {
			step, rest, ok := parseModeStep(clause, who)
			if !ok {
				return nil, fmt.Errorf("invalid mode: ‘%s’", text)
			}
			change, clause = append(change, step), rest
		}
	}
	return change, nil
}

func parseOctal(text string) (uint32, bool) {
	bits, err := strconv.ParseUint(text, 8, 12)
	return uint32(bits), err == nil
}

func parseModeStep(text string, who uint32) (step modeStep, rest string, ok bool) {
	if text == "" || !strings.Contains("+-=", text[:1]) {
		return step, "", false
	}
	step, letters := modeStep{op: text[0], who: who}, text[1:]
	if end := strings.IndexAny(letters, "+-="); end >= 0 {
		letters, rest = letters[:end], letters[end:]
	}
	if bits, ok := parseOctal(letters); ok {
		step.who, step.bits, step.named = allBits, bits, allBits
		return step, rest, who == 0 && rest == ""
	}
	if letters == "u" || letters == "g" || letters == "o" {
		step.copyFrom = modeClasses[letters[0]] & 0o777
		return step, rest, true
	}
	for _, letter := range []byte(letters) {
		at := strings.IndexByte("rwxstX", letter)
		if at < 0 {
			return step, "", false
		}
		step.bits |= [...]uint32{0o444, 0o222, 0o111, setuid | setgid, sticky, 0}[at]
		step.ifRunable = step.ifRunable || letter == 'X'
	}
	step.named = step.bits
	return step, rest, true
}

// Apply returns the permissions that the change gives a file of the mode old.
func (change ModeChange) Apply(old, umask fs.FileMode) fs.FileMode {
	mode := Bits(old)
	for _, step := range change {
		bits, affected := step.value(mode, old.IsDir()), uint32(allBits)
		if step.who != 0 {
			affected = step.who
		} else {
			bits &^= uint32(umask)
		}
		if old.IsDir() {
			affected &^= (setuid | setgid) &^ step.named
		}
		bits &= affected
		switch step.op {
		case '+':
			mode |= bits
		case '-':
			mode &^= bits
		default:
			mode = mode&^affected | bits
		}
	}
	return fromBits(mode)
}

func (step modeStep) value(mode uint32, folder bool) uint32 {
	bits := step.bits
	for _, access := range [...]uint32{0o444, 0o222, 0o111} {
		if mode&step.copyFrom&access != 0 {
			bits |= access
		}
	}
	if step.ifRunable && (folder || mode&0o111 != 0) {
		bits |= 0o111
	}
	return bits
}

// Declare adds -m.
func (change *ModeChange) Declare(f *command.Flags) {
	f.Func("-m, --mode=MODE", "set the permissions, as chmod does", func(text string) (err error) {
		*change, err = ParseMode(text)
		return err
	})
}
