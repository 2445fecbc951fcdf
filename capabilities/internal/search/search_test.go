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
