package config

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/toolpipe/toolpipe/internal/text/lazy"
)

// envEntry is a blank line, a comment or NAME=VALUE. A quoted value may span lines.
var envEntry = lazy.Regexp(`^[ \t]*(?:#.*|(?:export[ \t]+)?([\w.-]+)[ \t]*=` +
	`(?:[ \t]*(?:"((?:[^"\\]|\\(?s:.))*)"|'([^']*)'|([^"'\s].*?)))??(?:[ \t]+#.*)?)?[ \t]*(?:\n|$)`)

// readEnvFile adds the entries of a file to env. It expands nothing.
func readEnvFile(path string, env map[string]string) error {
	raw, err := os.ReadFile(path)
	if err == nil { // an editor may have saved it in any Unicode encoding
		raw, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	}
	if err != nil {
		return fmt.Errorf("cannot read its envFile: %w", err)
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(raw))
	escapes := strings.NewReplacer(`\n`, "\n", `\"`, `"`, `\\`, `\`)
	for line := 1; text != ""; {
		parts := envEntry().FindStringSubmatch(text)
		if parts == nil {
			return fmt.Errorf("%s:%d: write NAME=VALUE, and close any quote that VALUE starts with", path, line)
		}
		if parts[1] != "" {
			env[parts[1]] = escapes.Replace(parts[2]) + parts[3] + parts[4]
		}
		text, line = text[len(parts[0]):], line+strings.Count(parts[0], "\n")
	}
	return nil
}
