// Package edit is the exact edits that agents are trained on: replace and apply_patch.
package edit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/shell/command"
)

// Replace runs replace.
func Replace(c *command.Call) error {
	if len(c.Args) == 4 && c.Args[3] == "--all" {
		c.Args = slices.Concat(c.Args[3:], c.Args[:3])
	}
	all, f := false, c.Flags()
	f.InOrder = true
	f.Bool(&all, "-a, --all", "replace every occurrence; there must be one at least")
	operands := f.Between(3, 3)
	name, old, replacement := operands[0], operands[1], operands[2]
	if old == "" {
		return errors.New("OLD is empty")
	}
	text, err := read(c, name)
	if err != nil {
		return err
	}
	if usesCRLF(text) {
		toCRLF := strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n")
		old, replacement = toCRLF.Replace(old), toCRLF.Replace(replacement)
	}
	switch lines := occurrences(text, old); {
	case len(lines) == 0:
		return fmt.Errorf("%s: OLD does not occur%s; nothing was changed", name, nearMiss(text, old))
	case len(lines) > 1 && !all:
		return fmt.Errorf("%s: OLD occurs more than once (lines %s); add the text around it, or use --all", name, strings.Join(lines, ", "))
	}
	return textio.Save(c, name, []byte(strings.ReplaceAll(text, old, replacement)))
}

func read(c *command.Call, name string) (string, error) {
	data, err := textio.ReadFile(c, files.NotStdin(name))
	if text := string(data); !strings.HasPrefix(text, "\xff\xfe") && !strings.HasPrefix(text, "\xfe\xff") {
		return text, err
	}
	return "", fmt.Errorf("%s is UTF-16; convert it with iconv -f UTF-16 -t UTF-8", name)
}

func usesCRLF(text string) bool {
	count := strings.Count(text, "\r\n")
	return count > 0 && count == strings.Count(text, "\n")
}

// occurrences returns the lines of the first few, which may overlap.
func occurrences(text, part string) (lines []string) {
	const most = 10
	for at := 0; len(lines) < most; at++ {
		skipped := strings.Index(text[at:], part)
		if skipped < 0 {
			break
		}
		at += skipped
		lines = append(lines, strconv.Itoa(strings.Count(text[:at], "\n")+1))
	}
	return lines
}

// nearMiss says how close text comes to holding part.
func nearMiss(text, part string) string {
	squeezed := func(text string) string { return strings.Join(strings.Fields(text), "") }
	first, _, _ := strings.Cut(strings.TrimSpace(part), "\n")
	switch lines := occurrences(text, cmp.Or(strings.TrimSpace(first), part)); {
	case strings.Contains(squeezed(text), squeezed(part)):
		return ", but would with other white space"
	case len(lines) > 0:
		return ", though its first line does (line " + strings.Join(lines, ", ") + ")"
	}
	return ""
}
