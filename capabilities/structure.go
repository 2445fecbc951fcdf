package capabilities

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
)

// structured returns the structured content as a line, unless it only repeats the blocks.
func (c *call) structured() (line []byte, ok bool) {
	raw := bytes.TrimSpace(c.result.Structured)
	if len(raw) == 0 || string(raw) == "null" || wrapsText(raw, c.result.Blocks) || wrapsBlob(raw, c.result.Blocks) {
		return nil, false
	}
	compact := bytes.NewBuffer(make([]byte, 0, len(raw)+1))
	err := json.Compact(compact, raw)
	return append(compact.Bytes(), '\n'), err == nil
}

// wrapsText reports whether raw is {KEY: TEXT}.
func wrapsText(raw []byte, blocks []source.Block) bool {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(raw), jsontext.AllowInvalidUTF8(true))
	var token jsontext.Token
	for _, kind := range []jsontext.Kind{'{', '"', '"'} {
		if decoder.PeekKind() != kind {
			return false
		}
		token, _ = decoder.ReadToken()
	}
	texts := textsOf(blocks)
	return texts != nil && token.String() == strings.Join(texts, "\n") && decoder.PeekKind() == '}'
}

// wrapsBlob reports whether raw is little more than a blob of the result again, in base64.
func wrapsBlob(raw []byte, blocks []source.Block) bool {
	const wrapping = 200
	for _, block := range blocks {
		if size := base64.StdEncoding.EncodedLen(len(block.Data)); size > 0 && len(raw) < size+wrapping &&
			bytes.Contains(raw, base64.StdEncoding.AppendEncode(nil, block.Data)) {
			return true
		}
	}
	return false
}

// blockWords are those with which MCP wraps a blob, and so say nothing more than it does.
var blockWords = []string{"content", "result", "type", "image", "audio", "resource", "blob", "data", "mimeType", ""}

// besideBlob returns structured content that wraps a blob, less the blob, if it says more.
func besideBlob(result *source.Result) []byte {
	if !wrapsBlob(result.Structured, result.Blocks) {
		return nil
	}
	rest, known := []byte(result.Structured), slices.Clone(blockWords)
	for _, block := range result.Blocks {
		rest = bytes.ReplaceAll(rest, base64.StdEncoding.AppendEncode(nil, block.Data), nil)
		known = append(known, block.MIMEType)
	}
	for tokens := jsontext.NewDecoder(bytes.NewBuffer(rest)); ; {
		token, err := tokens.ReadToken()
		if err != nil {
			return nil
		}
		if !strings.ContainsRune("{}[]", rune(token.Kind())) && !slices.Contains(known, token.String()) {
			return rest
		}
	}
}

func textsOf(blocks []source.Block) (texts []string) {
	for _, block := range blocks {
		if block.Data == nil {
			texts = append(texts, block.Text)
		}
	}
	return texts
}

// textSaysMore reports whether the texts are anything but values of the structure, in their order.
func textSaysMore(texts []string, structure []byte) bool {
	if len(texts) == 0 || len(texts) == 1 && texts[0] == string(bytes.TrimSpace(structure)) {
		return false
	}
	rest := slices.Concat([]byte(","), normalJSON(structure), []byte(","))
	for _, text := range texts {
		if strings.TrimSpace(text) == "" {
			continue
		}
		value := normalJSON([]byte(text))
		before, after, _ := bytes.Cut(rest, value)
		if len(before) == 0 || len(after) == 0 || !bytes.ContainsAny(before[len(before)-1:], ":[,") || !bytes.ContainsAny(after[:1], ",]}") {
			return true
		}
		rest = after
	}
	return false
}

func sameJSON(a, b []byte) bool { return bytes.Equal(normalJSON(a), normalJSON(b)) }

// normalJSON returns JSON with one spacing, escaping and order of keys, and other text as a string.
func normalJSON(text []byte) []byte {
	normal, err := jsontext.AppendFormat(nil, text, jsontext.ReorderRawObjects(true))
	if err != nil {
		normal, _ = jsontext.AppendQuote(nil, text)
	}
	return normal
}
