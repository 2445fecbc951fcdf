package openapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"go.yaml.in/yaml/v4"
)

const maxNesting = 500

// parse reads a description in JSON or YAML.
func parse(data []byte) (value, error) {
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\uFEFF")))
	if value(data).isObject() {
		v, err := compact(data)
		if err != nil {
			return nil, fmt.Errorf("it is not valid JSON: %w", err)
		}
		return bytes.Clone(v), nil // without the room that the indentation took
	}
	var root yaml.Node
	if err := yaml.Unmarshal(data, &root); err != nil {
		return nil, fmt.Errorf("it is neither JSON nor valid YAML: %w", err)
	}
	c := converter{steps: maxSpecMB << 18}
	c.node(&root, 0)
	if c.exhausted() {
		return nil, errors.New("its YAML aliases expand without end")
	}
	return c.out, nil
}

// A converter writes YAML as JSON, keeping the order of keys and the digits of numbers.
type converter struct {
	out   []byte
	steps int
}

func (c *converter) exhausted() bool { return c.steps < 0 || len(c.out) > maxSpecMB<<20 }

func (c *converter) step(depth int) bool {
	c.steps--
	if depth > maxNesting {
		c.steps = -1
	}
	return !c.exhausted()
}

func (c *converter) node(n *yaml.Node, depth int) {
	switch {
	case !c.step(depth):
	case n.Kind == yaml.DocumentNode && len(n.Content) > 0:
		c.node(n.Content[0], depth)
	case n.Kind == yaml.AliasNode:
		c.node(n.Alias, depth+1)
	case n.Kind == yaml.MappingNode:
		c.out = append(c.out, '{')
		c.members(n, map[string]bool{}, depth)
		c.out = append(bytes.TrimSuffix(c.out, []byte(",")), '}')
	case n.Kind == yaml.SequenceNode:
		c.out = append(c.out, '[')
		for _, item := range n.Content {
			c.node(item, depth+1)
			c.out = append(c.out, ',')
		}
		c.out = append(bytes.TrimSuffix(c.out, []byte(",")), ']')
	default:
		c.out = append(c.out, scalar(n)...)
	}
}

// members writes a mapping's own keys, and then those that it merges with <<.
func (c *converter) members(n *yaml.Node, written map[string]bool, depth int) {
	var merged []*yaml.Node
	switch n.Kind {
	case yaml.AliasNode:
		merged = []*yaml.Node{n.Alias}
	case yaml.SequenceNode:
		merged = n.Content
	default:
		for i := 0; i+1 < len(n.Content) && c.step(depth); i += 2 {
			if key := n.Content[i]; key.ShortTag() == "!!merge" {
				merged = append(merged, n.Content[i+1])
			} else if !written[key.Value] {
				written[key.Value] = true
				c.out = append(append(c.out, quote(key.Value)...), ':')
				c.node(n.Content[i+1], depth+1)
				c.out = append(c.out, ',')
			}
		}
	}
	for _, other := range merged {
		if c.step(depth) {
			c.members(other, written, depth+1)
		}
	}
}

func scalar(n *yaml.Node) value {
	switch n.ShortTag() {
	case "!!null":
		return value("null")
	case "!!bool", "!!int", "!!float":
		if literal, err := compact([]byte(n.Value)); err == nil {
			return literal
		}
		var decoded any
		if n.Decode(&decoded) == nil {
			if literal, err := json.Marshal(decoded); err == nil {
				return literal
			}
		}
	}
	return quote(n.Value)
}
