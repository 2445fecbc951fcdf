package builtins

import (
	"errors"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/cmdline"
	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/shell/command"
)

var envsubstCommand = command.Command{
	Name:    "envsubst",
	Usage:   "[-v] [SHELL-FORMAT]",
	Summary: "Copy stdin with $NAME and ${NAME} replaced by exported variables.",
	Help:    "With SHELL-FORMAT, only the variables that it mentions are replaced.",
	Run:     runEnvsubst,
}

func runEnvsubst(c *command.Call) error {
	var list bool
	flags := c.Flags()
	flags.Bool(&list, "-v, --variables", "only print the names in SHELL-FORMAT")
	operands := flags.Between(0, 1)
	if list && len(operands) == 0 {
		return errors.New("missing arguments")
	}
	var chosen []string
	envsubstScan(cmdline.Operand(operands, 0, ""), func(_, name string) {
		if name != "" {
			chosen = append(chosen, name)
		}
	})
	if list {
		for _, name := range chosen {
			c.Stdout.WriteString(name + "\n")
		}
		return nil
	}
	replace := func(text, name string) {
		if name != "" && (len(operands) == 0 || slices.Contains(chosen, name)) {
			text, _ = c.Shell.LookupEnv(name)
		}
		c.Stdout.WriteString(text)
	}
	textio.EachLine(c, nil, '\n', func(line []byte, ended bool) {
		envsubstScan(string(line), replace)
		if ended {
			c.Stdout.WriteByte('\n')
		}
	})
	return nil
}

// envsubstScan hands use each piece of text, with a name if the piece is a reference.
func envsubstScan(text string, use func(piece, name string)) {
	for text != "" {
		length, name := strings.IndexByte(text[1:], '$')+1, ""
		if length == 0 {
			length = len(text)
		}
		if braced, ok := strings.CutPrefix(text, "${"); ok {
			if n := envsubstNameLength(braced); n > 0 && strings.HasPrefix(braced[n:], "}") {
				length, name = n+len("${}"), braced[:n]
			}
		} else if n := envsubstNameLength(text[1:]); text[0] == '$' && n > 0 {
			length, name = n+1, text[1:n+1]
		}
		use(text[:length], name)
		text = text[length:]
	}
}

func envsubstNameLength(text string) int {
	for i := range len(text) {
		if b := text[i]; b != '_' && b|0x20-'a' > 25 && (i == 0 || b-'0' > 9) {
			return i
		}
	}
	return len(text)
}
