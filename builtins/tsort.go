package builtins

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/cmdline"
	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/shell/command"
)

var tsortCommand = command.Command{
	Name:    "tsort",
	Usage:   "[FILE]",
	Summary: "Read pairs of words, and print the words so that each pair's first comes before its second.",
	Run:     runTsort,
}

type tsortNode struct {
	name    string
	waiting int // for this many nodes before it
	after   []*tsortNode
	done    bool
	link    *tsortNode // the next on the path that is being traced
}

func runTsort(c *command.Call) error {
	operands := c.Flags().Between(0, 1)
	name := cmdline.Operand(operands, 0, "-")
	data, err := textio.ReadFile(c, name)
	if err != nil {
		return err
	}
	words := strings.FieldsFunc(string(data), func(r rune) bool { return r == ' ' || r == '\t' || r == '\n' })
	if len(words)%2 != 0 {
		return fmt.Errorf("%s: input contains an odd number of tokens", name)
	}
	for nodes := tsortGraph(words); c.Ctx.Err() == nil; {
		nodes = tsortPrintReady(c.Stdout, nodes)
		if len(nodes) == 0 {
			break
		}
		c.Errorf("%s: input contains a loop:", name)
		for _, member := range tsortBreakLoop(nodes) {
			c.Warnf("%s", member)
		}
	}
	return c.Ctx.Err()
}

// tsortGraph returns the nodes in the order of their names.
func tsortGraph(words []string) []*tsortNode {
	byName := map[string]*tsortNode{}
	for i, word := range words {
		if byName[word] == nil {
			byName[word] = &tsortNode{name: word}
		}
		if i%2 == 1 && word != words[i-1] {
			before, node := byName[words[i-1]], byName[word]
			before.after = append(before.after, node)
			node.waiting++
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b *tsortNode) int { return strings.Compare(a.name, b.name) })
}

// tsortPrintReady prints all that no loop holds up, and returns the rest.
func tsortPrintReady(out *command.Output, nodes []*tsortNode) []*tsortNode {
	queue := slices.DeleteFunc(slices.Clone(nodes), func(n *tsortNode) bool { return n.waiting > 0 })
	for ; len(queue) > 0; queue = queue[1:] {
		queue[0].done = true
		out.WriteString(queue[0].name)
		out.WriteByte('\n')
		for _, next := range slices.Backward(queue[0].after) {
			next.waiting--
			if next.waiting == 0 {
				queue = append(queue, next)
			}
		}
	}
	return slices.DeleteFunc(nodes, func(n *tsortNode) bool { return n.done })
}

// tsortBreakLoop walks against the edges until it meets its own path, removes the
// edge that closes it, and returns the loop's names.
func tsortBreakLoop(nodes []*tsortNode) (names []string) {
	head := nodes[0]
	for i := 1; ; i++ {
		node := nodes[i%len(nodes)]
		edge := slices.Index(node.after, head)
		if edge < 0 {
			continue
		}
		if node.link == nil {
			node.link, head = head, node
			continue
		}
		node.after = slices.Delete(node.after, edge, edge+1)
		for head.waiting--; head != node; head = head.link {
			names = append(names, head.name)
		}
		for _, n := range nodes {
			n.link = nil
		}
		return append(names, node.name)
	}
}
