package jsonval

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"
)

// Updates and reads pick among all the versions made so far, mostly the newest,
// and every version must always equal a model that was copied outright.
func TestArrayVersionsNeverChange(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		arrays, models := []*Array{NewArray(make([]Value, 20)...)}, [][]Value{make([]Value, 20)}
		for step := range 150 {
			pick := len(arrays) - 1
			if random.IntN(8) == 0 {
				pick = random.IntN(len(arrays))
			}
			a, model := arrays[pick], slices.Clone(models[pick])
			switch i := random.IntN(len(model)); random.IntN(12) {
			case 0:
				a, model = a.Slice(i/4, len(model)), model[i/4:]
			case 1:
				a, model = a.Concat(NewArray(Int(step))), append(model, Int(step))
			case 2:
				a, model = a.With(len(model)+1, Int(step)), append(model, nil, Int(step))
			default:
				a, model[i] = a.With(i, Int(step)), Int(step)
			}
			arrays, models = append(arrays, a), append(models, model)
		}
		for _, i := range random.Perm(len(arrays)) {
			if !slices.Equal(arrays[i].Items(), models[i]) {
				t.Fatalf("seed %d: version %d is %v, want %v", seed, i, arrays[i].Items(), models[i])
			}
		}
	}
}

func TestObjectVersionsNeverChange(t *testing.T) {
	type entry struct {
		key   string
		value Value
	}
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		objects, models := []*Object{NewObject(0)}, [][]entry{nil}
		for step := range 200 {
			pick := max(0, len(objects)-1-random.IntN(5)/4*random.IntN(6))
			added := entry{strconv.Itoa(random.IntN(80)), Int(step)}
			model := slices.Clone(models[pick])
			if i := slices.IndexFunc(model, func(e entry) bool { return e.key == added.key }); i >= 0 {
				model[i] = added
			} else {
				model = append(model, added)
			}
			objects, models = append(objects, objects[pick].With(added.key, added.value)), append(models, model)
		}
		for _, i := range random.Perm(len(objects)) {
			var got []entry
			for _, key := range objects[i].Keys() {
				got = append(got, entry{key, objects[i].Get(key)})
			}
			if !slices.Equal(got, models[i]) {
				t.Fatalf("seed %d: version %d is %v, want %v", seed, i, got, models[i])
			}
		}
	}
}

func FuzzDecoder(f *testing.F) {
	for _, seed := range []string{`{"b":[1,-2.50e+3,null],"a":{"":"x\n\u00e9\ud83d\ude00"},"b":true}`, `"01234567é\"89"`, `[1,] nan`, "\"\xff\x7f\""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, d := range []*Decoder{{Events: true}, {Records: true}} {
			d.from = strings.NewReader(text)
			_, _ = All(d.Next)
		}
		wantSameAtHand(t, text+text+text, false)
		whole, err := All(NewDecoder(strings.NewReader(text)).Next)
		pieces, piecesErr := All(NewDecoder(iotest.OneByteReader(strings.NewReader(text))).Next)
		if !strings.HasPrefix(text, byteOrderMark) && (fmt.Sprint(err) != fmt.Sprint(piecesErr) || err == nil && Text(whole) != Text(pieces)) {
			t.Fatalf("read whole: %v; read a byte at a time: %v", err, piecesErr)
		}
		var want, got any
		if json.Unmarshal([]byte(text), &want) != nil || !utf8.ValidString(text) || strings.Contains(fmt.Sprint(err), "surrogate") {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		for _, style := range []Style{{}, {Pretty: true, SortKeys: true, ASCII: true}} {
			out := style.Append(nil, whole.At(0))
			if err := json.Unmarshal(out, &got); err != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("wrote %s (%v)", out, err)
			}
		}
	})
}
