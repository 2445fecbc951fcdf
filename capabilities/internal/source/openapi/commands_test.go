package openapi

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/toolpipe/toolpipe/capabilities/internal/check/schema"
	"github.com/toolpipe/toolpipe/capabilities/internal/source"
)

var files = map[string]string{"dir/scan.pdf": "%PDF\xff\xfe", "a.json": "{ \"a\": 1.0 }\r\n", "like.json": `{"filename":"x","text":"y"}`, "-": "piped"}

// run reads a command line as the broker does, and returns the call's outcome.
func run(t *testing.T, a *API, line string) string {
	t.Helper()
	list, err := a.Tools(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	words := strings.Fields(line)
	tool := list.Tools[slices.IndexFunc(list.Tools, func(tool source.Tool) bool { return tool.Name == words[0] })]
	input, _ := tool.Schemas()
	command := schema.NewCommand(tool.Name, input, tool.Paginates)
	parsed, err := command.Parse(words[1:], func(name string) ([]byte, error) {
		if files[name] == "" {
			return nil, fs.ErrNotExist
		}
		return []byte(files[name]), nil
	})
	if err == nil {
		err = command.Check(parsed.Arguments)
	}
	if err != nil {
		return "error: " + err.Error()
	}
	return outcome(t, a, source.Call{Tool: tool.Name, Arguments: parsed.Arguments.JSON(), Paginate: parsed.Paginate})
}

// describeParts is describeRequest, with a multipart body as the server reads it.
func describeParts(w http.ResponseWriter, r *http.Request) {
	parts, err := r.MultipartReader()
	if err != nil {
		describeRequest(w, r)
		return
	}
	for part, err := parts.NextPart(); err == nil; part, err = parts.NextPart() {
		content, _ := io.ReadAll(part)
		fmt.Fprintf(w, "[%s|%s|%s|%s]", part.FormName(), part.FileName(), part.Header.Get("Content-Type"), content)
	}
}

func runAll(t *testing.T, a *API, cases [][2]string) {
	t.Helper()
	for _, c := range cases {
		if got := run(t, a, c[0]); got != c[1] && !(strings.HasPrefix(c[1], "error: ") && strings.HasPrefix(got, c[1])) {
			t.Errorf("%s\n got %q\nwant %q", c[0], got, c[1])
		}
	}
}

func bodies(t *testing.T) *API { return open(t, "testdata/bodies.yaml", serve(t, describeParts)) }

func TestFiles(t *testing.T) {
	runAll(t, bodies(t), [][2]string{
		{"add --title a --scan-file dir/scan.pdf", "[title|||a][scan|scan.pdf|application/pdf|%PDF\xff\xfe]"},
		{"add --pages-file a.json --pages-file -", "[pages|a.json|application/json|{ \"a\": 1.0 }\r\n][pages|pages|application/octet-stream|piped]"},
		{"add --pages-file dir/scan.pdf", "[pages|scan.pdf|application/pdf|%PDF\xff\xfe]"},
		{"upload --file r.pdf", "error: --file: takes a file, not a name or text; use --file-file PATH"},
		{"upload --file @r.pdf", "error: --file: takes a file"},
		{`upload {"file":"r.pdf"}`, "error: --file: takes a file"},
		{"add --pages r.pdf", "error: --pages: takes a file"},
		{"store --body dir/scan.pdf", "error: --body would send the name and not the file; use --body-file"},
		{"store --body @dir/scan.pdf", "error: --body would send the name"},
		{"store --body example.com", "PUT /documents image/png example.com"},
		{`add --scan {"filename":"a\r\n\".pdf","text":"x"}`, `[scan|a%0D%0A%22.pdf|application/pdf|x]`},
		{"add --scan-file a.json --content-type application/json", "error: --scan is a file"},
		{"add --title-file dir/scan.pdf", "error: --title-file is not valid UTF-8"},
		{"store --body-file dir/scan.pdf", "PUT /documents application/pdf %PDF\xff\xfe"},
		{"store --body-file a.json", "PUT /documents image/png " + files["a.json"]},
		{"store --body-file like.json", "PUT /documents image/png " + files["like.json"]},
	})
}

func TestHelpShowsHowToGiveAFile(t *testing.T) {
	c, _ := bodies(t).catalog(t.Context())
	help := schema.NewCommand("upload", c.operations["upload"].inputSchema(inputDepth), false).Help("")
	for _, want := range []string{"Usage: upload --file-file PATH [--more-file PATH...]\n", "--file-file PATH (required)", "Example: upload --file-file PATH\n"} {
		if !strings.Contains(help, want) {
			t.Errorf("want %q in\n%s", want, help)
		}
	}
}

func TestNullInAMergePatch(t *testing.T) {
	cases := [][2]string{{`edit {"list":[null]}`, "error: --list[0] must be"}, {`edit {"list":[{"n":null}]}`, "error: --list[0].n must be"}, {`edit {"inner":{"n":"a"}}`, "error: --inner.n must be"}}
	for _, patch := range []string{`{"name":null}`, `{"inner":null}`, `{"list":null}`, `{"other":null}`, `{"inner":{"n":null,"kind":null,"both":null,"all":null,"map":{"a":null}}}`} {
		cases = append(cases, [2]string{"edit " + patch, "PATCH /uploads application/merge-patch+json " + patch})
	}
	runAll(t, bodies(t), cases)
}

func TestMediaTypes(t *testing.T) {
	runAll(t, bodies(t), [][2]string{
		{"add --title a", `POST /documents application/json {"title":"a"}`},
		{"add --title a --content-type multipart/form-data", "[title|||a]"},
		{`patch --body {"a":1}`, `PATCH /documents application/merge-patch+json {"a":1}`},
		{`patch --body [{"op":"remove"}]`, `PATCH /documents application/json-patch+json [{"op":"remove"}]`},
		{"patch --body a:1", "PATCH /documents application/apply-patch+yaml a:1"},
		{"patch --body {} --content-type application/strategic-merge-patch+json", "PATCH /documents application/strategic-merge-patch+json {}"},
		{"patch --body {} --content-type text/plain", "error: --content_type"},
	})
}

func TestPathsWithSlashes(t *testing.T) {
	runAll(t, bodies(t), [][2]string{
		{"named --name projects/p/topics/t", "GET /projects/p/topics/t"},
		{"topics --name projects/p", "GET /projects/p/topics"},
		{"named --name a/%2e%2e/b:destroy?c#d", "GET /a/%252e%252e/b%3Adestroy%3Fc%23d"},
		{"named --name a/../b", `error: "a/../b" cannot stand`},
		{"named --name /other.example", `error: "/other.example" cannot stand`},
	})
}

func TestFurtherMethods(t *testing.T) {
	runAll(t, bodies(t), [][2]string{{"ask --q a", `QUERY /documents application/json {"q":"a"}`}, {"copy", "COPY /documents"}})
}

func TestSwagger(t *testing.T) {
	a := open(t, "testdata/swagger.yaml", serve(t, describeParts))
	runAll(t, a, [][2]string{
		{"find --id 1 --plain a --plain b --multi a --multi b --tabs a --tabs b", "GET /pets/1?plain=a,b&multi=a&multi=b&tabs=a%09b"},
		{"find --id x", "error: --id: takes an integer"},
		{"replace --id 1 --name Rex --age null", `PUT /pets/1 application/json {"name":"Rex","age":null}`},
		{"replace --id 1", "error: "},
		{"rename --id 1 --name Rex --tags a --tags b", "POST /pets/1 application/x-www-form-urlencoded name=Rex&tags=a,b"},
		{"photo --id 1 --photo-file dir/scan.pdf", "[photo|scan.pdf|application/pdf|%PDF\xff\xfe]"},
	})
	c, _ := open(t, "testdata/swagger.yaml", "").catalog(t.Context())
	find := c.operations["find"]
	if got := fmt.Sprint(find.target.origin, find.target.path, len(c.list.Problems)); got != "https://api.example.com/v21" {
		t.Errorf("got %s, with the problems %q", got, c.list.Problems)
	}
	if shape := string(find.outputSchema()); !strings.Contains(shape, `"age"`) {
		t.Errorf("the response's shape is %s", shape)
	}
}

func TestReadsAndWritesByName(t *testing.T) {
	for operation, want := range map[string]bool{
		"GET auth_revoke /auth.revoke": false, "GET apps_uninstall /apps.uninstall": false, "GET logoutUser /user/logout": false,
		"GET get_items_id_delete /items/{id}/delete": false, "GET delete_item_items_id_get /items/{id}": false, "GET sendMessage /a": false,
		"GET get_jobs /jobs/{id}:cancel": false, "GET get_chat_send /chat/send": false, "COPY list /a": false,
		"GET pulls_check_if_merged /pulls/{n}/merge": true, "GET getDeleteStatus /deletions/{id}": true, "GET list_deleted /deleted": true,
		"GET settings /settings": true, "GET stats_get_add_ons /add-ons": true, "QUERY ask /a": true, "GET dnd_info /dnd.info": true,
	} {
		if f := strings.Fields(operation); onlyReads(f[0], f[1], f[2]) != want {
			t.Errorf("%s: want %v", operation, want)
		}
	}
}
