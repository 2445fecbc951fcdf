package store

// A statement is SQL with its arguments. SQLite numbers $1, $2 and so on as they first appear, so they must be in order.
type statement struct {
	text string
	args []any
	into []any
	each func() error // called when a row has been scanned; nil if no rows are wanted
}

func scanOnly() error { return nil }

// A link carries out a transaction's statements in order. It may put them off until flush.
type link interface {
	send(statement) error
	flush() error
}

// A dialect is the parts of statements that have to suit a database's indexes.
type dialect struct {
	pathKey   string // what makes an entry unique
	atPath    string // the entry's path is $2
	inRange   string // or from $3 to before $4
	ofVersion string // the entry, of the workspace $1, was written in version $2
}

// A transaction remembers its first error, and does nothing after it.
type transaction struct {
	link link
	dialect
	err error
}

func (t *transaction) send(s statement) {
	if t.err == nil {
		t.err = t.link.send(s)
	}
}

func (t *transaction) exec(text string, args ...any) { t.send(statement{text: text, args: args}) }

// query calls each for every row, by the time that wait returns.
func (t *transaction) query(text string, args, into []any, each func() error) {
	t.send(statement{text, args, into, each})
}

func (t *transaction) wait() error {
	if t.err == nil {
		t.err = t.link.flush()
	}
	return t.err
}
