// Package curl is the command curl. It sends nothing itself: each request is a
// call of a network tool, through the broker.
package curl

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/capabilities/internal/source/network"
	"github.com/toolpipe/toolpipe/shell/command"
)

// curl's exit statuses, beside those of package network.
const (
	statusProtocol  = 1
	statusUsage     = 2
	statusURL       = 3
	statusHTTPError = 22
	statusWrite     = 23
	statusRead      = 26
	statusRedirects = 47
)

// A Host is the broker's side of one command.
type Host struct {
	// Call returns a network tool's result, or the reply that says why none came.
	Call func(ctx context.Context, tool string, arguments []byte) (*source.Result, *command.Reply)

	// Hold counts memory against the run, and returns a reply if there is no more.
	Hold func(bytes int) *command.Reply
}

// An invocation is one command line being carried out.
type invocation struct {
	options
	host  Host
	files command.Request
	call  *command.Call
	reply command.Reply

	stdout bytes.Buffer
	dumped string // what the file of -D holds
}

// A stop carries the broker's reply, which ends the command.
type stop struct{ reply *command.Reply }

func (s stop) Error() string { return s.reply.Stderr }

// Run carries out a command line.
func Run(ctx context.Context, req command.Request, host Host) command.Reply {
	v := &invocation{host: host, files: req}
	cmd := command.Command{
		Name: "curl", Usage: "[OPTION]... URL...", FailStatus: statusUsage, Run: v.run,
		Summary: "Send HTTP requests to the sites that toolpipe's config allows.",
		Help:    "A site's credentials are added outside the shell. `network.get --help` lists the sites.",
		Differences: []string{
			"A request that the allowlist, the policy or the person refuses exits with status 126.",
			"A response is printed when it is complete, with its headers sorted, and there is no progress meter.",
			"-m bounds each request of a chain of redirects, not their sum.",
			"--retry repeats only the request that failed, and prints only the last response.",
			"Headers of one name are sent as one, and Host, Connection and their like cannot be set.",
		},
	}
	if len(req.Args) == 2 && req.Args[1] == "-h" {
		req.Args = []string{"curl", "--help"}
	}
	var stderr bytes.Buffer
	process := command.Process{Args: req.Args, Stdin: strings.NewReader(""), Stdout: &v.stdout, Stderr: &stderr}
	v.reply.Status = cmd.Invoke(ctx, process, noteTaker{reply: &v.reply})
	v.reply.Stdout, v.reply.Stderr = v.stdout.Bytes(), stderr.String()
	return v.reply
}

// A noteTaker is as much of a shell as the flag parser uses.
type noteTaker struct {
	command.Shell
	reply *command.Reply
}

func (noteTaker) FS() command.FS     { return nil }
func (n noteTaker) Note(text string) { n.reply.Note = text }

func (v *invocation) run(c *command.Call) error {
	v.call = c
	if err := v.parse(); err != nil {
		return v.report(err)
	}
	var last error
	for i, address := range v.urls {
		t := &transfer{invocation: v, typed: address}
		if i < len(v.outputs) {
			t.output = v.outputs[i]
		}
		err := t.run()
		last = v.report(err)
		if _, failed := errors.AsType[*network.Failure](err); err != nil && !failed {
			break
		}
		if err := t.writeOut(err); err != nil {
			return v.report(err)
		}
	}
	return last
}

// report prints an error as curl would, and returns it with curl's status.
func (v *invocation) report(err error) error {
	if s, ok := errors.AsType[stop](err); ok {
		_, _ = fmt.Fprint(v.call.Stderr, s.reply.Stderr)
		v.reply.Note, v.reply.Ends = s.reply.Note, s.reply.Ends
		return command.Exit(s.reply.Status)
	}
	if f, ok := errors.AsType[*network.Failure](err); ok {
		if !v.silent || v.showError {
			v.call.Warnf("%v", f)
		}
		v.reply.Note = "curl: " + f.Error()
		return command.Exit(f.Status)
	}
	return err
}

func fail(status int, format string, args ...any) error {
	return &network.Failure{Status: status, Message: fmt.Sprintf(format, args...)}
}

func (v *invocation) hold(bytes int) error {
	if reply := v.host.Hold(bytes); reply != nil {
		return stop{reply}
	}
	return nil
}

func (v *invocation) readFile(name string) (string, error) {
	const copies = 4 // on the way to the arguments
	if v.files.ReadFile == nil {
		return "", fail(statusRead, "Files cannot be read here")
	}
	content, err := v.files.ReadFile(name)
	if err != nil {
		return "", fail(statusRead, "Failed to read %s: %s", name, command.Reason(err))
	}
	return string(content), v.hold(copies * len(content))
}

// write sends content to a file, or to stdout for "" and "-".
func (v *invocation) write(name, content string) error {
	if name == "" || name == "-" || name == "/dev/stdout" {
		if err := v.hold(len(content)); err != nil {
			return err
		}
		v.stdout.WriteString(content)
		return nil
	}
	if v.files.WriteFile == nil {
		return fail(statusWrite, "Files cannot be written here")
	}
	if err := v.files.WriteFile(name, []byte(content)); err != nil {
		return fail(statusWrite, "Failed to write %s: %s", name, command.Reason(err))
	}
	return nil
}
