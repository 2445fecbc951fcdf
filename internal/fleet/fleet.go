// Package fleet is what replicas share through PostgreSQL, workspaces aside: the audit log,
// which runs are alive, approvals, rates, redaction tokens, and requests for each other's runs.
//
// Rows are the truth. A notification only says that it is worth looking, so one that is
// missed costs a second at most.
package fleet

import (
	"crypto/cipher"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5"

	"github.com/toolpipe/toolpipe/internal/store/postgres"
)

// A Database is the shared state as anybody may use it. It is safe for concurrent use.
type Database struct {
	db *postgres.DB

	cipher func() (cipher.AEAD, error)
	// holdsSecrets is set once this process has known a redacted value. A question or a reply may then hold one.
	holdsSecrets atomic.Bool
}

// Open touches nothing yet. It calls key only when a redacted value is stored or read.
func Open(url string, key func() ([]byte, error)) (*Database, error) {
	db, err := postgres.Open(url)
	if err != nil {
		return nil, err
	}
	return &Database{db: db, cipher: sync.OnceValues(func() (cipher.AEAD, error) { return newCipher(key) })}, nil
}

// String names the database, without its credentials.
func (d *Database) String() string { return d.db.String() }

// Close ends the database's use.
func (d *Database) Close() { d.db.Close() }

// A transaction is statements that go to the database together, and take effect together.
type transaction struct{ pgx.Batch }

// each has do called for every row of a query, once the row is in into.
func (t *transaction) each(query string, args, into []any, do func()) {
	t.Queue(query, args...).Query(func(rows pgx.Rows) error {
		_, err := pgx.ForEachRow(rows, into, func() error {
			do()
			return nil
		})
		return err
	})
}

// row leaves into as it is if the query has no row.
func (t *transaction) row(query string, args []any, into ...any) {
	t.each(query, args, into, func() {})
}

// unhurried lets the commit return before it is on disk. The next commit that waits puts it there too.
func (t *transaction) unhurried() { t.Queue(`select set_config('synchronous_commit', 'off', true)`) }

// send carries out the transaction that build makes.
func (d *Database) send(build func(*transaction)) error {
	var t transaction
	build(&t)
	return d.named(d.db.Send(&t.Batch))
}

func (d *Database) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the database %s: %w", d.db, postgres.Explain(err))
}
