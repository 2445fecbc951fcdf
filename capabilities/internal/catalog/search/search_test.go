package search

import (
	"slices"
	"testing"
)

var testDocuments = []Document{
	{Server: "code", Name: "pulls_check_if_merged", Description: "Check if a pull request has been merged. Checks if a pull request has been merged into the base branch."},
	{Server: "code", Name: "pulls_merge", Description: "Merge a pull request. Merges a pull request into the base branch."},
	{Server: "code", Name: "repos_merge", Description: "Merge a branch"},
	{Server: "code", Name: "repos_delete", Description: "Delete a repository"},
	{Server: "code", Name: "actions_re_run", Description: "Re-run a job"},
	{Server: "code", Name: "users_get_authenticated", Description: "Get the authenticated user"},
	{Server: "files", Name: "listDirectory", Description: "Lists the entries of a path."},
	{Server: "files", Name: "read_pdf", Description: "Reads a PDF file."},
	{Server: "chat", Name: "post", Description: "Posts a message.", Parameters: "thread_ts"},
	{Server: "hackernews", Name: "stories", Description: "Lists stories."},
	{Server: "sky", Name: "now", Description: "查询指定城市的天气预报"},
	{Server: "rail", Name: "tickets", Description: "Finds train tickets."},
	{Server: "web", Name: "fetch", Description: "Fetches a URL."},
}

func TestSearch(t *testing.T) {
	index := New(len(testDocuments), func(i int) Document { return testDocuments[i] })
	for query, want := range map[string]string{
		"merge a pull request":        "pulls_merge",
		"merging PRs":                 "pulls_merge",
		"remove the repo":             "repos_delete",
		"Who am I?":                   "users_get_authenticated",
		"rerun":                       "actions_re_run",
		"what is in this folder":      "listDirectory",
		"directury":                   "listDirectory",
		"direc":                       "listDirectory",
		"/home/ann/merge/report.pdf":  "read_pdf",
		"https://example.com/stories": "fetch",
		"threadTs":                    "post",
		"hacker news":                 "stories",
		"北京天气":                        "now",
		"weather forecast":            "now",
		"火车票":                         "tickets",
	} {
		if hits := index.Search(query, 3); len(hits) == 0 || testDocuments[hits[0]].Name != want {
			t.Errorf("%s: got %v, want %s first", query, hits, want)
		}
	}
	if hits := index.Search("the zebra", 3); len(hits) > 0 {
		t.Errorf("got %v for nothing", hits)
	}
}

func TestAPluralWithNoObjectIsNoVerb(t *testing.T) {
	documents := []Document{
		{Server: "ci", Name: "get_project", Description: "Get one project."},
		{Server: "ci", Name: "create_project", Description: "Create a project."},
		{Server: "ci", Name: "list_builds", Description: "List the builds of a project, with each one's state and log."},
		{Server: "ci", Name: "get_views", Description: "Get the saved views of a project, with each one's filter and owner."},
		{Server: "ci", Name: "get_user", Description: "Get one user."},
	}
	index := New(len(documents), func(i int) Document { return documents[i] })
	for query, want := range map[string]string{
		"builds of a project":         "list_builds",
		"project builds":              "list_builds",
		"views in a project":          "get_views",
		"a tool that makes a project": "create_project",
	} {
		if got := documents[index.Search(query, 1)[0]].Name; got != want {
			t.Errorf("%s: got %s first, want %s", query, got, want)
		}
	}
}

func TestAJobFindsTheToolsForItsSteps(t *testing.T) {
	documents := append([]Document{
		{Server: "chrome", Name: "navigate_page", Description: "Goes to a URL."},
		{Server: "chrome", Name: "take_snapshot", Description: "Takes a text snapshot of the selected page."},
		{Server: "chrome", Name: "click", Description: "Clicks on an element of a web page."},
		{Server: "wiki", Name: "get_page", Description: "Gets a page, with its tables."},
		{Server: "wiki", Name: "move_page", Description: "Moves a page."},
	}, testDocuments...)
	index := New(len(documents), func(i int) Document { return documents[i] })
	for _, query := range []string{"scrape", "open a web page and extract a table"} {
		if hits := index.Search(query, 3); !slices.Contains(hits, 0) || !slices.Contains(hits, 1) {
			t.Errorf("%s: got %v", query, hits)
		}
	}
	if hits := index.Search("click a button on a web page", 1); hits[0] != 2 {
		t.Errorf("got %v", hits)
	}
}

func FuzzSearch(f *testing.F) {
	f.Add("re-run getHTTPStatus 天气 /a/b.pdf", 3)
	index := New(len(testDocuments), func(i int) Document { return testDocuments[i] })
	f.Fuzz(func(t *testing.T, query string, limit int) {
		limit = max(limit, 0)
		all := index.Search(query, 1000)
		if got := index.Search(query, limit); !slices.Equal(got, all[:min(limit, len(all))]) {
			t.Errorf("the best %d are %v, of %v", limit, got, all)
		}
	})
}
