package openapi

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// escape leaves only the characters that mean nothing anywhere in a URL.
func escape(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "+", "%20") }

// allowReserved still leaves &, #, + and = escaped, or the value would not stay one value.
var unescapeReserved = strings.NewReplacer("%3A", ":", "%2F", "/", "%3F", "?", "%40", "@", "%21", "!", "%24", "$",
	"%27", "'", "%28", "(", "%29", ")", "%2A", "*", "%2C", ",", "%5B", "[", "%5D", "]")

// tabDelimited is our name for Swagger's tsv.
var delimiters = map[string]string{"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}

// words returns the escaped parts of a value: itself, its items, or its names
// and values, which explode joins with =.
func (p *input) words(v value, escape func(string) string) (words []string) {
	switch {
	case p.style == "json":
		return []string{escape(string(v))}
	case v.isArray():
		for item := range v.items() {
			words = append(words, escape(item.text()))
		}
	case v.isObject():
		for name, member := range v.members() {
			if p.explode {
				words = append(words, escape(name)+"="+escape(member.text()))
			} else {
				words = append(words, escape(name), escape(member.text()))
			}
		}
	default:
		return []string{escape(v.text())}
	}
	return words
}

func (p *input) pathText(v value) string {
	words := p.words(v, escape)
	switch {
	case p.reserved && p.style == "simple": // a colon stays escaped, or the value could name another operation: NAME:destroy
		return strings.ReplaceAll(strings.Join(words, ","), "%2F", "/")
	case p.style == "label" && p.explode:
		return "." + strings.Join(words, ".")
	case p.style == "label":
		return "." + strings.Join(words, ",")
	case p.style == "matrix":
		return ";" + strings.Join(p.pairs(v), ";")
	}
	return strings.Join(words, ",")
}

func (p *input) headerText(v value) string {
	return strings.Join(p.words(v, func(s string) string { return s }), ",")
}

// pairs returns a value as NAME=VALUE pairs, for a query, a form, a cookie or a matrix.
func (p *input) pairs(v value) []string {
	escapeValue := escape
	if p.reserved && p.in != inPath && p.in != inCookie {
		escapeValue = func(s string) string { return unescapeReserved.Replace(escape(s)) }
	}
	if p.style == "deepObject" {
		return deepPairs(escape(p.name), v, escapeValue)
	}
	name, words := escape(p.name)+"=", p.words(v, escapeValue)
	switch {
	case p.explode && v.isObject() && p.style != "json":
		return words
	case p.explode:
		for i := range words {
			words[i] = name + words[i]
		}
		return words
	case delimiters[p.style] != "":
		return []string{name + strings.Join(words, escape(delimiters[p.style]))}
	}
	return []string{name + strings.Join(words, ",")}
}

func deepPairs(name string, v value, escapeValue func(string) string) (pairs []string) {
	if !v.isObject() && !v.isArray() {
		if v.isNull() {
			return []string{name + "="}
		}
		return []string{name + "=" + escapeValue(v.text())}
	}
	for key, member := range v.members() {
		pairs = append(pairs, deepPairs(name+"%5B"+escape(key)+"%5D", member, escapeValue)...)
	}
	for i, item := range slices.Collect(v.items()) {
		pairs = append(pairs, deepPairs(name+"%5B"+strconv.Itoa(i)+"%5D", item, escapeValue)...)
	}
	return pairs
}
