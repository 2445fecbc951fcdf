package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolpipe/toolpipe/cmd/internal/approval"
	"github.com/toolpipe/toolpipe/cmd/internal/config"
	"github.com/toolpipe/toolpipe/internal/engine"
	"github.com/toolpipe/toolpipe/internal/engine/folders"
	"github.com/toolpipe/toolpipe/internal/engine/waiting"
	"github.com/toolpipe/toolpipe/policy"
)

func approveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "approve [ID]", Short: "List the calls that wait for you, or decide on one", Args: cobra.MaximumNArgs(1),
		Long: "List the tool calls that wait for your approval, or show one and take your decision.\n" +
			"Allowing a call needs a terminal, so that an agent with a shell of its own does not do it by the way.",
	}
	deny := cmd.Flags().Bool("deny", false, "refuse the call")
	var configPath string
	addConfigFlag(cmd, &configPath)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if *deny && len(args) == 0 {
			return usagef("--deny needs the id of a waiting call")
		}
		room, err := openWaitingRoom(configPath)
		if err != nil {
			return err
		}
		defer room.Close()
		if len(args) == 1 {
			return decide(room, args[0], *deny)
		}
		return listWaiting(room)
	}
	return cmd
}

// openWaitingRoom needs the config only for its store, so a fault in one that was not asked for hides no call of this machine's.
func openWaitingRoom(configPath string) (*waiting.Room, error) {
	room := &waiting.Room{Folder: waiting.In(folders.State())}
	c, err := config.Load(configPath)
	switch {
	case err != nil && configPath == "":
		fmt.Fprintf(os.Stderr, "toolpipe: looking only on this machine: %v\n", err)
		return room, nil
	case err == nil && c.Database != "":
		room.Shared, err = c.OpenDatabase()
	}
	return room, err
}

func listWaiting(room *waiting.Room) error {
	list, err := room.List()
	if err == nil && len(list) == 0 {
		fmt.Println("No call is waiting.")
	}
	for _, call := range list {
		fmt.Printf("%s (expires in %v)%s\n  %s\n", call.ID, time.Until(call.Expires).Round(time.Second), forCaller(call.Caller),
			strings.ReplaceAll(strings.TrimSpace(call.Question().Text()), "\n", "\n  "))
	}
	return err
}

func decide(room *waiting.Room, id string, deny bool) error {
	call, err := room.Find(id)
	if err != nil {
		return err
	}
	answer := policy.Refuse
	if !deny {
		terminal, err := approval.OpenTerminal()
		if err == nil {
			if call.Caller != "" {
				fmt.Println(call.ID + forCaller(call.Caller))
			}
			answer, err = terminal.Ask(untilSignal(), call.Question())
		}
		if errors.Is(err, approval.ErrNoTerminal) {
			return fmt.Errorf("%w; the person has to run this in their own terminal", err)
		} else if err != nil {
			return err
		}
	}
	if err := room.Decide(call, answer); err != nil {
		return err
	}
	verdict := map[policy.Answer]string{
		policy.AllowOnce:    "Allowed.",
		policy.AllowForRun:  "Allowed for the rest of the run.",
		policy.Refuse:       "Refused.",
		policy.RefuseAndEnd: "Refused, and the run will end.",
	}
	fmt.Println(verdict[answer], "The agent can now resume the run.")
	return nil
}

// forCaller ends a line, so that the person sees whose policy and credentials a call has.
func forCaller(caller string) string {
	if caller == "" {
		return ""
	}
	return " for " + engine.Printable(caller)
}
