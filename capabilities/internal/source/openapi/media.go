package openapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/capabilities/internal/source/httpclient"
)

const (
	jsonType      = "application/json"
	formType      = "application/x-www-form-urlencoded"
	multipartType = "multipart/form-data"
	bytesType     = "application/octet-stream"
)

var (
	anyText  = node{value: value(`{"type":"string"}`)}
	anyArray = node{value: value(`{"type":"array"}`)}
)

// A media is one of the types in which an operation takes its body.
type media struct {
	contentType string
	schema      node
	fields      []*field // nil if the body is given whole
	required    []string
	encodings   value
}

func (m *media) isJSON() bool       { return httpclient.IsJSON(m.contentType) }
func (m *media) isJSONPatch() bool  { return strings.Contains(m.contentType, "/json-patch") }
func (m *media) isMergePatch() bool { return strings.Contains(m.contentType, "merge-patch") }
func (m *media) isRaw() bool        { return !m.isJSON() && !m.isForm() }

func (m *media) isForm() bool {
	mediaType := httpclient.MediaType(m.contentType)
	return mediaType == formType || mediaType == multipartType
}

func (m *media) has(name string) bool {
	return slices.ContainsFunc(m.fields, func(f *field) bool { return f.name == name })
}

// rank puts JSON first, then forms, then the rest.
func rank(contentType string) int {
	kind := httpclient.MediaType(contentType)
	if kind != jsonType && httpclient.IsJSON(kind) && !strings.Contains(kind, "/json-patch") {
		kind = "+json"
	}
	return -slices.Index([]string{multipartType, formType, "application/json-patch+json", "+json", jsonType}, kind)
}

// byRank returns the types of a content object, the best first.
func byRank(content value) (types []string) {
	for name := range content.members() {
		types = append(types, name)
	}
	slices.SortStableFunc(types, func(a, b string) int { return cmp.Compare(rank(a), rank(b)) })
	return types
}

func (o *operation) readBody(n node) error {
	n, err := o.library.resolve(n)
	if err != nil {
		return err
	}
	o.bodyRequired = n.get("required").isTrue()
	content := n.child("content")
	for i, contentType := range byRank(content.value) {
		m, err := o.readMedia(contentType, content.child(contentType))
		switch {
		case err != nil && i == 0:
			return err
		case err != nil, slices.ContainsFunc(o.media, func(other *media) bool { return other.contentType == m.contentType }):
		case i > 0 && m.isRaw() && m.fields != nil: // such as XML, for what can be sent as JSON
		default:
			o.media = append(o.media, m)
		}
	}
	if o.media == nil {
		return nil
	}
	return o.addBodyInputs(n.get("description"))
}

func (o *operation) readMedia(contentType string, n node) (*media, error) {
	m := &media{contentType: contentType, schema: n.child("schema"), encodings: n.get("encoding")}
	f := flattener{library: o.library}
	required, err := f.gather(m.schema, 0)
	m.fields, m.required = f.fields, required
	if m.isMergePatch() {
		m.required = nil
	}
	if strings.Contains(contentType, "*") {
		m.contentType = bytesType
		if len(f.fields) > 0 || strings.HasSuffix(contentType, "json") {
			m.contentType = jsonType
		}
	}
	return m, err
}

// addBodyInputs makes flags of the fields of every type, --body if a type has none, and --content_type if there is a choice.
func (o *operation) addBodyInputs(description value) error {
	whole := &input{field: field{name: "body", required: o.bodyRequired}, in: asBody, description: description}
	var types []value
	for _, m := range o.media {
		types = append(types, quote(m.contentType))
		whole.mergePatch = whole.mergePatch || m.isMergePatch()
		if m.isRaw() {
			m.schema, m.fields, whole.file = anyText, nil, true
		}
		if m.fields == nil {
			whole.addSchema(m.schema)
		} else {
			whole.required = false
		}
		if m.fields == nil && m.isJSONPatch() && len(o.media) > 1 {
			whole.addSchema(anyArray) // Kubernetes describes it as an object
		}
	}
	for _, m := range o.media {
		if err := o.addFields(m); err != nil {
			return err
		}
	}
	if whole.schemas != nil {
		o.inputs = append(o.inputs, whole)
	}
	if len(types) > 1 {
		choice := node{value: value(`{"type":"string","enum":` + string(array(types...)) + "}")}
		help := quote("The body's media type; by default the first that suits the other arguments.")
		o.inputs = append(o.inputs, &input{field: field{name: "content_type", schemas: []node{choice}}, in: asMedia, description: help})
	}
	if first := o.media[0]; first.fields != nil {
		resolved, _ := o.library.resolve(first.schema)
		extra := resolved.get("additionalProperties")
		o.moreFields = string(extra) != "false"
		if o.moreFields && extra != nil {
			o.extraFields = (&translator{library: o.library, maxDepth: 2, budget: inputBudget, mergePatch: first.isMergePatch()}).translate(resolved.with(extra), 0).value()
		}
	}
	return nil
}

func (o *operation) addFields(m *media) error {
	for _, f := range m.fields {
		at := slices.IndexFunc(o.inputs, func(p *input) bool { return p.in == inField && p.name == f.name })
		if at < 0 {
			at, o.inputs = len(o.inputs), append(o.inputs, &input{field: field{name: f.name}, in: inField})
		}
		p, encoding := o.inputs[at], m.encodings.get(f.name).index()
		for _, schema := range f.schemas {
			p.addSchema(schema)
			p.file = p.file || httpclient.MediaType(m.contentType) == multipartType && o.library.isFile(schema, 0)
		}
		// Descriptions often leave out that an upload's body is required.
		p.required = (o.bodyRequired || p.file) && !slices.ContainsFunc(o.media, func(m *media) bool { return !slices.Contains(m.required, f.name) })
		p.mergePatch = p.mergePatch || m.isMergePatch()
		if encoding["style"] != nil || encoding["explode"] != nil {
			if err := p.readStyle(encoding, styles[inQuery]); err != nil {
				return err
			}
		}
	}
	return nil
}

// isFile reports whether a schema is that of a file, or of a list of them.
func (l *library) isFile(n node, depth int) bool {
	n, _ = l.resolve(n)
	if n.get("format").text() == "binary" || n.get("contentMediaType") != nil || n.get("type").text() == "file" {
		return true
	}
	inner := slices.Collect(n.get("anyOf").items())
	inner = append(slices.AppendSeq(inner, n.get("oneOf").items()), n.get("items"))
	return depth < 2 && slices.ContainsFunc(inner, func(v value) bool { return l.isFile(n.with(v), depth+1) })
}
