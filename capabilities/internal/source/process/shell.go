package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
)

const maxShellOutput = 1 << 20

// cmd.exe with these flags runs its last argument as it stands, less the outer quotes.
var interpreterFlags = []string{"/d", "/e:on", "/v:off", "/s", "/c"}

// ShellOutput runs a line that the person wrote in the system's shell, and returns what it
// prints. Unlike a server, it gets all of toolpipe's environment, and env on top.
func ShellOutput(ctx context.Context, line, dir string, env map[string]string) ([]byte, error) {
	c := Command{Path: "/bin/sh", Args: []string{"-c", line}, Dir: dir, Env: map[string]string{}}
	if runtime.GOOS == "windows" {
		c.Path, c.Args = "cmd.exe", append(slices.Clone(interpreterFlags), line)
	}
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); name != "" {
			c.Env[name] = value
		}
	}
	maps.Copy(c.Env, env)
	child, err := Start(c)
	if err != nil {
		return nil, err
	}
	defer child.Close()
	defer context.AfterFunc(ctx, func() { _ = child.Close() })()
	closeAll(child.stdin)
	output, _ := io.ReadAll(io.LimitReader(child, maxShellOutput))
	select {
	case <-child.exited:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if !child.state.Success() {
		return nil, fmt.Errorf("%s: %.500s", child.Outcome(), strings.TrimSpace(child.Stderr()))
	}
	return output, nil
}

// interpreterLine returns the command line for cmd.exe if Windows needs that to run a
// program, and otherwise nothing. Left to itself, Windows starts a batch file by rules that
// cut its path at a space, and that let an argument's & or % be taken for syntax.
func interpreterLine(path string, args []string) (string, error) {
	const prefix = `cmd.exe /d /e:on /v:off /s /c "`
	if n := len(interpreterFlags); len(args) == n+1 && slices.Equal(args[:n], interpreterFlags) {
		return prefix + args[n] + `"`, nil
	}
	if lower := strings.ToLower(path); !strings.HasSuffix(lower, ".cmd") && !strings.HasSuffix(lower, ".bat") {
		return "", nil
	}
	words := []string{batchWord(path)}
	for _, arg := range args {
		if strings.ContainsAny(arg, "\r\n") {
			return "", errors.New("a .cmd or .bat file cannot be given an argument with a line break; start the program behind it directly")
		}
		words = append(words, batchWord(arg))
	}
	return prefix + strings.Join(words, " ") + `"`, nil
}

// batchWord quotes a word for cmd.exe, and for the program to which a batch file hands it on.
func batchWord(word string) string {
	if word != "" && !strings.ContainsAny(word, " \t\"%&|<>^()!,;=") {
		return word
	}
	pieces := strings.Split(word, `"`)
	for i, piece := range pieces {
		pieces[i] += piece[len(strings.TrimRight(piece, `\`)):] // before a quote, backslashes count in pairs
	}
	// No escape for % works between quotes, but an empty slice of a variable after it breaks up %NAME%.
	return `"` + strings.ReplaceAll(strings.Join(pieces, `""`), "%", "%%cd:~,%") + `"`
}
