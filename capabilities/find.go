package capabilities

import "context"

// Find returns the tools that [View.Search] would show for some words, the best first.
func (v View) Find(ctx context.Context, words string, limit int) (found []Tool) {
	ctx, cancel := v.briefly(ctx)
	defer cancel()
	for _, t := range v.rank(listAll(ctx, v.allServers(), (*server).listQuickly), words, limit) {
		found = append(found, t.describe())
	}
	return found
}
