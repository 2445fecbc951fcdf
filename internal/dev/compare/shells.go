package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A shell runs a script in a folder that holds the inputs, and returns its stdout.
type shell interface {
	run(script string) (string, error)
}

// realBash starts a process for each script, as an agent's shell tool does.
type realBash struct{ dir string }

func (b realBash) run(script string) (string, error) {
	cmd := exec.Command("bash", "-c", script)
	cmd.Dir, cmd.Env = b.dir, append(os.Environ(), "LC_ALL=C.UTF-8")
	output, err := cmd.Output()
	return string(output), err
}

// toolpipe is a running `toolpipe serve`.
type toolpipe struct{ session *mcp.ClientSession }

func serve(scratch, config, limits, mount string) (*toolpipe, error) {
	if err := os.WriteFile(config, []byte(`{"store": "workspaces.db", "limits": `+limits+`}`), 0o600); err != nil {
		return nil, err
	}
	server := exec.Command(filepath.Join(scratch, "toolpipe"), "serve", "--config", config, "--mount", mount)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "compare", Version: "1"}, nil).
		Connect(context.Background(), &mcp.CommandTransport{Command: server}, nil)
	return &toolpipe{session}, err
}

// startToolpipe copies the inputs into the server's workspace.
func startToolpipe(scratch, inputs, limits string) (*toolpipe, error) {
	t, err := serve(scratch, inputs+".json", limits, inputs+":/inputs")
	if err != nil {
		return nil, err
	}
	if _, err := t.run("cp -r /inputs/. ."); err != nil {
		t.close()
		return nil, err
	}
	return t, nil
}

func (t *toolpipe) run(script string) (string, error) {
	result, err := t.session.CallTool(context.Background(), &mcp.CallToolParams{Name: "execute", Arguments: map[string]string{"script": script}})
	if err != nil {
		return "", err
	}
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError {
		return "", errors.New(text)
	}
	return text, nil
}

func (t *toolpipe) close() { _ = t.session.Close() }

// justBash is a running Node.js with the inputs in just-bash's memory.
type justBash struct {
	inputs   string
	cmd      *exec.Cmd
	requests io.WriteCloser
	answers  *json.Decoder
}

const nodeFolder = "testdata/node"

func startJustBash(inputs string) (*justBash, error) {
	if _, err := os.Stat(filepath.Join(nodeFolder, "node_modules", "just-bash")); err != nil {
		if out, err := exec.Command("npm", "ci", "--prefix", nodeFolder).CombinedOutput(); err != nil {
			return nil, fmt.Errorf("cannot install just-bash: %w\n%s", err, out)
		}
	}
	j := &justBash{inputs: inputs}
	return j, j.start()
}

func (j *justBash) start() error {
	j.cmd = exec.Command("node", filepath.Join(nodeFolder, "just-bash.js"), j.inputs)
	requests, inErr := j.cmd.StdinPipe()
	answers, outErr := j.cmd.StdoutPipe()
	j.requests, j.answers = requests, json.NewDecoder(answers)
	if err := errors.Join(inErr, outErr, j.cmd.Start()); err != nil {
		return err
	}
	_, err := j.ask("true")
	return err
}

func (j *justBash) run(script string) (string, error) {
	process := j.cmd.Process
	limit := time.AfterFunc(50*time.Second, func() { _ = process.Kill() }) // toolpipe's default limit
	defer limit.Stop()
	output, err := j.ask(script)
	if errors.Is(err, io.EOF) { // it ran out of time or memory
		j.close()
		err = errors.Join(err, j.start())
	}
	return output, err
}

func (j *justBash) ask(script string) (string, error) {
	var answer struct {
		Stdout   string
		ExitCode int
	}
	if err := errors.Join(json.NewEncoder(j.requests).Encode(script), j.answers.Decode(&answer)); err != nil {
		return "", err
	}
	if answer.ExitCode != 0 {
		return "", fmt.Errorf("exit status %d", answer.ExitCode)
	}
	return answer.Stdout, nil
}

func (j *justBash) close() {
	_ = j.requests.Close()
	_ = j.cmd.Wait()
}
