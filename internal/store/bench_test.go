package store

import (
	"fmt"
	"testing"
)

// BenchmarkRun times the store's share of a run: the load before it and the save after it.
func BenchmarkRun(b *testing.B) {
	for name, create := range backends {
		b.Run(name, func(b *testing.B) { benchmarkRun(b, create) })
	}
}

func benchmarkRun(b *testing.B, create func(testing.TB) func() *Store) {
	for _, files := range []int{1, 100_000} {
		open := create(b)
		s := &site{stores: [2]*Store{open()}, host: b.TempDir()}
		w := s.serve(b, 0, Key{})
		for i := range files {
			w.do(fmt.Sprintf("mkdir /home/agent/%d; write /home/agent/%[1]d/%d text", i/1000, i))
		}
		w.save()
		b.Run(fmt.Sprint(files, " files/no change"), func(b *testing.B) {
			for b.Loop() {
				w.load()
				w.journal.Pending()
			}
		})
		b.Run(fmt.Sprint(files, " files/one file"), func(b *testing.B) {
			for b.Loop() {
				w.load()
				w.do("write /home/agent/a text")
				w.save()
			}
		})
		b.Run(fmt.Sprint(files, " files/first load"), func(b *testing.B) {
			for b.Loop() {
				check(b, s.serve(b, 0, Key{}).Close())
			}
		})
		check(b, s.stores[0].Close())
	}
}
