package demo

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

type pullRequest struct {
	Number    int      `json:"number"`
	Title     string   `json:"title"`
	State     string   `json:"state"`
	Team      string   `json:"team"`
	Branch    string   `json:"branch"`
	Draft     bool     `json:"draft"`
	Labels    []string `json:"labels"`
	Additions int      `json:"additions"`
	Deletions int      `json:"deletions"`
	CreatedAt string   `json:"createdAt"`
	Body      string   `json:"body"`
}

type check struct {
	Name    string `json:"name"`
	Status  string `json:"status"`
	Seconds int    `json:"seconds"`
	Log     string `json:"log"`
}

type issue struct {
	Number     int      `json:"number"`
	Repo       string   `json:"repo"`
	Title      string   `json:"title"`
	State      string   `json:"state"`
	Labels     []string `json:"labels"`
	CustomerID int      `json:"customerId,omitempty"`
	Body       string   `json:"body"`
}

var (
	areas   = []string{"checkout", "search", "billing", "inventory", "shipping", "accounts"}
	changes = []string{"Retry failed requests in", "Add paging to", "Cache lookups in", "Fix rounding in", "Remove old flags from"}
	faults  = []string{"times out at peak hours", "shows the wrong currency", "drops the last row of an export", "sends a notice twice"}
)

func madeUpPulls() []*pullRequest {
	var pulls []*pullRequest
	for n := 1; n <= 30; n++ {
		area, change := pick(areas, n), pick(changes, n)
		pulls = append(pulls, &pullRequest{
			Number: n, Title: change + " " + area, State: "open", Team: area, Branch: fmt.Sprintf("%s/change-%d", area, n), Draft: n%9 == 0,
			Labels:    []string{area, pick([]string{"bug", "feature", "chore", "feature"}, n)},
			Additions: 12 + n*37%400, Deletions: n * 17 % 120, CreatedAt: fmt.Sprintf("2026-03-%02dT%02d:15:00Z", n, 8+n%9),
			Body: fmt.Sprintf("## What\n%s %s, behind the usual flag.\n\n## Why\nSupport has seen this come up several times since the last release.\n\n"+
				"## Testing\nUnit tests cover the new paths, and it ran for a day on staging.\n\n## Rollout\nNo migration. To undo it, turn the flag off.", change, area),
		})
	}
	return pulls
}

func checksOf(pull *pullRequest) []check {
	var checks []check
	for i, name := range []string{"build", "lint", "unit", "e2e"} {
		c := check{Name: name, Status: "passed", Seconds: 20 + (pull.Number*13+i*41)%240}
		c.Log = fmt.Sprintf("checked out %s\nrestored the cache\nran %s on %d files\n", pull.Branch, name, 40+pull.Number)
		if every := []int{0, 12, 7, 14}[i]; every > 0 && pull.Number%every == 0 {
			c.Status, c.Log = "failed", c.Log+fmt.Sprintf("FAIL %s/%s_test: expected 200, got 500\n", pull.Team, name)
		}
		c.Log += "uploaded the report\n"
		checks = append(checks, c)
	}
	return checks
}

func madeUpIssues() []*issue {
	var issues []*issue
	for n := 1; n <= 12; n++ {
		title := pick(areas, n) + " " + pick(faults, n)
		issues = append(issues, &issue{Number: 100 + n, Repo: "shop", Title: strings.ToUpper(title[:1]) + title[1:],
			State: pick([]string{"closed", "open", "open", "open"}, n), Labels: []string{"bug", pick(areas, n)}, CustomerID: 1 + n*5%8,
			Body: "Reported through support. It started after the last release, and happens several times a day."})
	}
	return issues
}

type pullNumber struct {
	PRNumber int `json:"prNumber" jsonschema:"the pull request's number"`
}

type stateFilter struct {
	State string `json:"state,omitempty" jsonschema:"which to list; open if left out"`
}

func (f stateFilter) admits(state string) bool {
	return f.State == "all" || cmp.Or(f.State, "open") == state
}

var states = map[string][]any{"state": {"open", "closed", "all"}}

func addGitHub(s *upstream) {
	addPullTools(s)
	addIssueTools(s)
}

func addPullTools(s *upstream) {
	pulls := madeUpPulls()
	find := func(number int) (*pullRequest, error) {
		return only(pulls, "pull request", number, func(p *pullRequest) bool { return p.Number == number })
	}
	addTool(s, reads, "list_pull_requests", "List the repository's pull requests by state.", states, func(in stateFilter) (any, error) {
		return where(pulls, func(p *pullRequest) bool { return in.admits(p.State) }), nil
	})
	addTool(s, reads, "get_pull_request", "Get one pull request.", nil, func(in pullNumber) (any, error) { return find(in.PRNumber) })
	addTool(s, reads, "get_checks", "Get the CI checks of a pull request: each one's name, status (passed or failed) and log.", nil, func(in pullNumber) (any, error) {
		pull, err := find(in.PRNumber)
		if err != nil {
			return nil, err
		}
		return checksOf(pull), nil
	})
	addTool(s, writes, "merge_pull_request", "Merge an open pull request whose checks have passed.", nil, func(in pullNumber) (any, error) {
		pull, err := find(in.PRNumber)
		switch {
		case err != nil:
			return nil, err
		case pull.State != "open":
			return nil, fmt.Errorf("pull request %d is not open", pull.Number)
		case slices.ContainsFunc(checksOf(pull), func(c check) bool { return c.Status == "failed" }):
			return nil, fmt.Errorf("pull request %d has failing checks", pull.Number)
		}
		pull.State = "closed"
		return map[string]any{"number": pull.Number, "merged": true}, nil
	})
}

type issueNumber struct {
	Number int `json:"number" jsonschema:"the issue's number"`
}

type newIssue struct {
	Repo   string   `json:"repo" jsonschema:"the repository, such as shop"`
	Title  string   `json:"title"`
	Body   string   `json:"body,omitempty"`
	Labels []string `json:"labels,omitempty"`
}

func addIssueTools(s *upstream) {
	issues := madeUpIssues()
	next := 101 + len(issues)
	find := func(number int) (*issue, error) {
		return only(issues, "issue", number, func(i *issue) bool { return i.Number == number })
	}
	addTool(s, reads, "list_issues", "List issues by state. A bug that a customer reported has that customer's id.", states, func(in stateFilter) (any, error) {
		return where(issues, func(i *issue) bool { return in.admits(i.State) }), nil
	})
	addTool(s, reads, "get_issue", "Get one issue.", nil, func(in issueNumber) (any, error) { return find(in.Number) })
	addTool(s, writes, "create_issue", "Open a new issue.", nil, func(in newIssue) (any, error) {
		created := &issue{Number: next, Repo: in.Repo, Title: in.Title, State: "open", Labels: append([]string{}, in.Labels...), Body: in.Body}
		issues, next = append(issues, created), next+1
		return created, nil
	})
	addTool(s, writes, "delete_issue", "Delete an issue for good.", nil, func(in issueNumber) (any, error) {
		doomed, err := find(in.Number)
		issues = where(issues, func(i *issue) bool { return i != doomed })
		return map[string]any{"number": in.Number, "deleted": true}, err
	})
}
