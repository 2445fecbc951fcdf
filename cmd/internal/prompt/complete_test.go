package prompt

import (
	"os"
	"strings"
	"testing"

	"github.com/toolpipe/toolpipe/builtins"
	"github.com/toolpipe/toolpipe/cmd/internal/config"
	"github.com/toolpipe/toolpipe/cmd/internal/demo"
	"github.com/toolpipe/toolpipe/internal/engine"
	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell/worker"
)

func TestMain(m *testing.M) {
	worker.Main(builtins.All())
	os.Exit(m.Run())
}

func TestComplete(t *testing.T) {
	c := config.Empty()
	c.Policy.Deny = []policy.Rule{{Tool: "github.delete_*"}, {Tool: "sha256sum"}}
	if err := demo.AddServers(c, 0); err != nil {
		t.Fatal(err)
	}
	e, err := c.Open(nil)
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	var req engine.Request
	req.Source = `tools; mkdir -p 'my notes/old' work; touch 'my notes/café.txt' "work/it's" work/.hidden $'work/\e[2J'`
	if outcome := e.Stream(t.Context(), req); outcome.Status != 0 {
		t.Fatalf("%+v", outcome)
	}
	s := &session{engine: e, config: c, dir: home + "/work"}

	// Each typed text, and its last line as each choice would leave it.
	for typed, want := range map[string][]string{
		"xarg":                             {"xargs "},
		"sha256":                           nil,
		"github.del":                       nil,
		"github.list":                      {"github.list_issues", "github.list_pull_requests"},
		"github get_c":                     {"github get_checks "},
		"ls | crm.up":                      {"ls | crm.update_customer "},
		`x="$(crm.up`:                      {`x="$(crm.update_customer `},
		"if A=1 crm.up":                    {"if A=1 crm.update_customer "},
		"each -P 4 crm.up":                 {"each -P 4 crm.update_customer "},
		"each --par":                       {"each --parallel "},
		"each crm.get_customer '.a|b' --i": {"each crm.get_customer '.a|b' --id "},
		"github get_checks --p":            {"github get_checks --prNumber "},
		"github.list_issues --state ":      {"github.list_issues --state all", "github.list_issues --state closed", "github.list_issues --state open"},
		"grep $(echo a) --inv":             {"grep $(echo a) --invert-match "},
		"grep --exclude-d":                 {"grep --exclude-dir "},
		"cat ":                             {`cat it\'s `},
		"cat 'i":                           {`cat it\'s `},
		"echo >.h":                         {"echo >.hidden "},
		"cd ~/m":                           {`cd ~/my\ notes/`},
		`cat ../my\ notes/c`:               {`cat ../my\ notes/café.txt `},
		`cat "../my n`:                     {`cat "../my notes/`},
		`cat "../my notes/café`:            {`cat "../my notes/café.txt" `},
		"cat /nowhere/":                    nil,
		"ls | # it's\n  crm.up":            {"  crm.update_customer "},
		"crm.get_customer \\\n  --i":       {"  --id "},
		"if true; then\n":                  {"\t"},
		"echo 'one\nxarg":                  {"xarg\t"},
		"cat <<END\nxarg":                  {"xarg\t"},
		"{ cat <<END\nxarg":                {"xarg\t"},
		"{ cat <<END\nEND\nxarg":           {"xargs "},
	} {
		lastLine := strings.LastIndex(typed, "\n") + 1
		head, got := s.complete(typed[:lastLine], typed[lastLine:])
		for i := range got {
			got[i] = head + got[i]
		}
		if strings.Join(got, "\n") != strings.Join(want, "\n") {
			t.Errorf("%q completes to %q, want %q", typed, got, want)
		}
	}
}
