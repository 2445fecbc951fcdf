package openapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/policy"
)

const apiKey = "the-api-key"

func serve(t *testing.T, handle http.HandlerFunc) string {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server.URL
}

func open(t testing.TB, spec, baseURL string) *API {
	t.Helper()
	a, err := Start(Config{
		Spec: spec, BaseURL: baseURL, Headers: map[string]string{"x-api-key": apiKey},
		Limits: policy.Limits{ResultMB: 1}.WithDefaults(),
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { a.Close() })
	return a
}

func shop(t *testing.T, handle http.HandlerFunc) *API {
	return open(t, "testdata/shop.yaml", serve(t, handle)+"/v1/")
}

// outcome returns a call's result or its error as text.
func outcome(t *testing.T, a *API, call source.Call) string {
	result, err := a.Call(t.Context(), call)
	if err != nil {
		return "error: " + err.Error()
	}
	text := string(result.Structured)
	if result.IsError {
		text = "failed: "
	}
	for _, block := range result.Blocks {
		text += block.Text + string(block.Data)
	}
	return a.Secrets().Text(text)
}

func with(tool, arguments string) source.Call {
	return source.Call{Tool: tool, Arguments: json.RawMessage(arguments)}
}

func describeRequest(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	parts := []string{r.Method, r.RequestURI, r.Header.Get("X-Trace"), r.Header.Get("Cookie"), r.Header.Get("Content-Type"), string(body)}
	fmt.Fprint(w, strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " "))
}

func TestRequests(t *testing.T) {
	a := shop(t, describeRequest)
	for _, c := range [][3]string{
		{"items_get_one", `{"name":"a/../b c?d#e%2Fé"}`, "GET /v1/items/a%2F..%2Fb%20c%3Fd%23e%252F%C3%A9"},
		{"items_get_one", `{"name":"{name}","X-Trace":"t","theme":"a; b=c"}`, "GET /v1/items/%7Bname%7D t theme=a%3B%20b%3Dc"},
		{"items_get_one", `{"name":".."}`, `error: ".." cannot stand for {name} in a path`},
		{"items_get_one", `{"name":"."}`, `error: "." cannot stand for {name} in a path`},
		{"items_get_one", `{"name":""}`, `error: "" cannot stand for {name} in a path`},
		{"items_get_one", `{"name":null}`, `error: {name} has no value`},
		{"items_get_one", `{"name":"a","X-Trace":"t\r\nX: y"}`, "error: the value of the header X-Trace holds a line break or a control character"},
		{"items_get_one", `{"name":"a","X-Api-Key":"mine"}`, `error: the operation has no parameter "X-Api-Key"`},
		{"delete_items_name", `{"name":9007199254740993}`, "DELETE /v1/items/9007199254740993"},
		{"update", `{"price":1.10,"name":"a","body_name":null}`, `PATCH /v1/items/a application/json {"price":1.10,"name":null}`},
		{"update", `{"name":"a"}`, `PATCH /v1/items/a application/json {}`},
		{"styles", `{"simple":["a","b,c"],"label":["a","b"],"matrix":["a","b"]}`, "GET /v1/styles/a,b%2Cc/.a.b/x;matrix=a;matrix=b"},
		{"styles", `{"simple":{"r":1},"label":{"r":1,"g":2},"matrix":{"r":1},"form":{"r":1,"g":2}}`, "GET /v1/styles/r,1/.r=1.g=2/x;r=1?r=1&g=2"},
		{"styles", `{"simple":1,"label":".","matrix":1}`, `error: ".." cannot stand for {label} in a path`},
		{
			"styles", `{"simple":1,"label":2,"matrix":3,"form":["a&b","c"],"joined":["a","b"],"space":["a","b"],"pipe":["a","b"]}`,
			"GET /v1/styles/1/.2/x;matrix=3?form=a%26b&form=c&joined=a,b&space=a%20b&pipe=a%7Cb",
		},
		{
			"styles", `{"simple":1,"label":2,"matrix":3,"deep":{"a":{"b":[true]}},"reserved":"a/b&c#","json":{"a":1}}`,
			"GET /v1/styles/1/.2/x;matrix=3?deep%5Ba%5D%5Bb%5D%5B0%5D=true&reserved=a/b%26c%23&json=%7B%22a%22%3A1%7D",
		},
		{"form", `{"to":["a b","c"],"meta":{"k":"v"}}`, "POST /v1/form application/x-www-form-urlencoded to=a%20b&to=c&meta%5Bk%5D=v"},
		{"form", `{}`, "POST /v1/form"},
		{"batch", `{"body":[1.10]}`, "PUT /v1/batch application/json [1.10]"},
		{"note", `{"body":"a\"b"}`, `POST /v1/batch text/plain a"b`},
	} {
		if got := outcome(t, a, with(c[0], c[1])); got != c[2] {
			t.Errorf("%s %s\n got %s\nwant %s", c[0], c[1], got, c[2])
		}
	}
	if got := outcome(t, a, with("upload", `{"file":{"filename":"","text":"text"}}`)); !strings.Contains(got, `name="file"; filename="file"`) {
		t.Errorf("got %s", got)
	}
}

func TestSchemas(t *testing.T) {
	list, err := shop(t, describeRequest).Tools(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if want := `broken (GET /broken) was left out: $ref "#/components/parameters/missing" points to nothing`; !slices.Equal(list.Problems, []string{want}) {
		t.Errorf("got the problems %q", list.Problems)
	}
	const part = `"part":{"type":"object","properties":{"next":{"type":"object"}}}`
	wanted := map[string]string{
		"update": `{"type":"object","properties":{"name":{"type":"string"},` +
			`"body_name":{"type":["string","null"],"enum":["pen","ink",null],"description":"Its name."},` +
			`"price":{"type":"number","exclusiveMinimum":1.10,"maximum":9007199254740993},` + part +
			`},"required":["name","body_name"],"additionalProperties":false}`,
		"choice": `{"type":"object","properties":{"kind":{"anyOf":[{"enum":["a"]},{"enum":["b"]}]},"a":{"type":"string"}},"required":["kind"]}`,
		"items_get_one": `{"type":"object","properties":{"name":{"type":"string"},"X-Trace":{"type":"string"},"theme":{"type":"string"}},` +
			`"required":["name"],"additionalProperties":false}{"type":"object","properties":{"id":{"type":"integer"},` +
			`"name":{"type":["string","null"]},"price":{"type":"number"},` + part + `},"additionalProperties":false,"required":["id","name"]}`,
	}
	for _, tool := range list.Tools {
		input, output := tool.Schemas()
		if want := wanted[tool.Name]; want != "" && string(input)+string(output) != want {
			t.Errorf("%s\n got %s%s\nwant %s", tool.Name, input, output, want)
		}
		if delete(wanted, tool.Name); tool.ReadOnly != (tool.Name == "items_get_one" || tool.Name == "styles") {
			t.Errorf("%s: read-only is %v", tool.Name, tool.ReadOnly)
		}
	}
	if len(wanted) > 0 {
		t.Errorf("not listed: %v", wanted)
	}
}

func TestResponses(t *testing.T) {
	elsewhere := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "elsewhere got:", r.Header.Get("X-Api-Key"), r.Header.Get("X-Trace"), r.Referer())
	})
	var busy atomic.Int32
	a := shop(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch name := filepath.Base(r.URL.Path); name {
		case "key":
			fmt.Fprintf(w, "{\n \"z\": 9007199254740993, \"key\": %q\n}", r.Header.Get("X-Api-Key"))
		case "missing":
			http.Error(w, "{\n \"message\": \"Not Found\"}", http.StatusNotFound)
		case "away":
			http.Redirect(w, r, elsewhere, http.StatusTemporaryRedirect)
		case "moved":
			http.Redirect(w, r, "key", http.StatusMovedPermanently)
		case "0", "3600":
			if w.Header().Set("Retry-After", name); busy.Add(1) != 3 {
				w.WriteHeader(http.StatusTooManyRequests)
			}
		case "large":
			fmt.Fprint(w, strings.Repeat("x", 1<<20+1))
		}
	})
	const echoed = "{\n \"z\": 9007199254740993, \"key\": \"[redacted]\"\n}"
	for _, c := range [][3]string{
		{"items_get_one", "key", echoed},
		{"items_get_one", "moved", echoed},
		{"items_get_one", "missing", `failed: HTTP 404 Not Found: {"message":"Not Found"}`},
		{"items_get_one", "away", "elsewhere got:"},
		{"update", "away", "failed: HTTP 307 Temporary Redirect (the redirect to " + elsewhere + " was not followed)"},
		{"items_get_one", "0", ""},
		{"update", "0", "failed: HTTP 429 Too Many Requests (retry after 0s)"},
		{"items_get_one", "3600", "failed: HTTP 429 Too Many Requests (retry after 1h0m0s)"},
	} {
		if got := outcome(t, a, with(c[0], `{"name":"`+c[1]+`"}`)); got != c[2] {
			t.Errorf("%s %s\n got %s\nwant %s", c[0], c[1], got, c[2])
		}
	}
	if got := outcome(t, a, with("update", `{"name":"moved"}`)); !strings.HasPrefix(got, "failed: HTTP 301") || busy.Load() != 5 {
		t.Errorf("a moved write gave %s; %d requests were told to wait", got, busy.Load())
	}
	_, err := a.Call(t.Context(), with("items_get_one", `{"name":"large"}`))
	if limit, ok := errors.AsType[*policy.LimitError](err); !ok || limit.Key != "resultMB" {
		t.Errorf("a large result gave %v", err)
	}
}

func TestPaginate(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("another origin was reached") })
	pages := map[string][2]string{
		"a": {"[1.10]", "b"}, "b": {"[]", "c"}, "c": {"[2, 3]"}, "round": {"[1]", "round"}, "away": {"[1]", elsewhere},
		"found": {`{"total":2,"items":[1]}`, "more"}, "more": {`{"total":2,"items":[2]}`}, "cut": {"[1]", "gone"}, "mixed": {"[1]", "more"},
	}
	a := shop(t, func(w http.ResponseWriter, r *http.Request) {
		page, found := pages[filepath.Base(r.URL.Path)]
		if !found || r.Header.Get("X-Api-Key") != apiKey {
			w.WriteHeader(http.StatusGone)
		}
		if w.Header().Set("Content-Type", "application/json"); page[1] != "" {
			w.Header().Set("Link", `<z?a=1,2>; title="a, <b>"; rel="last", <`+page[1]+`>; rel="next"`)
		}
		fmt.Fprint(w, page[0])
	})
	for name, want := range map[string]string{
		"a": "[1.10,2,3]", "found": `{"total":2,"items":[1,2]}`, "round": "error: the pages go round", "cut": "failed: HTTP 410",
		"away": "error: page 2 is on another origin", "mixed": "error: --paginate cannot join",
	} {
		call := with("items_get_one", `{"name":"`+name+`"}`)
		if call.Paginate = true; !strings.HasPrefix(outcome(t, a, call), want) {
			t.Errorf("%s: got %s, want %s", name, outcome(t, a, call), want)
		}
	}
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestRefsStayInTheFolder(t *testing.T) {
	dir := t.TempDir()
	const parameter = `{"name":"q","in":"query"}`
	outside := write(t, filepath.Join(dir, "outside.json"), parameter)
	write(t, filepath.Join(dir, "api", "parts", "a.yaml"), `q: {$ref: ../b.json}`)
	write(t, filepath.Join(dir, "api", "b.json"), parameter)
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("another host was reached") })
	var paths []string
	for i, ref := range []string{"parts/a.yaml#/q", "../outside.json", "%2e%2e/outside.json", filepath.ToSlash(outside), elsewhere, "link.json"} {
		paths = append(paths, fmt.Sprintf(`"/%d":{"get":{"parameters":[{"$ref":%q}]}}`, i, ref))
	}
	file := write(t, filepath.Join(dir, "api", "api.json"), `{"openapi":"3.1.0","paths":{`+strings.Join(paths, ",")+`}}`)
	_ = os.Symlink(outside, filepath.Join(dir, "api", "link.json")) // without links, the file is missing
	files := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Api-Key") != "" {
			t.Error("the description's host got the API's key")
		}
		if strings.HasSuffix(r.URL.Path, "link.json") {
			http.Redirect(w, r, "/outside.json", http.StatusFound)
			return
		}
		http.FileServer(http.Dir(dir)).ServeHTTP(w, r)
	})
	for _, spec := range []string{file, files + "/api/api.json"} {
		list, err := open(t, spec, elsewhere).Tools(t.Context())
		if err != nil || len(list.Tools) != 1 || list.Tools[0].Name != "get_0" || len(list.Problems) != 5 {
			t.Errorf("%s: got %+v, %v", spec, list, err)
		}
	}
}

func TestServerFromTheDescription(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/docs/shop.yaml" {
			http.ServeFile(w, r, "testdata/shop.yaml")
			return
		}
		fmt.Fprint(w, r.RequestURI, " ", r.Header.Get("X-Api-Key"))
	})
	if got := outcome(t, open(t, address+"/docs/shop.yaml", ""), with("form", "{}")); got != "/v1/form [redacted]" {
		t.Errorf("got %s", got)
	}
	call := with("styles", `{"simple":1,"label":2,"matrix":3,"form":{"api_key":"mine","a":1}}`)
	if got := outcome(t, open(t, "testdata/shop.yaml", address+"?api_key=configured"), call); !strings.Contains(got, "?a=1&api_key=[redacted] ") {
		t.Errorf("got %s", got)
	}
}

func TestKeysLeftEmptyCountAsAbsent(t *testing.T) {
	spec := filepath.Join(t.TempDir(), "api.yaml")
	if err := os.WriteFile(spec, []byte("openapi: 3.0.0\npaths:\n  /a:\n    get:\n      operationId:\n      summary:\n      description:\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	list, err := open(t, spec, serve(t, describeRequest)).Tools(t.Context())
	if err != nil || len(list.Tools) != 1 || list.Tools[0].Name != "get_a" || list.Tools[0].Description != "GET /a" {
		t.Errorf("got %+v, %v", list, err)
	}
}

func TestUnusableDescriptions(t *testing.T) {
	for content, want := range map[string]string{
		`{"swagger":"2.0"}`: "set baseUrl", `{"openapi":`: "not valid JSON", "": "not an OpenAPI description", "a: [": "valid YAML",
		"openapi: 3.0.0": "set baseUrl", "a: &a [*a]": "YAML",
	} {
		_, err := open(t, write(t, filepath.Join(t.TempDir(), "api"), content), "").Tools(t.Context())
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", content, err, want)
		}
	}
}

func FuzzDescription(f *testing.F) {
	text, _ := os.ReadFile("testdata/shop.yaml")
	asJSON, _ := parse(text)
	swagger, _ := os.ReadFile("testdata/swagger.yaml")
	f.Add(swagger, `{"id":1}`)
	f.Add(text, `{"name":"a"}`)
	f.Add([]byte(asJSON), `{"simple":["."],"label":{},"matrix":"/"}`)
	f.Fuzz(func(t *testing.T, text []byte, arguments string) {
		root, err := parse(text)
		if err != nil {
			return
		}
		base := &target{origin: "http://api.invalid", path: "/v1"}
		c := &catalog{operations: map[string]*operation{}}
		library := newLibrary(func(string) ([]byte, error) { return slices.Clone(root), nil })
		_ = (&API{configured: base}).read(c, library, node{value: root})
		for _, tool := range c.list.Tools {
			if input, output := tool.Schemas(); !json.Valid(tool.InputSchema) || !json.Valid(input) || output != nil && !json.Valid(output) {
				t.Fatalf("%s has the schemas %s and %s", tool.Name, input, output)
			}
			o := c.operations[tool.Name]
			template, _, _ := strings.Cut(o.path, "?")
			slashes := slices.ContainsFunc(o.inputs, func(p *input) bool { return p.in == inPath && p.reserved })
			if r, err := o.request([]byte(arguments)); err == nil && !slashes && strings.Count(r.url.EscapedPath(), "/") != 1+strings.Count(template, "/") {
				t.Fatalf("%s became %s", o.path, r.url)
			}
		}
	})
}

// BenchmarkLoad reads the description that OPENAPI_SPEC names.
func BenchmarkLoad(b *testing.B) {
	spec := os.Getenv("OPENAPI_SPEC")
	if spec == "" {
		spec = "testdata/shop.yaml"
	}
	b.ReportAllocs()
	for b.Loop() {
		list, err := open(b, spec, "http://api.invalid").Tools(b.Context())
		if err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(float64(len(list.Tools)), "tools")
		b.ReportMetric(float64(len(list.Problems)), "problems")
	}
}
