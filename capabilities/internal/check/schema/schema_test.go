package schema

import (
	"encoding/json"
	"errors"
	"io/fs"
	"strings"
	"testing"
)

const testSchema = `{
  "type": "object",
  "$defs": {
    "parent": {"oneOf": [
      {"type": "object", "properties": {"type": {"const": "page"}, "page_id": {"type": "string", "format": "uuid"}}, "required": ["type", "page_id"]},
      {"type": "object", "properties": {"type": {"const": "shelf"}, "shelf": {"type": "integer"}}, "required": ["type", "shelf"]}]},
    "tree": {"type": "object", "properties": {"nodeName": {"type": "string"}, "kids": {"type": "array", "items": {"$ref": "#/$defs/tree"}}}, "additionalProperties": false}
  },
  "properties": {
    "thread_ts": {"type": "string"}, "body": {"type": "string", "description": "The\ntext."},
    "prNumber": {"type": "integer", "minimum": 1}, "ratio": {"type": "number", "exclusiveMaximum": 10},
    "state": {"type": "string", "enum": ["open", "closed"], "default": "open"},
    "draft": {"type": "boolean"}, "no_cache": {"type": "boolean"},
    "labels": {"type": "array", "items": {"type": "string"}, "maxItems": 3},
    "ids": {"anyOf": [{"type": "array", "items": {"type": "integer"}, "uniqueItems": true}, {"type": "null"}]},
    "rows": {"type": "array", "items": {"type": "array", "items": {"type": "number"}}},
    "to": {"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]},
    "limit": {"anyOf": [{"type": "integer"}, {"type": "null"}]}, "note": {"type": ["string", "null"]},
    "workflow": {"oneOf": [{"type": "integer"}, {"type": "string"}]}, "owner": {"type": "string", "nullable": true},
    "parent": {"anyOf": [{"$ref": "#/$defs/parent"}, {"type": "string"}]}, "tree": {"$ref": "#/$defs/tree"},
    "filter": {"type": "object"}, "env": {"type": "object", "additionalProperties": {"type": "string"}},
    "anything": {}, "log": {"type": "string"}, "log_file": {"type": "string"},
    "a_b": {"type": "string"}, "aB": {"type": "integer"}, "first name": {"type": "string"}, "user.id": {"type": "string"}, "$top": {"type": "integer"},
    "code": {"type": "string", "pattern": "^[A-Z]+$"}, "odd": {"type": "string", "pattern": "^(?!x)"}, "lost": {"$ref": "https://example.com/s.json"}
  }
}`

func readTestFile(name string) ([]byte, error) {
	content, ok := map[string]string{"-": `{"pr_number": 7, "body": "in"}` + "\n", "note.md": "line\n", "n": "12\n", "binary": "\xff"}[name]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return []byte(content), nil
}

// readLine takes words with | between them.
func readLine(schema, words string) (string, error) {
	c := NewCommand("s.t", []byte(schema), false)
	line, err := c.Parse(strings.FieldsFunc(words, func(r rune) bool { return r == '|' }), readTestFile)
	if err != nil {
		return "", err
	}
	if err := c.FillDefaults(line.Arguments); err != nil {
		return "", err
	}
	return string(line.Arguments.JSON()), c.Check(line.Arguments)
}

func TestFlags(t *testing.T) {
	for words, want := range map[string]string{
		``:                                      `{}`,
		`--thread-ts|1700000000.123400`:         `{"thread_ts":"1700000000.123400"}`,
		`--threadTs=@x=y|--body|--state`:        `{"thread_ts":"@x=y","body":"--state"}`,
		`--body|{"a":1}|--log|--help`:           `{"body":"{\"a\":1}","log":"--help"}`,
		`--body=|--log|-`:                       `{"body":"","log":"-"}`,
		`--body|<é>&`:                           `{"body":"<é>&"}`,
		`--pr-number|9007199254740993`:          `{"prNumber":9007199254740993}`,
		`--pr_number|08|--ratio|1.10`:           `{"prNumber":8,"ratio":1.10}`,
		`--ratio|-.5|--limit|0`:                 `{"ratio":-0.5,"limit":0}`,
		`--draft|--state|open`:                  `{"draft":true,"state":"open"}`,
		`--draft=false`:                         `{"draft":false}`,
		`--draft|false`:                         `{"draft":false}`,
		`--no-draft|--no-cache`:                 `{"draft":false,"no_cache":true}`,
		`--draft|{"body":"b"}`:                  `{"body":"b","draft":true}`,
		`--labels|a,b`:                          `{"labels":["a,b"]}`,
		`--labels|[bug]|--labels|1`:             `{"labels":["[bug]","1"]}`,
		`--labels|["a","b"]|--labels|c`:         `{"labels":["a","b","c"]}`,
		`--labels|[]|--ids|null`:                `{"labels":[],"ids":null}`,
		`--ids|1|--ids|2`:                       `{"ids":[1,2]}`,
		`--rows|[1,2]|--rows|[[3.0]]`:           `{"rows":[[1,2],[3.0]]}`,
		`--to|a`:                                `{"to":"a"}`,
		`--to|a|--to|b`:                         `{"to":["a","b"]}`,
		`--limit|null|--note|null`:              `{"limit":null,"note":"null"}`,
		`{"note":null,"owner":null}`:            `{"note":null,"owner":null}`,
		`--workflow|12`:                         `{"workflow":12}`,
		`--workflow|1.10`:                       `{"workflow":"1.10"}`,
		`--workflow|1.5`:                        `{"workflow":"1.5"}`,
		`--parent|{"type":"page","pageId":"p"}`: `{"parent":{"type":"page","page_id":"p"}}`,
		`--parent.type|shelf|--parent.shelf|3`:  `{"parent":{"type":"shelf","shelf":3}}`,
		`--parent|{name}`:                       `{"parent":"{name}"}`,
		`--tree|{"kids":[{"node-name":"n"}]}`:   `{"tree":{"kids":[{"nodeName":"n"}]}}`,
		`--filter.a.b|1|--filter|{"z":1.0}`:     `{"filter":{"z":1.0,"a":{"b":1}}}`,
		`--filter|{"a":1,"A":2}`:                `{"filter":{"a":1,"A":2}}`,
		`--env.PORT|80`:                         `{"env":{"PORT":"80"}}`,
		`--anything|[1]`:                        `{"anything":[1]}`,
		`--anything|007`:                        `{"anything":"007"}`,
		`--anything|true`:                       `{"anything":true}`,
		`--body-file|note.md|--limit-file|n`:    `{"body":"line\n","limit":12}`,
		`--filter-file|-`:                       `{"filter":{"pr_number":7,"body":"in"}}`,
		`--log-file|note.md`:                    `{"log_file":"note.md"}`,
		`--body|flag|-`:                         `{"prNumber":7,"body":"flag"}`,
		`--a_b|1|--aB|1`:                        `{"a_b":"1","aB":1}`,
		`--first-name|A|--user.id|1|--top|2`:    `{"first name":"A","user.id":"1","$top":2}`,
		`{"_body":1,"extra":1e400}`:             `{"_body":1,"extra":1e400}`,
		`--odd|x|--lost|{"a":1}`:                `{"odd":"x","lost":{"a":1}}`,
	} {
		if got, err := readLine(testSchema, words); got != want || err != nil {
			t.Errorf("%s\n got %s, %v\nwant %s", words, got, err, want)
		}
	}
}

func TestBadFlags(t *testing.T) {
	for words, want := range map[string]string{
		`--stat|open`:                         "unknown flag --stat; did you mean --state?",
		`--pr|1`:                              "unknown flag --pr; did you mean --prNumber?",
		`--state|opened`:                      "--state must be one of open, closed",
		`--state`:                             "--state needs a value",
		`--state|open|--state|closed`:         "--state: given more than once",
		`--prNumber|abc`:                      `--prNumber: takes an integer, not "abc"`,
		`--prNumber=`:                         `takes an integer, not ""`,
		`--prNumber|1.5`:                      "--prNumber must be an integer",
		`--prNumber|0`:                        "--prNumber must be at least 1",
		`--ratio|1e1`:                         "--ratio must be less than 10",
		`--draft|yes`:                         "takes true or false",
		`--no-draft=true`:                     "takes no value",
		`--no-body`:                           "unknown flag",
		`--a-b|1`:                             "unknown flag",
		`--labels|a|b`:                        "repeat --labels",
		`--labels|["a",]`:                     "--labels: not JSON",
		`--labels|[1]`:                        "--labels[0] must be a string, not a number",
		`--labels|["a","b","c","d"]`:          "at most 3",
		`--ids|1|--ids|1`:                     "twice",
		`--code|abc`:                          "--code must match ^[A-Z]+$",
		`--body.x|1`:                          "--body is a string",
		`--parent|{"type":"shelf"}`:           "--parent.shelf is required",
		`--parent|{"type":"page",}`:           "--parent: not JSON",
		`--parent|p|--parent.shelf|1`:         "not an object",
		`--tree|{"kids":[{"nodName":"n"}]}`:   "--tree.kids[0].nodName is not a parameter; did you mean nodeName?",
		`--tree|{"nodeName":"","NODENAME":1}`: "given twice",
		`--filter|{"a":{"b":1,"\u0062":2}}`:   `"b" is given twice`,
		`{"prNumber":1,"pr_number":2}`:        "given twice",
		`{"prNumber":"1"}`:                    "--prNumber must be an integer, not a string",
		`{"limit":"1"}`:                       "--limit must be an integer, not a string",
		`{} {}`:                               "more follows",
		`{}|{}`:                               "only one",
		`-|--body-file|-`:                     "only once",
		`open`:                                `unexpected "open"`,
		`-state|open`:                         "did you mean --state?",
		`--body-file|nowhere`:                 "--body-file: file does not exist",
		`--body-file|binary`:                  "not valid UTF-8",
		`--filter|` + strings.Repeat(`{"a":`, 300):                            "levels",
		`--filter.a.b|` + strings.Repeat(`[`, 199) + strings.Repeat(`]`, 199): "levels",
	} {
		if got, err := readLine(testSchema, words); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s\n got %.80s, %v\nwant %s", words, got, err, want)
		}
	}
}

func TestSchemaKinds(t *testing.T) {
	for _, c := range []struct {
		schema, words string
		ok            bool
	}{
		{``, `--a|1`, true},
		{`{"type":"object"}`, `--a|1`, true},
		{`{"type":"object","properties":{}}`, `--a|1`, false},
		{`{"properties":{"name":{}},"additionalProperties":true}`, `--other|1`, true},
		{`{"properties":{"name":{}},"additionalProperties":true}`, `--namr|1`, false},
		{`{"properties":{"name":{}},"additionalProperties":{"not":{}}}`, `{"a":1}`, false},
		{`{"patternProperties":{"^x-":{"type":"string"}},"additionalProperties":false}`, `--x-a|1`, true},
		{`{"properties":{"a":{"type":"text","required":true,"minimum":"1"}},"required":7}`, `--a|1`, true},
		{`{"$ref":"#"}`, `--a|1`, true},
		{`{"anyOf":[{"$ref":"#"},{"$ref":"#"}],"required":["a"]}`, ``, false},
		{`{"allOf":[{"properties":{"a":{"type":"integer"}}},{"properties":{"b":{"type":"string"}},"required":["b"]}]}`, `--a|1|--b|2`, true},
		{`{"properties":{"a":{},"b":{}},"anyOf":[{"required":["a"]},{"required":["b"]}]}`, ``, false},
		{`{"properties":{"a":{},"b":{}},"not":{"required":["a","b"]}}`, `--a|1|--b|2`, false},
		{`{"properties":{"a":{"not":{"format":"email"}}}}`, `--a|x`, true},
		{`{"properties":{"a":{},"b":{}},"dependentRequired":{"a":["b"]}}`, `--a|1`, false},
		{`{"properties":{"a":{},"b":{}},"if":{"properties":{"a":{"const":1}}},"then":{"required":["b"]}}`, `--a|1`, false},
		{`{"properties":{"a":{},"b":{}},"if":{"properties":{"a":{"const":1}}},"then":{"required":["b"]}}`, `--a|2`, true},
		{`{"properties":{"a":{"items":[{"type":"integer"},{"type":"string"}]}}}`, `--a|1|--a|2`, true},
		{`{"properties":{"a":{"type":"number","multipleOf":0.01}}}`, `--a|19.99`, true},
		{`{"properties":{"a":{"type":"integer","maximum":9007199254740992}}}`, `--a|9007199254740993`, false},
		{`{"properties":{"a":{"type":"integer"}}}`, `--a|1e999999999`, true},
		{`{"properties":{"help":{"type":"string"}}}`, `--help|me`, true},
	} {
		if got, err := readLine(c.schema, c.words); (err == nil) != c.ok {
			t.Errorf("%s with %s: got %s, %v", c.schema, c.words, got, err)
		}
		NewCommand("s.t", []byte(c.schema), false).Help("")
	}
}

func TestHelp(t *testing.T) {
	schema := strings.Replace(testSchema, `"type": "object",`, `"required": ["parent", "tree", "labels", "prNumber", "state", "draft", "rows", "$top"],`, 1)
	c := NewCommand("s.t", []byte(schema), true)
	help := c.Help("Does things.")
	for _, want := range []string{
		"Usage: s.t --prNumber INT --draft --labels TEXT... ", " more: see --help]\nDoes things.\n",
		"  --state open|closed (default open)\n", "  --body TEXT  The text.\n", "  --paginate",
		`{type: "page", page_id: string}|{type: "shelf", shelf: integer}|string`, "{nodeName?: string, kids?: [{",
		`Example: s.t --parent '{"type":"page","page_id":"00000000-`,
	} {
		if !strings.Contains(help, want) {
			t.Errorf("no %q in\n%s", want, help)
		}
	}
	if _, err := readLine(schema, strings.Join(c.Example(), "|")); err != nil {
		t.Errorf("the example is refused: %v", err)
	}
	if _, err := readLine(schema, "--draft|--help"); !errors.Is(err, ErrHelp) {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`--labels|["a"]|--filter.a.b|1|--no-draft|-`)
	f.Add(`{"tree":{"kids":[{"node_name":"x"}]}}|--ratio|+00.5e1|--rows|[1]`)
	c := NewCommand("s.t", []byte(testSchema), true)
	f.Fuzz(func(t *testing.T, words string) {
		line, err := c.Parse(strings.Split(words, "|"), readTestFile)
		if err != nil {
			return
		}
		_ = c.Check(line.Arguments)
		sent := line.Arguments.JSON()
		if again, err := c.Object(sent); err != nil || !json.Valid(sent) || string(again.JSON()) != string(sent) {
			t.Errorf("%q gives %s, which does not read back: %v", words, sent, err)
		}
	})
}

func FuzzSchema(f *testing.F) {
	f.Add(`{"properties":{"a":{"items":{"$ref":"#"}},"b":{"enum":[1,null]}},"required":["a","b"],"anyOf":[{"$ref":"#/properties/a"},false]}`)
	f.Fuzz(func(t *testing.T, schema string) {
		c := NewCommand("s.t", []byte(schema), false)
		ResultOutline([]byte(schema))
		if !strings.HasPrefix(c.Help(""), "Usage: s.t") {
			t.Error("no usage")
		}
		if line, err := c.Parse(c.Example(), nil); err == nil {
			_ = c.Check(line.Arguments)
		}
	})
}

func TestWhatIsSent(t *testing.T) {
	const (
		list     = `{"properties":{"f":{"anyOf":[{"type":"array","items":{"type":"string"}},{"type":"null"}]}}}`
		required = `{"properties":{"scale":{"default":"css"},"size":{"default":1},"in":{"items":{"$ref":"#"}}},"required":["scale"]}`
	)
	for _, c := range []struct{ schema, words, want string }{
		{list, `--f|null`, `{"f":null}`},
		{list, `--f|["null"]`, `{"f":["null"]}`},
		{required, ``, `{"scale":"css"}`},
		{required, `--scale|x|--in|[{}]`, `{"scale":"x","in":[{"scale":"css"}]}`},
		{`{"properties":{"userId":{}},"additionalProperties":true}`, `{"user_id":1,"userId":2}`, `{"user_id":1,"userId":2}`},
		{`{"properties":{"userId":{}},"patternProperties":{"^user_":{}}}`, `{"user_id":1}`, `{"user_id":1}`},
		{`{"properties":{"userId":{}},"additionalProperties":true}`, `--user-id|1`, `{"userId":1}`},
		{`{"type":"object"}`, `--raw|--a|1`, `{"a":1}`},
		{`{"properties":{"raw":{"type":"boolean"}}}`, `--raw|--raw-output`, `{"raw":true}`},
	} {
		if got, err := readLine(c.schema, c.words); got != c.want || err != nil {
			t.Errorf("%s with %s\n got %s, %v\nwant %s", c.schema, c.words, got, err, c.want)
		}
	}
}

func TestPatternsAreECMAScripts(t *testing.T) {
	for _, c := range []struct{ pattern, matches, fails string }{
		{`^a\sb$`, "a\u00a0b", "a\u0085b"},
		{`^[\s,]+$`, "\v,\u3000\ufeff", "x"},
		{`^\S+$`, "é\u200b😀", "a\u2003"},
		{`^[^\S\n]$`, "\u2028", "\n"},
		{`^[\s\S]$`, "\u00a0", "ab"},
		{`^[\w\s-]+$`, "a- b", "é"},
		{`^.$`, "😀", "\r"},
		{`^[.]\.[^]$`, "..\n", "a.\n"},
		{`^[\u4e00-\u9fff]\u{1F600}\cJ$`, "日😀\n", "a😀\n"},
		{`^[[:a]\\s$`, `[\s`, "[ "},
		{`^\p{L}\b`, "a", "1"},
	} {
		if re := compilePattern(c.pattern); re == nil || !re.MatchString(c.matches) || re.MatchString(c.fails) {
			t.Errorf("%s became %v, and must match %q but not %q", c.pattern, re, c.matches, c.fails)
		}
	}
	for _, pattern := range []string{`(?=a)`, `(a)\1`, `\Aa\z`, `[\ud800-\udbff]`} {
		if re := compilePattern(pattern); re != nil {
			t.Errorf("%s became %v, and must be left to the upstream", pattern, re)
		}
	}
}
