package vars

import (
	"slices"
	"sync/atomic"
)

// An Owner marks the data that a store may change in place. A store takes a new
// one whenever another goroutine may go on reading what it held.
type Owner struct{ _ byte }

// A Store holds the variables of one shell or subshell. Each name leads straight
// to its innermost variable, so the depth of calls does not slow a lookup.
type Store struct {
	visible names
	owner   *Owner // nil until the first write after a fork

	inherited int     // how many scopes were open at the fork; they never close here
	scopes    []scope // those opened since
	function  int     // the depth of the innermost function's scope

	parent *Store      // the store whose goroutine waits for this one's
	lent   atomic.Bool // a descendant has left a job reading this store's data
}

type scope struct {
	names         []string
	outerFunction int
}

// Fork returns a copy for a subshell that s waits for. It only reads s, which
// must not be written until the subshell has ended and Join has been called.
func (s *Store) Fork() *Store {
	return &Store{visible: s.visible, inherited: s.Depth(), function: s.function, parent: s}
}

// Join ends the wait that Fork began.
func (s *Store) Join() {
	if s.lent.Load() {
		s.lent.Store(false)
		s.owner = nil
	}
}

// Detach returns a copy for a subshell that runs beside s.
func (s *Store) Detach() *Store {
	s.owner = nil
	for waiting := s.parent; waiting != nil; waiting = waiting.parent {
		waiting.lent.Store(true)
	}
	return &Store{visible: s.visible, inherited: s.Depth(), function: s.function}
}

// Copy returns a copy of a store that will never be written again.
func (s *Store) Copy() *Store { return &Store{visible: s.visible} }

// Owner returns the mark of what s may now change in place.
func (s *Store) Owner() *Owner {
	if s.owner == nil {
		s.owner, s.visible = new(Owner), s.visible.clone()
	}
	return s.owner
}

// Get returns the innermost variable of a name, only for reading.
func (s *Store) Get(name string) *Var { return s.visible.get(name) }

// GetAt is Get as seen from the scope at a depth.
func (s *Store) GetAt(name string, depth int) *Var {
	v := s.Get(name)
	for v != nil && v.scope > depth {
		v = v.hidden
	}
	return v
}

// Owns reports whether v may be written without a call of Edit.
func (s *Store) Owns(v *Var) bool { return v != nil && v.owner == s.owner }

// Edit returns the innermost variable of a name for writing, or else a new global.
func (s *Store) Edit(name string) *Var {
	v := s.Get(name)
	switch {
	case v == nil:
		return s.EditAt(name, 0)
	case v.owner != s.owner:
		return s.EditAt(name, v.scope)
	}
	return v
}

// EditAt returns for writing, and makes if need be, a variable of the scope at a depth.
func (s *Store) EditAt(name string, depth int) *Var {
	owner := s.Owner()
	var inner *Var
	for v := s.Get(name); ; inner, v = v, v.hidden {
		found := v
		if v == nil || v.scope < depth {
			v = &Var{scope: depth, hidden: v, owner: owner}
			if at := depth - s.inherited - 1; at >= 0 {
				s.scopes[at].names = append(s.scopes[at].names, name)
			}
		} else if v.owner != owner {
			v = &Var{scope: v.scope, hidden: v.hidden, owner: owner}
			v.CopyFrom(found)
		}
		if inner != nil {
			inner.hidden = v
		} else if v != found {
			s.visible.set(name, v)
		}
		if v.scope == depth {
			return v
		}
	}
}

// Remove drops the innermost variable of a name, which uncovers the next.
func (s *Store) Remove(name string) {
	v := s.Get(name)
	if v == nil {
		return
	}
	s.Owner()
	s.visible.set(name, v.hidden)
}

// Depth returns the number of open scopes.
func (s *Store) Depth() int { return s.inherited + len(s.scopes) }

// Function returns the depth of the innermost function's scope, or 0.
func (s *Store) Function() int { return s.function }

// Push opens a scope, for a function's locals or a command's assignments.
func (s *Store) Push(function bool) {
	s.scopes = slices.Grow(s.scopes, 1)[:len(s.scopes)+1]
	top := &s.scopes[len(s.scopes)-1]
	top.names, top.outerFunction = top.names[:0], s.function
	if function {
		s.function = s.Depth()
	}
}

// Pop closes the innermost scope.
func (s *Store) Pop() {
	top := &s.scopes[len(s.scopes)-1]
	for _, name := range top.names {
		if v := s.Get(name); v != nil && v.scope == s.Depth() {
			s.Remove(name)
			if v.Is(Lasting) {
				s.handOutward(name, v)
			}
		}
	}
	s.function = top.outerFunction
	s.scopes = s.scopes[:len(s.scopes)-1]
}

// handOutward gives a variable of the innermost scope to the one around it, and so on to the global one.
func (s *Store) handOutward(name string, v *Var) {
	depth := s.Depth() - 1
	if call := s.Get(name); call.Is(OfCall) && call.scope == depth-1 {
		depth-- // to Bash, that is the function's own scope
	}
	outer := s.EditAt(name, depth)
	outer.Set(Key{}, v.Value())
	outer.Mark(Key{}, v.Failures(Key{}))
	outer.Attrs |= v.Attrs &^ (Array | OfCall)
	if outer.scope == 0 {
		outer.Attrs &^= Temporary | Lasting
	}
}

// Names returns the names of all variables, sorted.
func (s *Store) Names() (all []string) {
	for name := range s.visible.all() {
		all = append(all, name)
	}
	slices.Sort(all)
	return all
}

// Getenv returns the value that a program would find in its environment.
func (s *Store) Getenv(name string) (string, bool) {
	for v := s.Get(name); v != nil; v = v.hidden {
		if v.Is(Exported) && v.Is(Assigned) {
			return v.scalar(), !v.Is(Array)
		}
	}
	return "", false
}
