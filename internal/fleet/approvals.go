package fleet

import (
	"errors"
	"fmt"
	"time"

	"github.com/toolpipe/toolpipe/policy"
)

// An Approval is a call that nobody has decided on.
type Approval struct {
	policy.Question
	Caller  string
	Expires time.Time
}

// A Posting is the asking side of an [Approval].
type Posting struct {
	replica *Replica
	id      string
}

// Post shows a call to `toolpipe approve`, for as long as this replica lives.
func (run *Run) Post(a Approval) (*Posting, error) {
	arguments, err := run.replica.sealIfSecret(a.Arguments, a.ID)
	if err != nil {
		return nil, err
	}
	p := &Posting{run.replica, a.ID}
	// A question outlasts an outage, as its run does.
	p.replica.eventually(func(t *transaction) {
		t.Queue(`insert into approvals (id, replica, caller, tool, arguments, expires) values ($1, $2, $3, $4, $5, $6) on conflict do nothing`,
			a.ID, run.owner, a.Caller, asText(a.Tool), arguments, a.Expires)
	})
	return p, nil
}

// Decision returns the person's answer, if there is one yet and the database can be asked.
func (p *Posting) Decision() (answer policy.Answer, made bool, err error) {
	_ = p.replica.try(func(t *transaction) {
		t.each(`select answer from approvals where id = $1 and answer is not null`, []any{p.id}, []any{&answer}, func() { made = true })
	})
	return answer, made, nil
}

// Remove takes the call, and any decision on it, away.
func (p *Posting) Remove() {
	p.replica.eventually(func(t *transaction) { t.Queue(`delete from approvals where id = $1`, p.id) })
}

var undecided = `answer is null and expires > now() and not ` + unlocked("replica")

// Approvals returns the waiting calls, the oldest first. If some cannot be read, the error names them, and it returns the rest.
func (d *Database) Approvals() (list []Approval, err error) {
	var a Approval
	var sealed []byte
	var unreadable []error
	err = d.send(func(t *transaction) {
		t.each(`select id, caller, tool, arguments, expires from approvals where `+undecided+` order by expires`,
			nil, []any{&a.ID, &a.Caller, &a.Tool, &sealed, &a.Expires}, func() {
				arguments, err := d.unseal(sealed, a.ID)
				if err != nil {
					unreadable = append(unreadable, fmt.Errorf("the call %s of %s cannot be shown: %w", a.ID, a.Tool, err))
					return
				}
				a.Arguments = arguments
				list = append(list, a)
			})
	})
	return list, errors.Join(append(unreadable, err)...)
}

// Decide records the person's answer, and reports whether the call was still waiting for one.
func (d *Database) Decide(id string, answer policy.Answer) (taken bool, err error) {
	err = d.send(func(t *transaction) {
		t.row(`update approvals set answer = $2 where id = $1 and `+undecided+` returning true`, []any{id, int(answer)}, &taken)
	})
	return taken, err
}
