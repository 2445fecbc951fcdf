package openapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/capabilities/internal/check/schema"
	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/capabilities/internal/source/httpclient"
	"github.com/toolpipe/toolpipe/internal/text/lazy"
)

// Where an input goes. The first four are OpenAPI's own words.
const (
	inPath   = "path"
	inQuery  = "query"
	inHeader = "header"
	inCookie = "cookie"
	inField  = "body"
	asBody   = "whole"
	asMedia  = "media"
)

var (
	placeholder = lazy.Regexp(`\{[^{}]+\}`)
	// {+name} is the standard form of a value with slashes, {name=a/*} is Google's, and {name+} is Amazon's.
	withSlashes = lazy.Regexp(`\{\+([^{}]+)\}|\{([^{}=]+)(?:[+*]|=[^{}]*(?:/|\*\*)[^{}]*)\}`)
	notAWord    = lazy.Regexp(`[^\pL\pN_]+`)

	styles = map[string][]string{ // the default first
		inPath: {"simple", "label", "matrix"}, inHeader: {"simple"}, inCookie: {"form"},
		inQuery: {"form", "spaceDelimited", "pipeDelimited", "tabDelimited", "deepObject"},
	}
	// OpenAPI has the first three ignored as parameters, and the rest are the transport's.
	fixedHeaders = []string{"accept", "content-type", "authorization", "host", "content-length", "transfer-encoding", "connection", "accept-encoding", "cookie"}
)

// An operation is one method on one path.
type operation struct {
	library      *library
	method, path string
	reads        bool
	target       *target
	inputs       []*input

	media        []*media // the best first; nil if it takes no body
	bodyRequired bool
	moreFields   bool  // the body takes fields that it does not name
	extraFields  value // their schema, or true, if the description gives one
	accept       string
	response     node
}

// An input is a parameter or a field of the body.
type input struct {
	field
	argument    string // its name among the tool's arguments
	in          string
	description value
	style       string // "json" for a value that is sent as JSON text
	explode     bool
	reserved    bool // characters that URLs reserve may stay as they are
	file        bool // it may be given as a file
	mergePatch  bool // it may be sent in one
}

func toolName(op map[string]value, method, path string) string {
	name := cmp.Or(op["operationId"].optional(), strings.ToLower(method)+" "+path)
	return strings.Trim(notAWord().ReplaceAllString(name, "_"), "_")
}

// readParameters takes the path's parameters and the operation's, which replace them.
func (o *operation) readParameters(lists ...node) error {
	var slashed []string
	for _, match := range withSlashes().FindAllStringSubmatch(o.path, -1) {
		slashed = append(slashed, match[1]+match[2])
	}
	o.path = withSlashes().ReplaceAllString(o.path, "{$1$2}")
	for _, list := range lists {
		if list.value != nil && !list.isArray() && !list.isNull() {
			return errors.New("its parameters are not a list")
		}
		for item := range list.items() {
			p, err := o.parameter(list.with(item))
			if err != nil {
				return err
			}
			if bare := strings.Trim(p.name, "+*"); p.in == inPath && slices.Contains(slashed, bare) {
				p.name, p.reserved = bare, true
			}
			o.inputs = slices.DeleteFunc(o.inputs, func(other *input) bool { return other.in == p.in && other.name == p.name })
			if !o.target.fixes(p) && (p.in != inPath || strings.Contains(o.path, "{"+p.name+"}")) {
				o.inputs = append(o.inputs, p)
			}
		}
	}
	for _, mark := range placeholder().FindAllString(o.path, -1) {
		name := strings.Trim(mark, "{}")
		if !slices.ContainsFunc(o.inputs, func(p *input) bool { return p.in == inPath && p.name == name }) {
			o.inputs = append(o.inputs, &input{field: field{name, []node{anyText}, true}, in: inPath, style: "simple", reserved: slices.Contains(slashed, name)})
		}
	}
	return nil
}

func (o *operation) parameter(n node) (*input, error) {
	n, err := o.library.resolve(n)
	if err != nil {
		return nil, err
	}
	s := n.index()
	p := &input{in: s["in"].text(), description: s["description"]}
	p.name, p.required = s["name"].text(), s["required"].isTrue() || p.in == inPath
	if p.name == "" || styles[p.in] == nil {
		return nil, fmt.Errorf("the parameter %q is in %q, not in path, query, header or cookie", p.name, p.in)
	}
	if err := p.readStyle(s, styles[p.in]); err != nil {
		return nil, err
	}
	schema := n.with(s["schema"])
	for mediaType, content := range s["content"].members() {
		schema = n.with(content).child("schema")
		if httpclient.IsJSON(mediaType) {
			p.style = "json"
		}
	}
	if schema.value == nil {
		schema = anyText
	}
	p.schemas = []node{schema}
	_, err = o.library.resolve(schema)
	return p, err
}

func (p *input) readStyle(s map[string]value, allowed []string) error {
	p.style, p.reserved = cmp.Or(s["style"].optional(), allowed[0]), s["allowReserved"].isTrue()
	p.explode = s["explode"].isTrue() || s["explode"] == nil && p.style == "form"
	if !slices.Contains(allowed, p.style) {
		return fmt.Errorf("%q has the style %q, which is not one for the %s", p.name, p.style, p.in)
	}
	return nil
}

// readResponse finds the first success that has content. A fault in it costs only the shape.
func (o *operation) readResponse(responses node) error {
	byStatus := responses.index()
	for _, status := range []string{"200", "201", "202", "203", "206", "207", "2XX"} {
		response, err := o.library.resolve(responses.with(byStatus[status]))
		if err != nil {
			return err
		}
		if types := byRank(response.get("content")); types != nil {
			if httpclient.IsJSON(types[0]) {
				o.accept, o.response = types[0], response.child("content").child(types[0]).child("schema")
			}
			break
		}
	}
	return nil
}

// nameArguments gives a name that is taken its place in front: body_name.
func (o *operation) nameArguments() {
	order := []string{inPath, inQuery, inField, asBody, inHeader, inCookie, asMedia}
	slices.SortStableFunc(o.inputs, func(a, b *input) int { return slices.Index(order, a.in) - slices.Index(order, b.in) })
	taken := map[string]bool{}
	for _, p := range o.inputs {
		for p.argument = p.name; taken[p.argument]; {
			p.argument = p.in + "_" + p.argument
		}
		taken[p.argument] = true
	}
}

func (o *operation) tool(name string, op map[string]value) source.Tool {
	summary := strings.TrimSpace(op["summary"].optional())
	paragraphs := []string{summary, strings.TrimSpace(op["description"].optional()), o.method + " " + o.path}
	if summary != "" && !strings.HasSuffix(summary, ".") {
		paragraphs[0] += "."
	}
	if op["deprecated"].isTrue() {
		paragraphs[2] += " (deprecated)"
	}
	return source.Tool{
		Name: name, Title: summary, ReadOnly: o.reads, Paginates: o.method == http.MethodGet,
		Description: strings.Join(slices.DeleteFunc(paragraphs, func(p string) bool { return p == "" }), "\n\n"),
		InputSchema: o.inputSchema(-1),
		Schemas:     func() (input, output json.RawMessage) { return o.inputSchema(inputDepth), o.outputSchema() },
		Check: func(arguments []byte) error {
			_, err := o.request(arguments)
			return err
		},
	}
}

func (o *operation) inputSchema(maxDepth int) json.RawMessage {
	var properties, schema object
	var required []value
	for _, p := range o.inputs {
		t := translator{library: o.library, maxDepth: maxDepth, budget: inputBudget / len(o.inputs), mergePatch: p.mergePatch}
		properties.add(p.argument, p.schema(&t))
		if p.required {
			required = append(required, quote(p.argument))
		}
	}
	schema.add("type", quote("object"))
	schema.add("properties", properties.value())
	if required != nil {
		schema.add("required", array(required...))
	}
	if !o.moreFields {
		schema.add("additionalProperties", value("false"))
	} else if o.extraFields != nil {
		schema.add("additionalProperties", o.extraFields)
	}
	return json.RawMessage(schema.value())
}

func (p *input) schema(t *translator) value {
	var choices []value
	description := p.description
	for _, n := range p.schemas {
		choices = append(choices, t.translate(n, 0).value())
		if !description.isString() {
			description = choices[len(choices)-1].get("description")
		}
	}
	if p.file {
		choices = p.fileChoices(choices)
	}
	var out object
	if len(choices) > 1 {
		out.add("anyOf", array(choices...))
	} else {
		for name, keyword := range choices[0].members() {
			if name != "description" {
				out.add(name, keyword)
			}
		}
	}
	if p.file {
		description = quote(strings.TrimSpace("A file: --" + p.argument + "-file PATH. " + description.optional()))
	}
	if description.isString() {
		out.add("description", description)
	}
	return out.value()
}

// fileChoices returns the schemas of a file, or a list of them, in the place of those of its text.
func (p *input) fileChoices(described []value) []value {
	const file = `{"type":["string","object"],"` + schema.FileKeyword + `":"%s"}`
	if p.in == asBody {
		others := slices.DeleteFunc(described, func(v value) bool { return bytes.Equal(v, anyText.value) })
		return append(others, fmt.Appendf(nil, file, "bytes"))
	}
	if slices.ContainsFunc(described, func(v value) bool { return bytes.Contains(v, []byte(`"array"`)) }) {
		return []value{fmt.Appendf(nil, `{"type":"array","items":`+file+"}", "named")}
	}
	return []value{fmt.Appendf(nil, file, "named")}
}

func (o *operation) outputSchema() json.RawMessage {
	if o.response.value == nil {
		return nil
	}
	t := translator{library: o.library, shapeOnly: true, maxDepth: outputDepth, budget: outputBudget}
	return json.RawMessage(t.translate(o.response, 0).value())
}
