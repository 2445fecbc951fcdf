// Package search ranks tools for a query, with no network and no model.
package search

import (
	"cmp"
	"math"
	"slices"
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

// The weight of a word in each part of a document, and BM25's constants.
const (
	nameWeight        = 3.0
	serverWeight      = 1.5
	summaryWeight     = 1.0 // the title and the first sentence, which count as description too
	descriptionWeight = 1.0
	parameterWeight   = 0.5
	detailWeight      = 0.3
	saturation        = 1.2
	lengthEffect      = 0.6
)

type posting struct {
	document int32
	weight   float32 // from 0 to 1
}

// An Index never changes, and is safe for concurrent use.
type Index struct {
	postings map[string][]posting
	size     int
}

// New indexes the documents.
func New(documents []Document) *Index {
	x := &Index{postings: map[string][]posting{}, size: len(documents)}
	stems := stemmer{}
	for i, d := range documents {
		counts := map[string]float64{}
		for weight, text := range map[float64]string{nameWeight: d.Name, serverWeight: d.Server, descriptionWeight: d.Description, parameterWeight: d.Parameters, detailWeight: d.Details} {
			for _, term := range stems.terms(text) {
				counts[term] += weight
			}
		}
		for term, count := range counts {
			x.postings[term] = append(x.postings[term], posting{int32(i), float32(count / (count + saturation))})
		}
	}
	return x
}

// Search returns the numbers of the best documents, best first.
func (x *Index) Search(query string, limit int) []int {
	scores := make([]float64, x.size)
	for _, term := range (stemmer{}).terms(query) {
		postings := x.postings[term]
		rarity := math.Log(1 + (float64(x.size-len(postings))+0.5)/(float64(len(postings))+0.5))
		for _, p := range postings {
			scores[p.document] += rarity * float64(p.weight)
		}
	}
	var hits []int
	for i, score := range scores {
		if score > 0 {
			hits = append(hits, i)
		}
	}
	slices.SortStableFunc(hits, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	return hits[:min(limit, len(hits))]
}
