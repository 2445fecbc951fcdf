package ui

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/cmd/internal/config"
	"github.com/toolpipe/toolpipe/cmd/internal/server"
	"github.com/toolpipe/toolpipe/policy"
)

func TestTheTextIsWhatAnAgentGets(t *testing.T) {
	b := open(t, config.Empty())
	s := server.New(t.Context(), b.playground.engine, "1", nil)
	serverEnd, clientEnd := mcp.NewInMemoryTransports()
	go func() { _ = s.Serve(t.Context(), serverEnd) }()
	agent, err := mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil).Connect(t.Context(), clientEnd, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer agent.Close()
	for _, args := range []runArguments{
		{Script: "true"}, {Script: "if"}, {Script: "echo '<b>'; nosuch 2>/dev/null; ls /none"}, {Script: `printf 'é\xff\0'`},
		{Script: "crm.get_customer --id 1; github.delete_issue --number 101", DryRun: true},
	} {
		result, err := agent.CallTool(t.Context(), &mcp.CallToolParams{Name: "execute", Arguments: args})
		if err != nil {
			t.Fatal(err)
		}
		if got, want := b.follow(t.Context(), args, func(event) {}).Text, result.Content[0].(*mcp.TextContent).Text; got != want {
			t.Errorf("%s\nthe page got %q\nthe agent    %q", args.Script, got, want)
		}
	}
}

func TestCostsAreCountedFromTheRun(t *testing.T) {
	b := open(t, config.Empty())
	const script = "for id in 1 2; do crm.get_customer --id $id; done > both; wc -l < both"
	r := b.run(script)
	results := int(get[preview](b, "api/file?path=/home/agent/both").Size)
	if want := 2*len(`crm.get_customer{"id":1}`) + results; r.OneAtATime.Turns != 2 || r.OneAtATime.Traffic != want {
		t.Errorf("one at a time costs %+v, want 2 turns and %d bytes", r.OneAtATime, want)
	}
	if want := len(`execute{"script":"` + script + `"}` + "2\n"); r.Scripted.Turns != 1 || r.Scripted.Traffic != want {
		t.Errorf("the script costs %+v, want 1 turn and %d bytes", r.Scripted, want)
	}
	if first, second := r.Calls[0], r.Calls[1]; second.StartMS < first.StartMS+first.DurationMS {
		t.Errorf("calls made in turn overlap: %+v, %+v", first, second)
	}
	wantIn(t, get[preview](b, "api/file?path="+r.Calls[1].ResultPath).Indented, `"name": "Sample Books"`)
}

func TestDecisions(t *testing.T) {
	c := config.Empty()
	c.Policy.Deny = []policy.Rule{{Tool: "chat.post_message", When: `.text == "never"`}}
	b := open(t, c)
	r := b.run(`for text in never a b c d; do chat.post_message --channel alerts --text $text; done >/dev/null 2>&1
		chat.list_messages --channel alerts | jq -c 'map(select(.from == "agent").text)'`, "allow", "refuse", "allow-for-run")
	var decisions []string
	for _, call := range r.Calls {
		decisions = append(decisions, call.Decision)
	}
	if want := []string{"deny", "approved", "refused", "approved", "approved", "allow"}; !slices.Equal(decisions, want) {
		t.Errorf("the decisions were %q, want %q", decisions, want)
	}
	wantIn(t, r.Text, `["a","c","d"]`)
}

func TestAWaitingRunEnds(t *testing.T) {
	for _, how := range []string{"stop", "close the page"} {
		t.Run(how, func(t *testing.T) {
			b := open(t, config.Empty())
			ctx, closePage := context.WithCancel(t.Context())
			defer closePage()
			var run, question string
			r := b.follow(ctx, runArguments{Script: "github.delete_issue --number 101; sleep 100"}, func(e event) {
				if run += e.Started; e.Question == nil {
					return
				}
				question = "api/questions/" + e.Question.ID
				wantIn(t, e.Question.Text, "github.delete_issue", `"number": 101`)
				wantIn(t, b.send(http.MethodPost, question+"/maybe", "").body, "the answers are")
				b.send(http.MethodGet, question+"/allow", "")
				if how == "stop" {
					b.send(http.MethodPost, "api/runs/"+run+"/stop", "")
				} else {
					closePage()
				}
			})
			if how == "stop" {
				wantIn(t, r.Text, "cancelled")
			}
			if last := get[report](b, "api/runs/0"); last.Abandoned != (how != "stop") || len(last.Calls) != 1 {
				t.Errorf("the run is remembered as %+v", last)
			}
			for _, err := b.playground.engine.Find("", run); err == nil; _, err = b.playground.engine.Find("", run) {
				time.Sleep(10 * time.Millisecond)
			}
			if late := b.send(http.MethodPost, question+"/allow", ""); late.status != http.StatusNotFound {
				t.Errorf("a late answer gave %+v", late)
			}
			wantIn(t, b.run("github.get_issue --number 101").Text, `"number":101`)
		})
	}
}

func TestBadRunsAreRefused(t *testing.T) {
	c := config.Empty()
	c.Limits.ScriptKB = 1
	b := open(t, c)
	huge, _ := json.Marshal(runArguments{Script: "touch ran #" + strings.Repeat("x", server.MaxRequestBytes(1))})
	for body, want := range map[string]string{
		"touch ran": "nothing was run", `{"script":"touch ran","dryRun":true}`: "dryRun", string(huge): "limits.scriptKB",
	} {
		wantIn(t, b.send(http.MethodPost, "api/runs/0", body).body, want)
	}
	wantIn(t, b.run("touch ran #"+strings.Repeat("x", 2000)).Text, "limits.scriptKB")
	if left := get[folder](b, "api/folder?path=/home/agent").Entries; len(left) > 0 {
		t.Errorf("a refused script made %v", left)
	}
}
