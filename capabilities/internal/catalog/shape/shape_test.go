package shape

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestOf(t *testing.T) {
	for data, want := range map[string]string{
		`[{"n":1,"tags":["a","b"],"by":{"id":1}},{"n":2,"tags":[],"by":null,"ok":true}]`: `[2 × {n: number, tags: [0-2 × string], by: {id: number}|null, ok?: boolean}]`,
		"{\"a\":1}\n{\"a\":\"x\"}\n":     `2 values, each {a: string|number}`,
		`{"PROJ-1":{"a":1},"PROJ-2":{}}`: `{*: {a?: number}}`,
		`[]`:                             `[]`,
		``:                               ``,
		`plain text`:                     ``,
		`{"a":1} and text`:               ``,
		`[1,2`:                           ``,
	} {
		if got := Of(strings.NewReader(data)); got != want {
			t.Errorf("%s\n got %s\nwant %s", data, got, want)
		}
	}
}

func TestLearntShapesHoldNoData(t *testing.T) {
	for _, c := range []struct{ arguments, result, want string }{
		{`{}`, `[{"name":"unit","status":"failed","log":"secret"}]`, `[{name: string, status: string, log: string}]`},
		{`{}`, `{"head":{"sha":"a"},"base":{"sha":"b"}}`, `{head: {sha: string}, base: {sha: string}}`},
		{`{}`, `{"sku":"a","qty":1,"sha256":"x"}`, `{sku: string, qty: number, sha256: string}`},
		{`{}`, `{"ann@example.com":1,"Project X":2,"U024BE7LH":3,"EMAIL_abcdefab":4}`, `{*: number}`},
		{`{}`, `{"users":{"alice":{"age":1},"bob":{"age":2}}}`, `{users: {*: {age: number}}}`},
		{`{}`, `{"alice":3,"bob":5,"page":1}`, `{page: number, *: number}`},
		{`{}`, `{"user-service":"up","order-service":"down"}`, `{*: string}`},
		{`{}`, `[{"alice":1,"bob":"x"},{"carol":true}]`, `[{*: string|number|boolean}]`},
		{`{"login":"alice"}`, `{"alice":[1],"total":1}`, `{total: number, *: [number]}`},
		{`{}`, `Dear Ann, "hello"`, `text`},
		{`{}`, `[` + strings.Repeat(`{"id":1,"title":"long enough"},`, 5000) + `{}]`, `[{id: number, title: string}]`},
	} {
		var l Learner
		l.Learn([]byte(c.arguments), []byte(c.result))
		if got := l.String(); got != c.want {
			t.Errorf("%.80s\n got %s\nwant %s", c.result, got, c.want)
		}
	}
}

func TestLaterResultsFillInTheShape(t *testing.T) {
	var l Learner
	for _, result := range []string{`[]`, `[{"id":1}]`, `[{"id":2,"title":null}]`} {
		l.Learn(nil, []byte(result))
	}
	if got, want := l.String(), `[{id: number, title?: null}]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzOf(f *testing.F) {
	f.Add(`[{"a":[1,{"b":null}]},"x"] {}`)
	f.Fuzz(func(t *testing.T, data string) {
		if got := Of(strings.NewReader(data)); json.Valid([]byte(data)) && got == "" || len(got) > 1300 {
			t.Errorf("%q has the shape %q", data, got)
		}
		var l Learner
		l.Learn(nil, []byte(data))
		_ = l.String()
	})
}
