package openapi

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
)

func TestCursors(t *testing.T) {
	for name, c := range map[string]struct {
		parameters, flags string
		pages             map[string]string // by query
		want              string
	}{
		"Stripe": {"limit starting_after", "--limit 2", map[string]string{
			"limit=2": `{"data":[{"id":"a"},{"id":"b"}],"has_more":true}`, "limit=2&starting_after=b": `{"data":[{"id":"c"}],"has_more":false}`,
		}, `{"data":[{"id":"a"},{"id":"b"},{"id":"c"}],"has_more":false}`},
		"Stripe, backwards": {"starting_after ending_before", "--ending_before d", map[string]string{
			"ending_before=d": `{"data":[{"id":"b"},{"id":"c"}],"has_more":true}`, "ending_before=b": `{"data":[{"id":"a"}],"has_more":false}`,
		}, `{"data":[{"id":"b"},{"id":"c"},{"id":"a"}],"has_more":false}`},
		"Stripe's search": {"page", "", map[string]string{
			"": `{"data":[1],"has_more":true,"next_page":"x"}`, "page=x": `{"data":[2],"has_more":false,"next_page":null}`,
		}, `{"data":[1,2],"has_more":false,"next_page":null}`},
		"Slack": {"cursor", "", map[string]string{
			"":               `{"ok":true,"members":[1],"response_metadata":{"next_cursor":"/x="}}`,
			"cursor=%2Fx%3D": `{"ok":true,"members":[2],"response_metadata":{"next_cursor":""}}`,
		}, `{"ok":true,"members":[1,2],"response_metadata":{"next_cursor":""}}`},
		"Slack, failing": {"cursor", "", map[string]string{
			"": `{"ok":true,"members":[1],"response_metadata":{"next_cursor":"x"}}`, "cursor=x": `{"ok":false,"error":"invalid_cursor"}`,
		}, `error: page 2: HTTP 200 OK: {"ok":false`},
		"Google, with empty pages": {"pageToken", "", map[string]string{
			"": `{"nextPageToken":"x"}`, "pageToken=x": `{"topics":[1],"nextPageToken":"y"}`, "pageToken=y": `{}`,
		}, `{"topics":[1]}`},
		"Kubernetes": {"continue resourceVersion", "--resourceVersion 5", map[string]string{
			"resourceVersion=5": `{"metadata":{"continue":"x"},"items":[1]}`, "continue=x": `{"metadata":{},"items":[2]}`,
		}, `{"metadata":{},"items":[1,2]}`},
		"an address": {"", "", map[string]string{"": `{"value":[1],"@odata.nextLink":"/a?skip=1"}`, "skip=1": `{"value":[2]}`}, `{"value":[1,2]}`},
		"an address in links": {"", "", map[string]string{
			"": `{"data":[1],"_links":{"next":{"href":"?p=2"}}}`, "p=2": `{"data":[2],"_links":{}}`,
		}, `{"data":[1,2],"_links":{}}`},
		"a cursor beside nested items": {"cursor", "", map[string]string{
			"": `{"data":{"items":[1],"of":["a"],"next_cursor":"x"}}`, "cursor=x": `{"data":{"items":[2],"of":["a"],"next_cursor":null}}`,
		}, `{"data":{"items":[1,2],"of":["a"],"next_cursor":null}}`},
		"a parameter's name": {"cursor", "", map[string]string{"": `{"items":[1],"cursor":"x"}`, "cursor=x": `{"items":[2]}`}, `{"items":[1,2]}`},
		"Cloudflare": {"cursor", "", map[string]string{
			"": `{"result":[1],"result_info":{"cursor":"x"}}`, "cursor=x": `{"result":[2],"result_info":{"cursor":""}}`,
		}, `{"result":[1,2],"result_info":{"cursor":""}}`},
		"a name in any object": {"marker", "", map[string]string{
			"": `{"a":[1],"b":{"marker":"x","more":false}}`, "marker=x": `{"a":[2],"b":{}}`,
		}, `{"a":[1,2],"b":{}}`},
		"Airtable": {"offset", "", map[string]string{"": `{"records":[1],"offset":"x"}`, "offset=x": `{"records":[2]}`}, `{"records":[1,2]}`},
		"Reddit": {"after before", "", map[string]string{
			"": `{"data":{"children":[1],"after":"x"}}`, "after=x": `{"data":{"children":[2],"after":null}}`,
		}, `{"data":{"children":[1,2],"after":null}}`},
		"CouchDB, up to an empty page": {"bookmark", "", map[string]string{
			"": `{"docs":[1],"bookmark":"x"}`, "bookmark=x": `{"docs":[2],"bookmark":"y"}`, "bookmark=y": `{"docs":[],"bookmark":"z"}`,
		}, `{"docs":[1,2],"bookmark":"z"}`},
		"a name whose cursor repeats":       {"cursor", "", map[string]string{"": `{"a":[1],"cursor":"x"}`, "cursor=x": `{"a":[2],"cursor":"x"}`}, `{"a":[1,2],"cursor":"x"}`},
		"an offset that names its own page": {"offset", "", map[string]string{"": `{"a":[1],"offset":1}`, "offset=1": `{"a":[1],"offset":1}`}, `{"a":[1],"offset":1}`},
		"the same, with a total":            {"offset", "", map[string]string{"": `{"a":[1],"offset":1,"total":2}`, "offset=1": `{"a":[1],"offset":1,"total":2}`}, "error: total says"},
		"the end of a feed":                 {"cursor", "", map[string]string{"": `{"a":[1],"next_cursor":"x"}`, "cursor=x": `{"a":[],"next_cursor":"x"}`}, `{"a":[1],"next_cursor":"x"}`},
		"an address that is no page":        {"", "", map[string]string{"": `{"a":[1],"next_action":{"url":"/pay"}}`}, `{"a":[1],"next_action":{"url":"/pay"}}`},
		"pages that are alike":              {"cursor", "", map[string]string{"": `{"d":{"a":[0]},"cursor":"x"}`, "cursor=x": `{"d":{"a":[0]}}`}, `{"d":{"a":[0,0]}}`},
		"a filter's name":                   {"state", "", map[string]string{"": `{"a":[1],"state":"open"}`}, `{"a":[1],"state":"open"}`},
		"a cursor in an item":               {"cursor", "", map[string]string{"": `{"a":[{"cursor":"x"}]}`}, `{"a":[{"cursor":"x"}]}`},
		"a nested total":                    {"offset", "", map[string]string{"": `{"data":{"a":[1],"total":2}}`}, "error: data.total says"},
		"a cursor on the last page":         {"cursor", "", map[string]string{"": `{"a":[1],"has_more":false,"next_cursor":"x"}`}, `{"a":[1],"has_more":false,"next_cursor":"x"}`},
		"a cursor that stays":               {"cursor", "", map[string]string{"": `{"a":[1],"next_cursor":"x"}`, "cursor=x": `{"a":[1],"next_cursor":"x"}`}, "error: the pages go round"},
		"no parameter for it":               {"", "", map[string]string{"": `{"a":[1],"meta":{"next_token":"x"}}`}, "error: meta.next_token says that there are more"},
		"no cursor":                         {"", "", map[string]string{"": `{"a":[{"id":1}],"isLast":false}`}, "error: isLast says"},
		"an offset":                         {"startAt", "", map[string]string{"": `{"issues":[1],"total":2}`}, "error: total says"},
		"a total that is met":               {"startAt", "", map[string]string{"": `{"issues":[1],"total":1}`}, `{"issues":[1],"total":1}`},
		"an offset further on":              {"offset", "--offset 20", map[string]string{"offset=20": `{"a":[1],"total":22}`}, "error: total says"},
		"the last offset":                   {"offset", "--offset 21", map[string]string{"offset=21": `{"a":[1],"total":22}`}, `{"a":[1],"total":22}`},
		"a page further on":                 {"page", "--page 2", map[string]string{"page=2": `{"a":[1],"total_pages":3}`}, "error: total_pages says"},
		"a short last page":                 {"page limit", "--page 2 --limit 5", map[string]string{"page=2&limit=5": `{"a":[1],"total":6}`}, `{"a":[1],"total":6}`},
		"a total that is a price":           {"", "", map[string]string{"": `{"lines":[1],"total":250}`}, `{"lines":[1],"total":250}`},
	} {
		t.Run(name, func(t *testing.T) {
			var parameters []string
			for parameter := range strings.FieldsSeq(c.parameters) {
				parameters = append(parameters, fmt.Sprintf(`{"name":%q,"in":"query"}`, parameter))
			}
			spec := `{"openapi":"3.1.0","paths":{"/a":{"get":{"parameters":[` + strings.Join(parameters, ",") + `]}}}}`
			a := open(t, write(t, filepath.Join(t.TempDir(), "api.json"), spec), serve(t, func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Content-Type", jsonType)
				fmt.Fprint(w, c.pages[r.URL.RawQuery])
			}))
			runAll(t, a, [][2]string{{"get_a --paginate " + c.flags, c.want}})
		})
	}
}
