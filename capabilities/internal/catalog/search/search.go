// Package search ranks tools for a query, with no network and no model.
//
// The score is BM25F over a tool's fields, with two additions: the share of the tool's
// name that the query covers, and how well the tool's server as a whole fits the query.
package search

import (
	"cmp"
	"math"
	"slices"
)

const serverWeight = 0.5

func rarity(having, all int) float64 {
	return math.Log(1 + (float64(all-having)+0.5)/(float64(having)+0.5))
}

// A tally is one document's score so far.
type tally struct {
	score, coverage float32
	concept         int32   // the last one counted, from 1
	best, bestName  float32 // what that concept has added
}

// add counts only the best of a concept's forms.
func (t *tally) add(concept int32, score, coverage float32) {
	if t.concept != concept {
		t.concept, t.best, t.bestName = concept, 0, 0
	}
	if score > t.best {
		t.score, t.best = t.score+score-t.best, score
	}
	if coverage > t.bestName {
		t.coverage, t.bestName = t.coverage+coverage-t.bestName, coverage
	}
}

// Search returns the numbers of the best documents, best first.
func (x *Index) Search(query string, limit int) []int {
	tools, servers := make([]tally, len(x.serverOf)), make([]tally, len(x.sizes))
	for i, concept := range x.concepts(query) {
		toolCeiling, serverCeiling := x.rarities(concept[0].term)
		for _, form := range concept {
			// A rare synonym must not count for more than the word that was asked for.
			toolRarity, serverRarity := x.rarities(form.term)
			weight := float32(form.weight * min(toolRarity, toolCeiling))
			for _, p := range x.entry(form.term).tools {
				tools[p.document].add(int32(i+1), weight*p.weight, float32(form.weight)*p.ofName)
			}
			weight = float32(form.weight * min(serverRarity, serverCeiling))
			for _, p := range x.entry(form.term).servers {
				servers[p.document].add(int32(i+1), weight*p.weight, 0)
			}
		}
	}
	var hits []int
	for i := range tools {
		if t := &tools[i]; t.score > 0 {
			t.score = t.score*(1+min(1, t.coverage)) + serverWeight*servers[x.serverOf[i]].score
			hits = append(hits, i)
		}
	}
	return best(hits, limit, func(a, b int) int { return cmp.Or(cmp.Compare(tools[b].score, tools[a].score), a-b) })
}

func (x *Index) rarities(term string) (amongTools, amongServers float64) {
	return rarity(len(x.entry(term).tools), len(x.serverOf)), rarity(len(x.entry(term).servers), len(x.sizes))
}

// best returns the first few in order, without sorting them all.
func best(items []int, limit int, order func(a, b int) int) []int {
	if limit > 100 {
		slices.SortFunc(items, order)
		return items[:min(limit, len(items))]
	}
	var top []int
	for _, item := range items {
		if len(top) < limit || len(top) > 0 && order(item, top[len(top)-1]) < 0 {
			at, _ := slices.BinarySearchFunc(top, item, order)
			top = slices.Insert(top, at, item)
			top = top[:min(limit, len(top))]
		}
	}
	return top
}
