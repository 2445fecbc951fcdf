package search

import (
	"math"
	"slices"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/spelling"
)

// A Document is what is known about one tool.
type Document struct {
	Server       string
	Instructions string // the server's
	Name         string
	Title        string
	Description  string
	Parameters   string // their names and allowed values
	Details      string // their descriptions
}

// The fields of a document.
const (
	nameField = iota
	serverField
	summaryField // the title and the first sentence
	descriptionField
	parameterField
	detailField
	instructionsField
	fieldCount
)

const maxFieldBytes = 4000 // more is not indexed

var fieldWeights = [fieldCount]float64{3, 2, 1.5, 0.7, 0.5, 0.3, 0.3}

const (
	lengthEffect     = 0.6 // BM25's b
	saturation       = 1.5 // BM25's k1
	serverSaturation = 0.5
)

type posting struct {
	document int32
	weight   float32 // from 0 to 1
	ofName   float32 // the term's share of the name, from 0 to 1
}

// An entry says where a term occurs.
type entry struct {
	tools   []posting
	servers []posting // with each server as one document
}

// An Index never changes, and is safe for concurrent use.
type Index struct {
	numbers  map[string]int32 // of the terms
	entries  []entry          // by term
	terms    []string         // in alphabetical order
	serverOf []int32          // by document
	sizes    []int            // tools, by server
}

// A text is a document as numbers, which take far less memory than its words.
type text struct {
	terms   []int32
	lengths [fieldCount]int
}

// New indexes count documents. Those of one server must follow one another.
func New(count int, document func(i int) Document) *Index {
	x := &Index{numbers: map[string]int32{}}
	texts := make([]text, count)
	stems := stemmer{}
	var server string
	for i := range texts {
		d := document(i)
		if i == 0 || d.Server != server {
			server, x.sizes = d.Server, append(x.sizes, 0)
		}
		x.sizes[len(x.sizes)-1]++
		x.serverOf = append(x.serverOf, int32(len(x.sizes)-1))
		texts[i] = x.read(d, stems)
	}
	x.post(texts)
	x.postServers()
	slices.Sort(x.terms)
	return x
}

func (x *Index) read(d Document, stems stemmer) (t text) {
	summary := d.Title + "\n" + spelling.Sentence(d.Description)
	numbers := make([]int32, 0, 512)
	for f, content := range [fieldCount]string{d.Name, d.Server, summary, d.Description, d.Parameters, d.Details, d.Instructions} {
		stems.eachTerm(spelling.Clip(content, maxFieldBytes), func(term string) {
			number, known := x.numbers[term]
			if !known {
				number = int32(len(x.terms))
				x.numbers[term], x.terms = number, append(x.terms, term)
			}
			numbers = append(numbers, number)
			t.lengths[f]++
		})
	}
	t.terms = slices.Clone(numbers)
	return t
}

func (x *Index) post(texts []text) {
	var meanLengths [fieldCount]float64
	having, lastSeen := make([]int, len(x.terms)), make([]int, len(x.terms))
	for i, t := range texts {
		for f, length := range t.lengths {
			meanLengths[f] += float64(length) / float64(len(texts))
		}
		for _, term := range t.terms {
			if lastSeen[term] != i+1 {
				having[term], lastSeen[term] = having[term]+1, i+1
			}
		}
	}
	x.entries = make([]entry, len(x.terms))
	for term, n := range having {
		x.entries[term].tools = make([]posting, 0, n)
	}
	for i, t := range texts {
		rest := t.terms
		for f, length := range t.lengths {
			weight := fieldWeights[f] / (1 - lengthEffect + lengthEffect*float64(length)/meanLengths[f])
			for _, term := range rest[:length] {
				last(&x.entries[term].tools, int32(i)).weight += float32(weight)
			}
			rest = rest[length:]
		}
		// A name is shared out among its terms, the rare ones most.
		name, total := t.terms[:t.lengths[nameField]], 0.0
		for _, term := range name {
			total += rarity(having[term], len(texts))
		}
		for _, term := range name {
			last(&x.entries[term].tools, int32(i)).ofName += float32(rarity(having[term], len(texts)) / total)
		}
	}
	for _, e := range x.entries {
		saturate(e.tools, saturation)
	}
}

// postServers weighs a term for a server by how much of the server's tools it runs through.
func (x *Index) postServers() {
	for term := range x.entries {
		e := &x.entries[term]
		for _, p := range e.tools {
			server := x.serverOf[p.document]
			last(&e.servers, server).weight += p.weight / float32(math.Sqrt(float64(x.sizes[server])))
		}
		saturate(e.servers, serverSaturation)
	}
}

// last returns the posting for the document being read, which it adds if need be.
func last(postings *[]posting, document int32) *posting {
	if n := len(*postings); n == 0 || (*postings)[n-1].document != document {
		*postings = append(*postings, posting{document: document})
	}
	return &(*postings)[len(*postings)-1]
}

// saturate makes each further use of a word count for less.
func saturate(postings []posting, half float32) {
	for i, p := range postings {
		postings[i].weight = p.weight / (p.weight + half)
	}
}

func (x *Index) entry(term string) entry {
	if number, known := x.numbers[term]; known {
		return x.entries[number]
	}
	return entry{}
}
