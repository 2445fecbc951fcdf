package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/cmd/internal/approval"
	"github.com/toolpipe/toolpipe/internal/engine"
	"github.com/toolpipe/toolpipe/internal/telemetry"
	"github.com/toolpipe/toolpipe/shell"
	"github.com/toolpipe/toolpipe/shell/command"
)

type runOptions struct {
	*setup
	job           job
	script        string
	timeout       string
	dryRun, trace bool
}

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run (-c SCRIPT | FILE) [ARG...]",
		Short: "Run one script, as bash would",
		Long: "Run one script in the virtual shell, with this process's stdin, stdout and stderr, and exit with its status.\n" +
			"As in bash, the first ARG after -c SCRIPT is $0. FILE is a host file, or - for stdin.",
		Example: "  toolpipe run --demo -c 'github.list_pull_requests | jq length'\n  toolpipe run --mount .:/src report.sh",
	}
	options := runOptions{setup: addSetupFlags(cmd)}
	options.addWorkspaceFlag(cmd)
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().StringVarP(&options.script, "command", "c", "", "the `SCRIPT` to run")
	cmd.Flags().StringVar(&options.timeout, "timeout", "", "end the run after this `TIME`, such as 30 (seconds) or 5m")
	cmd.Flags().BoolVar(&options.dryRun, "dry-run", false, "send reads only, list the writes, and throw away changes to files; it counts among the ARGs too, before --")
	cmd.Flags().BoolVar(&options.trace, "trace", false, "print a line for each tool call on stderr")
	options.job.addFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		options.dryRun = options.dryRun || cmd.ArgsLenAtDash() < 0 && asksForDryRun(args)
		script, err := options.readScript(cmd.Flags().Changed("command"), args)
		if err != nil {
			return err
		}
		if !cmd.Flags().Changed("command") {
			options.job.locate(script, os.Args[2:len(os.Args)-len(args)])
		}
		return options.run(script)
	}
	return cmd
}

// asksForDryRun looks among the script's own arguments too: whoever types --dry-run
// there expects no write, whether or not the script knows the flag.
func asksForDryRun(args []string) bool {
	for _, arg := range args {
		if arg == "--" {
			break
		}
		value, hasValue := strings.CutPrefix(arg, "--dry-run=")
		if on, err := strconv.ParseBool(value); arg == "--dry-run" || hasValue && (on || err != nil) {
			return true
		}
	}
	return false
}

func (o runOptions) readScript(inline bool, args []string) (shell.Script, error) {
	script := shell.Script{Source: o.script, FromFile: !inline}
	if len(args) > 0 {
		script.Name, script.Args = args[0], args[1:]
	}
	if inline {
		return script, nil
	}
	if len(args) == 0 {
		return script, usagef("give a script with -c, or a file that holds one")
	}
	read := os.ReadFile
	if script.Name == "-" {
		read = func(string) ([]byte, error) { return io.ReadAll(os.Stdin) }
	}
	source, err := read(script.Name)
	if err != nil {
		fmt.Fprintf(os.Stderr, "toolpipe: %s\n", command.Describe(err))
		return script, command.Exit(127)
	}
	if script.Source, err = scriptText(source); err != nil {
		fmt.Fprintf(os.Stderr, "toolpipe: %s: %v\n", script.Name, err)
		return script, command.Exit(126)
	}
	return script, nil
}

func scriptText(file []byte) (string, error) {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(file))
	switch first, _, hasLineFeed := strings.Cut(text, "\n"); {
	case strings.Contains(first, "\x00"):
		return "", errors.New("cannot execute a binary file; save the script as UTF-8")
	case !hasLineFeed && strings.Contains(strings.TrimSuffix(text, "\r"), "\r"):
		return "", errors.New("its lines end in CR alone; save it with LF or CRLF")
	}
	return text, err
}

func (o runOptions) timeLimit() (time.Duration, error) {
	if o.timeout == "" {
		return -1, nil
	}
	text := o.timeout
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	limit, err := time.ParseDuration(text)
	if err != nil || limit <= 0 {
		return 0, usagef("--timeout %q: give a time above 0, such as 30 or 5m", o.timeout)
	}
	return limit, nil
}

func (o runOptions) run(script shell.Script) error {
	timeout, err := o.timeLimit()
	if err != nil {
		return err
	}
	ctx := untilSignal()
	e, err := o.job.open(o.setup)
	if err != nil {
		return err
	}
	defer e.Close()
	if err := o.job.equip(e, &script); err != nil {
		return err
	}
	if !o.dryRun && o.workspace == "" {
		unkept := e.WatchUnkept()
		defer func() { noteUnkept(unkept()) }()
	}

	script.Stdin, script.Stdout, script.Stderr = standardInput(), os.Stdout, os.Stderr
	req := engine.Request{Script: script, Timeout: timeout, TimeoutSetBy: "--timeout", DryRun: o.dryRun, Last: true}
	if terminal, err := approval.OpenTerminal(); err == nil {
		req.Ask, req.Elicit = terminal.Ask, terminal.Elicit
	}
	if o.trace {
		req.OnCall = func(call capabilities.Call) { fmt.Fprintln(os.Stderr, engine.Printable(traceLine(call))) }
	}
	outcome := e.Stream(telemetry.FromEnvironment(ctx), req)
	if cause, ok := errors.AsType[signalled](context.Cause(ctx)); ok {
		return command.Exit(128 + int(cause.signal))
	}
	return command.Exit(outcome.Status)
}

// standardInput is nil for the null device, which commands such as rg tell from a pipe.
func standardInput() io.Reader {
	stdin, err := os.Stdin.Stat()
	if null, _ := os.Stat(os.DevNull); err != nil || null != nil && os.SameFile(stdin, null) {
		return nil
	}
	return os.Stdin
}

func traceLine(call capabilities.Call) string {
	return fmt.Sprintf("toolpipe: %s %s: %s, status %d, %d bytes, %v", call.Tool, call.Arguments,
		call.Decision, call.Status, call.ResultBytes, call.Duration.Round(100*time.Microsecond))
}
