package jq

import (
	"errors"
	"fmt"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/toolpipe/toolpipe/builtins/internal/jsonval"
)

func (c *compiler) importAll(imports []*gojq.Import, s *scope) *scope {
	for _, spec := range imports {
		c.imports++
		name, alias := spec.ImportPath+spec.IncludePath, spec.ImportAlias
		if strings.HasPrefix(alias, "$") {
			data := c.data(c.readModule(name+".json", spec))
			s = s.with(alias, data).with(alias+"::"+alias[1:], data)
			continue
		}
		if alias != "" {
			alias += "::"
		}
		for _, def := range c.module(c.readModule(name+".jq", spec)) {
			s = &scope{up: s, name: alias + def.name, arity: def.arity, fn: def.fn}
		}
	}
	return s
}

func (c *compiler) readModule(file string, spec *gojq.Import) string {
	const mostImports = 1000
	switch {
	case c.ReadModule == nil:
		c.fail(errors.New("modules cannot be imported here"))
	case c.imports > mostImports:
		c.fail(fmt.Errorf("circular import of %s", file))
	}
	if c.err != nil {
		return ""
	}
	search, _ := spec.Meta.ToValue()["search"].(string)
	text, err := c.ReadModule(file, search)
	if err != nil {
		c.fail(err)
	}
	return jsonval.ValidText(text)
}

// module returns the definitions of a module, in order.
func (c *compiler) module(source string) []*scope {
	query := c.parse(source)
	if query.Term != nil || query.Op != 0 {
		c.fail(errors.New("library should only have function definitions, not a main expression"))
	}
	s := c.importAll(query.Imports, &scope{})
	var defs []*scope
	for _, def := range query.FuncDefs {
		s = c.define(def, s)
		defs = append(defs, s)
	}
	return defs
}

// data may hold a container, because a program with imports is never shared.
func (c *compiler) data(source string) *node {
	all, err := jsonval.All(jsonval.NewDecoder(strings.NewReader(source)).Next)
	if err != nil {
		return c.fail(err)
	}
	return constant(all)
}
