package openapi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Swagger 2.0 has OpenAPI 3's schemas, so only what surrounds them is translated, an
// operation at a time. docs/architecture.md says why no library does it.

// swaggerServers returns the list of servers for host, basePath and schemes.
func swaggerServers(top map[string]value, fetchedOver string) value {
	address := cmp.Or(top["basePath"].optional(), "/")
	if host := top["host"].optional(); host != "" {
		schemes, scheme := texts(top["schemes"]), cmp.Or(fetchedOver, "https")
		if slices.Contains(schemes, "https") {
			scheme = "https"
		} else if slices.Contains(schemes, "http") {
			scheme = "http"
		}
		address = scheme + "://" + host + address
	}
	return array(objectOf("url", quote(address)))
}

func texts(list value) (all []string) {
	for item := range list.items() {
		all = append(all, item.text())
	}
	return all
}

func objectOf(name string, v value) value {
	var o object
	o.add(name, v)
	return o.value()
}

// A swaggerBody gathers the parameters that OpenAPI 3 has as the request's body.
type swaggerBody struct {
	whole             value // the schema of the one that is "in: body"
	description       value
	fields, encodings object
	required          []value
	isRequired, file  bool
}

// fromSwagger rewrites op as OpenAPI 3 has it, with its path's parameters among its own.
func (l *loader) fromSwagger(item node, op map[string]value) error {
	var parameters []value
	var body swaggerBody
	seen := map[string]bool{}
	own := slices.Collect(op["parameters"].items())
	for _, written := range slices.AppendSeq(own, item.get("parameters").items()) {
		p, err := l.library.resolve(item.with(written))
		if err != nil {
			return err
		}
		in := p.get("in").text()
		key := in + " " + p.get("name").text()
		switch {
		case seen[key]:
		case in == "body" && body.whole == nil:
			body.whole, body.description, body.isRequired = schemaOf(item.with(written), p), p.get("description"), p.get("required").isTrue()
		case in == "formData":
			body.addField(p.value)
		case in != "body":
			parameters = append(parameters, swaggerParameter(p.value))
		}
		seen[key] = true
	}
	either := func(key string) []string { return texts(value(cmp.Or(string(op[key]), string(l.swagger[key])))) }
	op["parameters"], op["requestBody"] = array(parameters...), body.value(either("consumes"))
	op["responses"] = l.swaggerResponses(item.with(op["responses"]), either("produces"))
	return nil
}

// schemaOf returns the schema of a parameter or response, by reference if that stands in another file.
func schemaOf(written, resolved node) value {
	if resolved.file == written.file || resolved.get("schema") == nil {
		return value(cmp.Or(string(resolved.get("schema")), "{}"))
	}
	file, pointer, _ := strings.Cut(written.get("$ref").text(), "#")
	return objectOf("$ref", quote(file+"#"+pointer+"/schema"))
}

// swaggerParameter makes a parameter its own schema, as it has that one's keywords.
func swaggerParameter(p value) value {
	out := swaggerStyle(p)
	for _, name := range []string{"name", "in", "required", "description", "allowReserved"} {
		if v := p.get(name); v != nil {
			out.add(name, v)
		}
	}
	out.add("schema", value(cmp.Or(string(p.get("schema")), string(p))))
	return out.value()
}

func swaggerStyle(p value) *object {
	var out object
	format := p.get("collectionFormat").optional()
	if format != "" && format != "csv" && format != "multi" {
		out.add("style", quote(cmp.Or(map[string]string{"ssv": "spaceDelimited", "pipes": "pipeDelimited", "tsv": "tabDelimited"}[format], format)))
	}
	if p.get("type").text() == "array" {
		out.add("explode", fmt.Append(nil, format == "multi"))
	}
	return &out
}

func (b *swaggerBody) addField(p value) {
	name := p.get("name").text()
	b.fields.add(name, p)
	b.encodings.add(name, swaggerStyle(p).value())
	if p.get("required").isTrue() {
		b.required, b.isRequired = append(b.required, quote(name)), true
	}
	b.file = b.file || p.get("type").text() == "file" || p.get("items").get("type").text() == "file"
}

func (b *swaggerBody) value(consumes []string) value {
	var described, content, out object
	isForm := func(contentType string) bool { return (&media{contentType: contentType}).isForm() }
	switch {
	case b.whole != nil:
		described.add("schema", b.whole)
		consumes = slices.DeleteFunc(consumes, isForm)
		if len(consumes) == 0 {
			consumes = []string{jsonType}
		}
	case b.fields.members == nil:
		return nil
	default:
		described.add("schema", fmt.Appendf(nil, `{"properties":%s,"required":%s}`, b.fields.value(), array(b.required...)))
		described.add("encoding", b.encodings.value())
		if b.file || slices.Contains(consumes, multipartType) && !slices.Contains(consumes, formType) {
			consumes = []string{multipartType}
		} else {
			consumes = []string{formType}
		}
	}
	for _, contentType := range consumes {
		content.add(contentType, described.value())
	}
	out.add("content", content.value())
	out.add("required", fmt.Append(nil, b.isRequired))
	if b.description != nil {
		out.add("description", b.description)
	}
	return out.value()
}

func (l *loader) swaggerResponses(responses node, produces []string) value {
	if len(produces) == 0 {
		produces = []string{jsonType}
	}
	var out object
	for status, written := range responses.members() {
		response, _ := l.library.resolve(responses.with(written))
		if response.get("schema") == nil {
			out.add(status, written) // a broken $ref is reported when it is read
			continue
		}
		var content object
		for _, contentType := range produces {
			content.add(contentType, objectOf("schema", schemaOf(responses.with(written), response)))
		}
		out.add(status, objectOf("content", content.value()))
	}
	return out.value()
}
