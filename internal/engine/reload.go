package engine

// Reload takes the servers, APIs, sites, policy and callers of c, or fails and changes nothing. Runs and
// workspaces go on; see [capabilities.Broker.Reload]. Calls of it must not overlap.
func (e *Engine) Reload(c Config) (changed bool, err error) {
	changed, err = e.broker.Reload(c.Policy, c.Callers, c.Servers, c.APIs, c.Sites)
	if changed {
		next := e.config
		next.Policy, next.Servers, next.APIs, next.Sites = c.Policy, c.Servers, c.APIs, c.Sites
		next.Callers = c.Callers
		e.reloaded.Store(&next)
	}
	return changed, err
}
