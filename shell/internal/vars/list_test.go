package vars

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func TestAnArrayActsAsAMapInOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	v, model := List(nil, 0), map[int64]string{}
	for step := range 5000 {
		index := []int64{random.Int64N(60), v.End(), int64(5000 - step)}[step/500%3]
		if random.IntN(3) == 0 {
			index = append(slices.Sorted(maps.Keys(model)), 0)[random.IntN(len(model)+1)]
			v.Remove(Index(index))
			delete(model, index)
		} else {
			model[index] = strconv.Itoa(step)
			v.Set(Index(index), model[index])
		}
		if step%50 != 0 {
			continue
		}
		var keys, values []string
		for _, key := range slices.Sorted(maps.Keys(model)) {
			keys, values = append(keys, strconv.FormatInt(key, 10)), append(values, model[key])
		}
		if !slices.Equal(v.Keys(), keys) || !slices.Equal(v.Values(), values) {
			t.Fatalf("step %d: got %v=%v, want %v=%v", step, v.Keys(), v.Values(), keys, values)
		}
	}
}

func BenchmarkFillFromTheTop(b *testing.B) {
	for b.Loop() {
		v := List(nil, 0)
		for i := int64(100_000); i >= 0; i-- {
			v.Set(Index(i), "x")
		}
	}
}
