package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolpipe/toolpipe/cmd/internal/config"
	"github.com/toolpipe/toolpipe/internal/engine"
	"github.com/toolpipe/toolpipe/policy"
)

var decisions = []string{"allow", "approved", "dry-run", "deny", "refused"}

type auditOptions struct {
	config, tool, run, decision, since string
	writes, json                       bool
}

func auditCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "audit", Short: "Read the log of tool calls and of changes to host files", Args: cobra.NoArgs,
		Example: "  toolpipe audit --since 2h --writes\n  toolpipe audit --tool 'github.*' --decision deny --json"}
	var o auditOptions
	addConfigFlag(cmd, &o.config)
	cmd.Flags().StringVar(&o.tool, "tool", "", "only the tools that match a `PATTERN`")
	cmd.Flags().StringVar(&o.run, "run", "", "only the run with this `ID`")
	cmd.Flags().StringVar(&o.decision, "decision", "", "only one `DECISION`: "+strings.Join(decisions, ", "))
	cmd.Flags().StringVar(&o.since, "since", "", "only since a `TIME`: 90m, 2026-03-01 or 2026-03-01T09:00:00Z")
	cmd.Flags().BoolVar(&o.writes, "writes", false, "only writes")
	cmd.Flags().BoolVar(&o.json, "json", false, "print JSON lines")
	cmd.RunE = func(*cobra.Command, []string) error {
		wanted, err := o.filter()
		if err != nil {
			return err
		}
		c, err := config.Load(o.config)
		if err != nil {
			return err
		}
		if c.Database != "" {
			return o.printShared(c, wanted)
		}
		log, err := os.Open(c.Audit)
		if errors.Is(err, fs.ErrNotExist) {
			fmt.Fprintf(os.Stderr, "No call has been logged in %s.\n", c.Audit)
			return nil
		} else if err != nil {
			return err
		}
		defer log.Close()
		return o.print(policy.ReadAudit(log), wanted)
	}
	return cmd
}

// filter returns the test for a call's own line.
func (o auditOptions) filter() (func(policy.AuditEntry) bool, error) {
	matches, err := policy.Glob(cmp.Or(o.tool, "*"))
	if err != nil {
		return nil, usagef("--tool %q: %v", o.tool, err)
	}
	if o.decision != "" && !slices.Contains(decisions, o.decision) {
		return nil, usagef("--decision %q: choose from %s", o.decision, strings.Join(decisions, ", "))
	}
	since, err := parseSince(o.since)
	return func(e policy.AuditEntry) bool {
		return matches(e.Tool) && cmp.Or(o.run, e.Run) == e.Run && cmp.Or(o.decision, e.Decision) == e.Decision &&
			(e.Write || !o.writes) && !e.Time.Before(since)
	}, err
}

func parseSince(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if ago, err := time.ParseDuration(text); err == nil {
		return time.Now().Add(-ago), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if t, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return t, nil
		}
	}
	return time.Time{}, usagef("--since %q: write 90m, 48h, 2026-03-01 or 2026-03-01T09:00:00Z", text)
}

func (o auditOptions) printShared(c *config.Config, wanted func(policy.AuditEntry) bool) error {
	database, err := c.OpenDatabase()
	if err != nil {
		return err
	}
	defer database.Close()
	since, _ := parseSince(o.since) // filter has checked it
	var failure error
	err = o.print(func(yield func(policy.AuditEntry, error) bool) {
		failure = database.ReadAudit(context.Background(), since, o.run, func(entry policy.AuditEntry) { yield(entry, nil) })
	}, wanted)
	return cmp.Or(failure, err)
}

func (o auditOptions) print(log iter.Seq2[policy.AuditEntry, error], wanted func(policy.AuditEntry) bool) error {
	type callID struct {
		run  string
		call int
	}
	awaitingOutcome := map[callID]bool{}
	out := bufio.NewWriter(os.Stdout)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	for entry, err := range log {
		id := callID{entry.Run, entry.Call}
		switch {
		case err != nil:
			fmt.Fprintf(os.Stderr, "toolpipe: passing over %v\n", err)
			continue
		case entry.Event == "outcome" && awaitingOutcome[id]:
			delete(awaitingOutcome, id)
		case entry.Event != "outcome" && wanted(entry):
			awaitingOutcome[id] = true
		default:
			continue
		}
		if o.json {
			_ = encoder.Encode(entry) // Flush reports a failed write
		} else {
			fmt.Fprintln(out, engine.Printable(auditLine(entry)))
			for _, change := range entry.Files {
				fmt.Fprintln(out, "  "+engine.Printable(change.String()))
			}
		}
	}
	return out.Flush()
}

func auditLine(e policy.AuditEntry) string {
	if e.Event == "files" {
		return fmt.Sprintf("%s  %-12s files     on the host:", e.Time.UTC().Format(time.RFC3339), e.Run)
	}
	start := fmt.Sprintf("%s  %s/%-3d", e.Time.UTC().Format(time.RFC3339), e.Run, e.Call)
	if e.Status != nil {
		return strings.TrimSpace(fmt.Sprintf("%s %-9s %s  %d bytes in %.0f ms  %s", start, "status "+strconv.Itoa(*e.Status), e.Tool, e.ResultBytes, e.DurationMs, e.Error))
	}
	return strings.TrimSpace(fmt.Sprintf("%s %-9s %s %s%s  %s", start, e.Decision, e.Tool, e.Arguments, forCaller(e.Caller), e.Reason))
}
