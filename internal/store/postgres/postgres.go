// Package postgres connects to the database that replicas share, and keeps its schema up to date.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"net/url"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	// Patience is how long a database may take over small work before it counts as away.
	Patience = 10 * time.Second

	defaultSchema      = "toolpipe"
	defaultConnections = 6
)

// A DB is safe for concurrent use. It connects at its first use, and again after a failure.
type DB struct {
	*pgxpool.Pool
	name string
}

// Open touches nothing yet. Its errors do not quote the URL, which may hold a password.
func Open(location string) (*DB, error) {
	parsed, err := url.Parse(location)
	if err != nil {
		return nil, errors.New("it is not a valid URL; write postgres://USER:PASSWORD@HOST/DATABASE, and percent-encode the password")
	}
	config, err := pgxpool.ParseConfig(location)
	if err != nil {
		return nil, cmp.Or(errors.Unwrap(err), errors.New("a parameter of its URL is not valid"))
	}
	if !parsed.Query().Has("pool_max_conns") {
		config.MaxConns = defaultConnections
	}
	conn := config.ConnConfig
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, Patience/2)
	for name, value := range map[string]string{
		"search_path":      defaultSchema,
		"application_name": "toolpipe",
		// A replica that freezes must not keep its locks.
		"idle_in_transaction_session_timeout": "30s",
		// A plan made while a table was small would be kept as it grows.
		"enable_seqscan": "off",
		"jit":            "off",
		// Our locks count on each statement seeing what came before it.
		"default_transaction_isolation": "read committed",
	} {
		conn.RuntimeParams[name] = cmp.Or(conn.RuntimeParams[name], value)
	}
	config.AfterConnect = migrate
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	if err != nil {
		return nil, err
	}
	return &DB{Pool: pool, name: fmt.Sprintf("postgres://%s:%d/%s", conn.Host, conn.Port, conn.Database)}, nil
}

// String names the database, without its credentials.
func (db *DB) String() string { return db.name }

// Send carries out a batch in one round trip, as one transaction.
func (db *DB) Send(batch *pgx.Batch) error {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	return db.SendBatch(ctx, batch).Close()
}

// Explain shortens an error to one line. pgx lists every address and TLS mode that it has tried.
func Explain(err error) error {
	text := err.Error()
	if last := strings.LastIndexByte(text, '\n'); last >= 0 {
		return errors.New(strings.TrimSpace(text[last:]))
	}
	return err
}

// Lock has the batch's transaction wait for any other that has locked the same name.
func Lock(batch *pgx.Batch, name ...string) {
	hash := fnv.New64a()
	fmt.Fprintf(hash, "%q", name)
	batch.Queue(`select pg_advisory_xact_lock($1)`, int64(hash.Sum64()))
}
