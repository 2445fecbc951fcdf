package policy

import (
	"strings"
	"testing"
)

func TestGlob(t *testing.T) {
	for _, c := range []struct{ pattern, yes, no string }{
		{"github.get_checks", "github.getChecks github.get-checks GitHub.GET_CHECKS github.getchecks", "github.get_checks_2 xgithub.get_checks"},
		{"GitHub.getChecks", "github.get_checks", "github.get"},
		{"github.*", "github.a git_hub.a", "github_enterprise.a github2.a"},
		{"a.delete_*", "a.deleteRepo a.delete-repo a.DELETE_REPO", "a.deleted_items a.undelete_x"},
		{"*_read", "a.issue_read a.issueRead a.HTTPRead", "a.delete_thread"},
		{"*delete*", "a.undelete delete.b", "a.del"},
		{"*", "a.b", ""},
		{"a.v?_[a-c]", "a.v1_b a.v2-C", "a.v1_d a.v12_a"},
		{"a.[!d]*", "a.get", "a.drop a._drop"},
		{"My Server.do it", "My_Server.do_it", "My_Server.do"},
		{"docs.v2.*", "docs_v2.get docs.v2_get", "docs_v2_x.get docs.get"},
		{"rest.issues/list", "rest.issues_list", "rest.issues_list_all"},
		{"天气.查*", "天气.查询", "天气.删除"},
	} {
		match, err := Glob(c.pattern)
		if err != nil {
			t.Fatal(err)
		}
		for want, names := range map[bool]string{true: c.yes, false: c.no} {
			for name := range strings.FieldsSeq(names) {
				if match(name) != want {
					t.Errorf("%s on %s: want %v", c.pattern, name, want)
				}
			}
		}
	}
}

func FuzzGlob(f *testing.F) {
	f.Add("a.[!d]*?", "a.getX")
	f.Add("a.b.c", "My Tool")
	f.Fuzz(func(t *testing.T, pattern, name string) {
		if match, err := Glob(pattern); err == nil {
			match(name)
		}
		if match, err := Glob("s." + name); err == nil && !strings.ContainsAny(name, ".*?[") && !match("s."+name) {
			t.Errorf("%q does not match itself", name)
		}
	})
}

func TestQuestionHidesNothing(t *testing.T) {
	long := strings.Repeat("x", 50_000)
	arguments := "{\"z\":9007199254740993,\"a\":\"é中\u202e\u200b\u00a0\u007f\u009b\u3164\ufe0f\U000e0041\\u001b[2J\\n\",\"b\":\"" + long + "\"}"
	want := "s.t {\n  \"z\": 9007199254740993,\n" +
		`  "a": "é中\u202e\u200b\u00a0\u007f\u009b\u3164\ufe0f\udb40\udc41\u001b[2J\n",` + "\n  \"b\": \"" + long + "\"\n}"
	if got := (Question{Tool: "s.t", Arguments: []byte(arguments)}).Text(); got != want {
		t.Errorf("got %.200s", got)
	}
}
