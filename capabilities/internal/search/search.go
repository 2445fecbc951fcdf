// Package search ranks tools for a query, with no network and no model.
//
// The score is BM25F over a tool's fields, with two additions: the share of the tool's
// name that the query covers, and how well the tool's server as a whole fits the query.
package search

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/toolpipe/toolpipe/capabilities/internal/spelling"
)

// A Document is what is known about one tool.
type Document struct {
	Server      string
	Name        string
	Title       string
	Description string
	Parameters  string // their names and allowed values
	Details     string // their descriptions
}

// The fields of a document.
const (
	nameField = iota
	serverField
	summaryField // the title and the first sentence
	descriptionField
	parameterField
	detailField
	fieldCount
)

const maxFieldBytes = 4000 // more is not indexed

var fieldWeights = [fieldCount]float64{3, 2, 1.5, 0.7, 0.5, 0.3}

const (
	lengthEffect = 0.6 // BM25's b
	saturation   = 1.5 // BM25's k1
	serverWeight = 0.5
)

type posting struct {
	document int32
	weight   float32 // from 0 to 1
	ofName   float32 // the term's share of the name, from 0 to 1
}

// An Index never changes, and is safe for concurrent use.
type Index struct {
	postings map[string][]posting // by term
	servers  map[string][]posting // the same, with each server as one document
	terms    []string             // in order
	serverOf []int32              // by document
	sizes    []int                // tools, by server
}

// New indexes the documents.
func New(documents []Document) *Index {
	x := &Index{postings: map[string][]posting{}, servers: map[string][]posting{}}
	stems := stemmer{}
	fields := make([][fieldCount][]string, len(documents))
	var meanLengths [fieldCount]float64
	for i, d := range documents {
		summary := d.Title + "\n" + spelling.Sentence(d.Description)
		for f, text := range [fieldCount]string{d.Name, d.Server, summary, d.Description, d.Parameters, d.Details} {
			fields[i][f] = stems.terms(spelling.Clip(text, maxFieldBytes))
			meanLengths[f] += float64(len(fields[i][f])) / float64(len(documents))
		}
	}
	serverNumbers := map[string]int32{}
	counts := map[string]float64{}
	for i, d := range documents {
		if _, known := serverNumbers[d.Server]; !known {
			serverNumbers[d.Server] = int32(len(x.sizes))
			x.sizes = append(x.sizes, 0)
		}
		x.serverOf = append(x.serverOf, serverNumbers[d.Server])
		x.sizes[serverNumbers[d.Server]]++
		clear(counts)
		countTerms(counts, &fields[i], &meanLengths)
		for term, count := range counts {
			x.postings[term] = append(x.postings[term], posting{document: int32(i), weight: float32(count / (count + saturation))})
		}
	}
	for i := range fields {
		x.weighName(int32(i), fields[i][nameField])
	}
	x.indexServers()
	x.terms = slices.Sorted(maps.Keys(x.postings))
	return x
}

func countTerms(counts map[string]float64, fields *[fieldCount][]string, meanLengths *[fieldCount]float64) {
	for f, terms := range fields {
		weight := fieldWeights[f] / (1 - lengthEffect + lengthEffect*float64(len(terms))/meanLengths[f])
		for _, term := range terms {
			counts[term] += weight
		}
	}
}

// weighName shares a name out among its terms, the rare ones most.
func (x *Index) weighName(document int32, terms []string) {
	total := 0.0
	for _, term := range terms {
		total += rarity(len(x.postings[term]), len(x.serverOf))
	}
	for _, term := range terms {
		postings := x.postings[term]
		i, _ := slices.BinarySearchFunc(postings, document, func(p posting, d int32) int { return cmp.Compare(p.document, d) })
		postings[i].ofName += float32(rarity(len(postings), len(x.serverOf)) / total)
	}
}

// indexServers weighs a term for a server by how much of the server's tools it runs through.
func (x *Index) indexServers() {
	sums := map[int32]float64{}
	for term, postings := range x.postings {
		clear(sums)
		for _, p := range postings {
			sums[x.serverOf[p.document]] += float64(p.weight)
		}
		for server, sum := range sums {
			count := sum / math.Sqrt(float64(x.sizes[server]))
			x.servers[term] = append(x.servers[term], posting{document: server, weight: float32(count / (count + 0.5))})
		}
	}
}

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
			for _, p := range x.postings[form.term] {
				tools[p.document].add(int32(i+1), weight*p.weight, float32(form.weight)*p.ofName)
			}
			weight = float32(form.weight * min(serverRarity, serverCeiling))
			for _, p := range x.servers[form.term] {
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
	return rarity(len(x.postings[term]), len(x.serverOf)), rarity(len(x.servers[term]), len(x.sizes))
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
