package openapi

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"mime"
	"mime/multipart"
	"net/textproto"
	"path"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/capabilities/internal/source/httpclient"
)

// encodeBody returns the request's body from the arguments that belong in it, and its Content-Type.
func (o *operation) encodeBody(byPlace map[string][]given) (body []byte, contentType string, err error) {
	fields, whole := byPlace[inField], byPlace[asBody]
	m, err := o.chooseMedia(byPlace)
	switch {
	case err != nil:
		return nil, "", err
	case len(whole) > 0 && len(fields) > 0:
		return nil, "", fmt.Errorf("give either --%s or fields such as --%s", whole[0].argument, fields[0].name)
	case len(whole) == 0 && m.isRaw():
		if len(fields) > 0 {
			return nil, "", fmt.Errorf("a body of %s has no field %s", m.contentType, fields[0].name)
		}
		return nil, m.contentType, nil
	case len(whole) > 0 && m.isJSON():
		return whole[0].value, m.contentType, nil
	case len(whole) > 0 && (m.isRaw() || !whole[0].value.isObject()):
		_, body, err = fileIn(whole[0].value)
		return body, m.contentType, err
	case len(whole) > 0:
		for name, member := range whole[0].value.members() {
			fields = append(fields, given{&input{field: field{name: name}, in: inField}, member})
		}
	}
	if httpclient.MediaType(m.contentType) == multipartType {
		return m.multipartBody(fields)
	}
	if at := slices.IndexFunc(fields, given.isFile); at >= 0 {
		return nil, "", fmt.Errorf("--%s is a file, which a body of %s cannot carry", fields[at].argument, m.contentType)
	}
	if m.isForm() {
		return formBody(fields), m.contentType, nil
	}
	var members object
	for _, g := range fields {
		members.add(g.name, g.value)
	}
	return members.value(), m.contentType, nil
}

// chooseMedia returns the type that the call names, or else the first that suits its arguments.
func (o *operation) chooseMedia(byPlace map[string][]given) (*media, error) {
	whole := byPlace[asBody]
	if named := byPlace[asMedia]; len(named) > 0 {
		at := slices.IndexFunc(o.media, func(m *media) bool { return m.contentType == named[0].value.text() })
		if at < 0 {
			return nil, fmt.Errorf("the operation takes no body of %s", named[0].value.text())
		}
		return o.media[at], nil
	}
	at := slices.IndexFunc(o.media, func(m *media) bool { return m.suits(byPlace[inField], whole) })
	if at < 0 && len(whole) > 0 && isFileValue(whole[0].value) {
		at = slices.IndexFunc(o.media, (*media).isRaw)
	}
	return o.media[max(at, 0)], nil
}

func (m *media) suits(fields, whole []given) bool {
	if len(whole) == 0 {
		return !slices.ContainsFunc(fields, func(g given) bool {
			return !m.has(g.name) || g.isFile() && httpclient.MediaType(m.contentType) != multipartType
		})
	}
	v := whole[0].value
	if isFileValue(v) {
		return m.contentType == httpclient.MediaType(typeOfFile(v.get("filename").text()))
	}
	return m.fields == nil && m.isJSONPatch() == v.isArray() && m.isRaw() == v.isString()
}

func formBody(fields []given) []byte {
	var pairs []string
	for _, g := range fields {
		p := *g.input
		if p.style == "" && g.value.isObject() {
			p.style = "json"
		} else if p.style == "" {
			p.style, p.explode = "form", true
		}
		if !g.value.isNull() {
			pairs = append(pairs, p.pairs(g.value)...)
		}
	}
	return []byte(strings.Join(pairs, "&"))
}

func (m *media) multipartBody(fields []given) (body []byte, contentType string, err error) {
	var out bytes.Buffer
	form := multipart.NewWriter(&out)
	for _, g := range fields {
		for _, part := range slices.DeleteFunc(g.parts(), value.isNull) {
			header, content, err := m.part(g.input, part)
			if err != nil {
				return nil, "", fmt.Errorf("--%s: %w", g.argument, err)
			}
			writer, _ := form.CreatePart(header)
			_, _ = writer.Write(content)
		}
	}
	_ = form.Close()
	return out.Bytes(), form.FormDataContentType(), nil
}

var quoteInHeader = strings.NewReplacer(`"`, "%22", "\r", "%0D", "\n", "%0A", `\`, `\\`).Replace

func (m *media) part(p *input, v value) (header textproto.MIMEHeader, content []byte, err error) {
	disposition, content := `form-data; name="`+quoteInHeader(p.name)+`"`, []byte(v.text())
	contentType := m.encodings.get(p.name).get("contentType").optional()
	if strings.ContainsAny(contentType, ",*\r\n") {
		contentType = ""
	}
	if p.file && !isFileValue(v) {
		return nil, nil, fmt.Errorf(`takes a file, not a name or text; use --%s-file PATH (- for stdin), or give {"filename": …, "text": …}`, p.argument)
	}
	if p.file {
		var name string
		name, content, err = fileIn(v)
		disposition += `; filename="` + quoteInHeader(cmp.Or(name, p.name)) + `"`
		contentType = cmp.Or(contentType, typeOfFile(name))
	} else if v.isObject() {
		contentType = cmp.Or(contentType, jsonType)
	}
	header = textproto.MIMEHeader{"Content-Disposition": {disposition}}
	if contentType != "" {
		header.Set("Content-Type", contentType)
	}
	return header, content, err
}

func (g given) parts() []value {
	switch {
	case !g.value.isArray():
		return []value{g.value}
	case g.style != "" && !g.explode && !g.file:
		return []value{quote(strings.Join(g.words(g.value, func(s string) string { return s }), cmp.Or(delimiters[g.style], ",")))}
	}
	return slices.Collect(g.value.items())
}

func (g given) isFile() bool { return g.file && slices.ContainsFunc(g.parts(), isFileValue) }

// isFileValue knows what --NAME-file makes of a file: {"filename": …} with "text" or "base64".
func isFileValue(v value) bool {
	return v.get("filename").isString() && (v.get("text").isString() || v.get("base64").isString())
}

// fileIn takes any other value for a file's text.
func fileIn(v value) (name string, content []byte, err error) {
	switch {
	case !isFileValue(v):
		return "", []byte(v.text()), nil
	case v.get("text").isString():
		content = []byte(v.get("text").text())
	default:
		if content, err = base64.StdEncoding.DecodeString(v.get("base64").text()); err != nil {
			err = errors.New("the file's base64 cannot be read")
		}
	}
	return v.get("filename").text(), content, err
}

func typeOfFile(name string) string { return cmp.Or(mime.TypeByExtension(path.Ext(name)), bytesType) }
