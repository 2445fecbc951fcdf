package builtins

import (
	"errors"
	"fmt"
	"slices"

	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/shell/command"
)

var trCommand = command.Command{
	Name:    "tr",
	Usage:   "[OPTION]... SET1 [SET2]",
	Summary: "Replace, squeeze or delete bytes.",
	Help: `A SET holds bytes, escapes (\n, \t, \\, \NNN), ranges (a-z), classes ([:alpha:]),
[=c=] and repeats ([c*N]; in SET2, [c*] fills it to the length of SET1).`,
	Run: runTr,
}

type trOptions struct{ complement, remove, squeeze, truncate bool }

type trTable struct {
	to               [256]byte
	remove, squeezed [256]bool
}

func runTr(c *command.Call) error {
	var o trOptions
	flags := c.Flags()
	flags.InOrder = true
	flags.Bool(&o.complement, "-c, -C, --complement", "use the bytes that are not in SET1")
	flags.Bool(&o.remove, "-d, --delete", "delete the bytes of SET1")
	flags.Bool(&o.squeeze, "-s, --squeeze-repeats", "keep one of each run of a byte of the last SET")
	flags.Bool(&o.truncate, "-t, --truncate-set1", "cut SET1 to the length of SET2")
	sets := flags.Between(1, 2)
	switch {
	case len(sets) == 1 && o.remove && o.squeeze:
		return fmt.Errorf("missing operand after ‘%s’\nTwo strings must be given when both deleting and squeezing repeats.", sets[0])
	case len(sets) == 1 && !o.remove && !o.squeeze:
		return fmt.Errorf("missing operand after ‘%s’\nTwo strings must be given when translating.", sets[0])
	case len(sets) == 2 && o.remove && !o.squeeze:
		return fmt.Errorf("extra operand ‘%s’\nOnly one string may be given when deleting without squeezing repeats.", sets[1])
	}
	table, err := o.compile(sets)
	if err != nil {
		return err
	}
	previous := -1
	return textio.EachChunk(c.Stdin, func(chunk []byte) {
		if o.remove {
			chunk = table.delete(chunk)
		} else if len(sets) == 2 {
			table.translate(chunk)
		}
		if o.squeeze {
			chunk, previous = table.squeeze(chunk, previous)
		}
		c.Stdout.Write(chunk)
	})
}

func (t *trTable) translate(chunk []byte) {
	to := &t.to
	for ; len(chunk) >= 4; chunk = chunk[4:] {
		chunk[0], chunk[1], chunk[2], chunk[3] = to[chunk[0]], to[chunk[1]], to[chunk[2]], to[chunk[3]]
	}
	for i, b := range chunk {
		chunk[i] = to[b]
	}
}

func (t *trTable) delete(chunk []byte) []byte {
	kept := 0
	for _, b := range chunk {
		chunk[kept] = b
		if !t.remove[b] {
			kept++
		}
	}
	return chunk[:kept]
}

func (t *trTable) squeeze(chunk []byte, previous int) (_ []byte, last int) {
	kept := 0
	for _, b := range chunk {
		chunk[kept] = b
		if int(b) != previous || !t.squeezed[b] {
			kept++
		}
		previous = int(b)
	}
	return chunk[:kept], previous
}

func (o trOptions) compile(texts []string) (*trTable, error) {
	table := new(trTable)
	from, err := trParseSet(texts[0])
	if err != nil {
		return nil, err
	}
	if from.fill >= 0 {
		return nil, errors.New("the [c*] repeat construct may not appear in string1")
	}
	if o.complement {
		from = from.complement()
	}
	if o.remove {
		table.remove = from.members()
	}
	if len(texts) == 1 {
		table.squeezed = from.members()
		return table, nil
	}
	to, err := trParseSet(texts[1])
	switch {
	case err != nil:
	case !o.remove:
		err = o.pair(from, to, &table.to)
	case to.fill >= 0:
		err = errors.New("the [c*] construct may appear in string2 only when translating")
	}
	if err != nil {
		return nil, err
	}
	table.squeezed = to.members()
	return table, nil
}

// pair fills table with what each byte becomes.
func (o trOptions) pair(from, to *trSet, table *[256]byte) error {
	if err := o.check(from, to); err != nil {
		return err
	}
	if missing := from.length - to.length; missing > 0 && to.fill >= 0 {
		to.runs[to.fill].count = missing
	} else if missing > 0 && !o.truncate {
		to.runs[len(to.runs)-1].count += missing
	}
	if err := o.checkCases(from, to); err != nil {
		return err
	}
	for b := range table {
		table[b] = byte(b)
	}
	targets, used := to.runs, int64(0)
	for _, source := range from.runs {
		used += source.count
		for len(targets) > 1 && used > targets[0].count {
			used, targets = used-targets[0].count, targets[1:]
		}
		if len(targets) > 0 && used-source.count < targets[0].count {
			table[source.b] = targets[0].b
		}
	}
	return nil
}

func (o trOptions) check(from, to *trSet) error {
	padded := from.length > to.length && to.fill < 0 && !o.truncate
	switch {
	case to.hasEquivalence:
		return errors.New("[=c=] expressions may not appear in string2 when translating")
	case to.hasOtherClass:
		return errors.New("when translating, the only character classes that may appear in\nstring2 are 'upper' and 'lower'")
	case padded && to.length == 0:
		return errors.New("when not truncating set1, string2 must be non-empty")
	case padded && to.endsInClass:
		return errors.New("when translating with string1 longer than string2,\nthe latter string must not end with a character class")
	case o.complement && (from.hasOtherClass || len(from.cases) > 0) &&
		(to.length > from.length || slices.ContainsFunc(to.runs, func(r trRun) bool { return r.b != to.runs[0].b })):
		return errors.New("when translating with complemented character classes,\nstring2 must map all characters in the domain to one")
	}
	return nil
}

// checkCases wants each [:upper:] or [:lower:] of SET2 to face one of SET1.
func (o trOptions) checkCases(from, to *trSet) error {
	if o.complement {
		return nil
	}
	for _, run := range to.cases {
		at := to.position(run)
		if at <= from.length && !slices.ContainsFunc(from.cases, func(run int) bool { return from.position(run) == at }) {
			return errors.New("misaligned [:upper:] and/or [:lower:] construct")
		}
	}
	return nil
}
