package capabilities

import "context"

// Find returns the tools that [Broker.Search] would show for some words, the best first.
func (b *Broker) Find(ctx context.Context, words string, limit int) (found []Tool) {
	ctx, cancel := b.briefly(ctx)
	defer cancel()
	for _, t := range b.rank(listAll(ctx, b.allServers(), (*server).listQuickly), words, limit) {
		found = append(found, t.describe())
	}
	return found
}
