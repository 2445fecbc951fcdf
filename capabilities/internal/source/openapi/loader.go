package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/capabilities/internal/source/httpclient"
)

// A loader fills a catalog.
type loader struct {
	*catalog
	api      *API
	library  *library
	base     *target
	seenRefs map[string]bool
	swagger  map[string]value // the top of a description of that kind, or nil
}

func (a *API) load(c *catalog) error {
	library, first := a.openLibrary(a.ctx)
	root, err := library.root(first)
	if err != nil {
		return err
	}
	return a.read(c, library, node{root, first})
}

func (a *API) read(c *catalog, library *library, root node) error {
	top := root.index()
	l := loader{catalog: c, api: a, library: library, base: a.configured, seenRefs: map[string]bool{}}
	if strings.HasPrefix(top["swagger"].text(), "2") {
		l.swagger, top["servers"] = top, swaggerServers(top, cmp.Or(a.specURL, &url.URL{}).Scheme)
	} else if !strings.HasPrefix(top["openapi"].text(), "3") {
		return errors.New(`it is not an OpenAPI description: it has neither "openapi": "3.x" nor "swagger": "2.0"`)
	}
	if l.base == nil {
		var err error
		if l.base, err = newTarget(a.serverURL(top["servers"]), a.config.Headers); err != nil {
			return errors.New("it names no http or https server; set baseUrl")
		}
	}
	for path, item := range top["paths"].members() {
		if strings.HasPrefix(path, "x-") {
			continue
		}
		item, err := library.resolve(root.with(item))
		if err != nil {
			l.problem("%s was left out: %v", path, err)
		}
		for method, op := range item.members() {
			if slices.Contains(methods, method) {
				l.add(strings.ToUpper(method), path, item, op.index())
			}
		}
		for method, op := range item.get("additionalOperations").members() {
			l.add(method, path, item, op.index())
		}
	}
	return nil
}

func (l *loader) problem(format string, args ...any) {
	l.list.Problems = append(l.list.Problems, l.api.secrets.Error(fmt.Errorf(format, args...)).Error())
}

func (l *loader) add(method, path string, item node, op map[string]value) {
	name := toolName(op, method, path)
	o, err := l.operation(method, path, item, op)
	if err != nil {
		l.problem("%s (%s %s) was left out: %v", name, method, path, err)
		return
	}
	if taken := name; l.operations[name] != nil {
		for n := 2; l.operations[name] != nil; n++ {
			name = fmt.Sprintf("%s_%d", taken, n)
		}
		l.problem("%s %s is called %s, since %s is taken", method, path, name, taken)
	}
	faults := []error{o.readResponse(item.with(op["responses"]))}
	faults = append(faults, l.library.brokenRefs(o.response, l.seenRefs)...)
	for _, p := range o.inputs {
		for _, schema := range p.schemas {
			faults = append(faults, l.library.brokenRefs(schema, l.seenRefs)...)
		}
	}
	for _, fault := range faults {
		if fault != nil {
			l.problem("%s lacks part of a schema: %v", name, fault)
		}
	}
	l.operations[name] = o
	l.list.Tools = append(l.list.Tools, o.tool(name, op))
}

func (l *loader) operation(method, path string, item node, op map[string]value) (*operation, error) {
	if !strings.HasPrefix(path, "/") {
		return nil, errors.New("its path does not start with /")
	}
	if httpclient.CheckHeader(method, "") != nil {
		return nil, errors.New("that is not the name of a method")
	}
	path, _, _ = strings.Cut(path, "#") // some descriptions tell operations on one path apart so
	o := &operation{library: l.library, method: method, path: path, target: l.base, reads: onlyReads(method, toolName(op, method, path), path)}
	for _, servers := range []value{item.get("servers"), op["servers"]} {
		if l.api.configured == nil && servers.isArray() && string(servers) != "[]" {
			var err error
			if o.target, err = l.base.other(l.api.serverURL(servers)); err != nil {
				return nil, fmt.Errorf("its server: %w", err)
			}
		}
	}
	shared := item.child("parameters")
	if l.swagger != nil {
		if err := l.fromSwagger(item, op); err != nil {
			return nil, err
		}
		shared = node{}
	}
	if err := o.readParameters(shared, item.with(op["parameters"])); err != nil {
		return nil, err
	}
	if err := o.readBody(item.with(op["requestBody"])); err != nil {
		return nil, err
	}
	o.nameArguments()
	return o, nil
}

// serverURL returns the first of a list of servers, with its variables at their defaults.
func (a *API) serverURL(servers value) string {
	address := "/"
	for server := range servers.items() {
		address = placeholder().ReplaceAllStringFunc(server.get("url").text(), func(mark string) string {
			return server.get("variables").get(strings.Trim(mark, "{}")).get("default").text()
		})
		break
	}
	if a.specURL != nil {
		if absolute, err := a.specURL.Parse(address); err == nil {
			return absolute.String()
		}
	}
	return address
}
