package yq

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/mikefarah/yq/v4/pkg/yqlib"
	"github.com/pelletier/go-toml/v2"

	"github.com/toolpipe/toolpipe/builtins/internal/search"
	"github.com/toolpipe/toolpipe/builtins/internal/textio"
)

func (j *job) read(name string) (data []byte, err error) {
	err = j.outsideTurn(func() (err error) {
		data, err = textio.ReadFile(j.c, name)
		return err
	})
	return data, err
}

// decode hands use each document of a file.
func (j *job) decode(name string, data []byte, decoder yqlib.Decoder, use func(*node) error) error {
	text, _ := search.FromBOM(bufio.NewReader(bytes.NewReader(data)))
	err := decoder.Init(text)
	for index := uint(0); err == nil; index++ {
		var document *node
		document, err = decoder.Decode()
		if err == nil {
			err = j.checkAliases(document)
		}
		if err != nil {
			break
		}
		document.SetDocument(index)
		document.SetFilename(name)
		if err := use(document); err != nil {
			return err
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return fmt.Errorf("bad file '%s': %w", name, withLine(j.input, data, err))
}

// decodeWhole returns the one document of a file, or a list of them.
func (j *job) decodeWhole(name string, data []byte, decoder yqlib.Decoder) (*node, error) {
	var documents []*node
	err := j.decode(name, data, decoder, func(document *node) error {
		document.EvaluateTogether = name[0] != '$'
		documents = append(documents, document)
		return nil
	})
	switch len(documents) {
	case 0:
		return scalar("!!null", ""), err
	case 1:
		return documents[0], err
	}
	all := &node{Kind: yqlib.SequenceNode}
	all.AddChildren(documents)
	return all, err
}

// withLine adds the line to the errors of the two decoders that leave it out.
func withLine(format *yqlib.Format, data []byte, err error) error {
	switch format {
	case yqlib.JSONFormat:
		decoder := json.NewDecoder(bytes.NewReader(data))
		var fault error
		for fault == nil {
			fault = decoder.Decode(new(json.RawMessage))
		}
		end := int64(len(data))
		if syntax, ok := errors.AsType[*json.SyntaxError](fault); ok {
			end = min(syntax.Offset, end)
		}
		if !errors.Is(fault, io.EOF) {
			return fmt.Errorf("line %d: %w", bytes.Count(data[:max(end-1, 0)], []byte("\n"))+1, fault)
		}
	case yqlib.TomlFormat:
		if fault, ok := errors.AsType[*toml.DecodeError](toml.Unmarshal(data, new(any))); ok {
			line, _ := fault.Position()
			return fmt.Errorf("line %d: %w", line, fault)
		}
	}
	return err
}

const maxAliasedNodes = 1_000_000

// checkAliases refuses a document that would not fit in memory once its aliases are followed.
func (j *job) checkAliases(document *node) error {
	const tooMany = maxAliasedNodes + 1
	aliased := 0
	sizes := map[*node]int{} // of anchors; tooMany while one is being measured, for an alias within it
	var measure func(n *node) int
	measure = func(n *node) int {
		if n.Kind == yqlib.AliasNode && n.Alias != nil {
			size, known := sizes[n.Alias]
			if !known {
				sizes[n.Alias] = tooMany
				size = measure(n.Alias)
				sizes[n.Alias] = size
			}
			aliased = min(aliased+size, tooMany)
			return size
		}
		j.checkMerge(n)
		size := 1
		for _, child := range n.Content {
			size = min(size+measure(child), tooMany)
		}
		return size
	}
	measure(document)
	if aliased == tooMany {
		return fmt.Errorf("its aliases lead to themselves, or stand for more than %d nodes", maxAliasedNodes)
	}
	return nil
}

// checkMerge warns where yq departs from YAML: it lets << override the keys before it.
func (j *job) checkMerge(n *node) {
	if n.Kind != yqlib.MappingNode || j.warning != "" || yqlib.ConfiguredYamlPreferences.FixMergeAnchorToSpec {
		return
	}
	for i := 0; i+1 < len(n.Content); i += 2 {
		merged := n.Content[i+1]
		if n.Content[i].Value == "<<" && (i > 0 || slices.ContainsFunc(merged.Content, func(n *node) bool { return n.Alias != nil })) {
			j.warning = fmt.Sprintf("line %d: here a merge (<<) may override keys that YAML would keep; --yaml-fix-merge-anchor-to-spec keeps them", merged.Line)
		}
	}
}

// cutFrontMatter splits a file before the --- that ends the YAML at its top.
func cutFrontMatter(data []byte) (front, rest []byte) {
	if end := bytes.Index(data, []byte("\n---")); end >= 0 {
		return data[:end+1], data[end+1:]
	}
	return data, nil
}
