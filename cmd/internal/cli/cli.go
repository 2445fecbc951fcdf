// Package cli is toolpipe's command line.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/toolpipe/toolpipe/cmd/internal/otlp"
	"github.com/toolpipe/toolpipe/shell/command"
)

// version is set when a release is linked. Other builds ask the Go toolchain.
var version string

func currentVersion() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return version
}

const statusUsage = 2

// Main runs one command line, and returns its exit status.
func Main(args []string) int {
	keepHeapTight()
	root := &cobra.Command{
		Use:     "toolpipe",
		Short:   "One MCP server in front of all the others: agents script their tools in a virtual Bash",
		Version: currentVersion(), SilenceErrors: true, SilenceUsage: true,
	}
	root.AddCommand(serveCommand(), runCommand(), demoCommand(), shellCommand(), uiCommand(), checkCommand(), installCommand(), importCommand(),
		loginCommand(), approveCommand(), auditCommand(), workspacesCommand(), diffCommand(), applyCommand(), discardCommand())
	started := false
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }
	flush := otlp.Start(root.Version, func(err error) { fmt.Fprintf(os.Stderr, "toolpipe: %v\n", err) })
	defer flush()
	root.SetArgs(args)

	cmd, err := root.ExecuteC()
	if status, ok := errors.AsType[command.Exit](err); ok || err == nil {
		return int(status)
	}
	if _, misused := errors.AsType[usageError](err); misused || !started {
		fmt.Fprintf(os.Stderr, "toolpipe: %v\nTry '%s --help'.\n", err, cmd.CommandPath())
		return statusUsage
	}
	fmt.Fprintf(os.Stderr, "toolpipe: %v\n", err)
	return 1
}

// A usageError is a mistake on the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// A signalled is the cause of a context that a signal ended.
type signalled struct{ signal syscall.Signal }

func (s signalled) Error() string { return s.signal.String() }

// Unwrap tells the shell which trap to run.
func (s signalled) Unwrap() error { return command.Signal{Number: int(s.signal)} }

// untilSignal returns a context that the first SIGINT, SIGTERM or SIGHUP ends, so that
// child processes are stopped in good order. A second one ends the process.
func untilSignal() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a write then fails instead
	go func() {
		cancel(signalled{(<-signals).(syscall.Signal)})
		signal.Stop(signals)
	}()
	return ctx
}
