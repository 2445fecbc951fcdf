package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/toolpipe/toolpipe/internal/store/postgres"
)

// Its index of paths holds only their start, and their hash.
var postgresDialect = dialect{
	pathKey:   `workspace, substr(path, 1, 1000), sha256(path)`,
	atPath:    `path = $2 and substr(path, 1, 1000) = substr($2, 1, 1000)`,
	inRange:   `path >= $3 and path < $4 and substr(path, 1, 1000) between substr($3, 1, 1000) and substr($4, 1, 1000)`,
	ofVersion: `version = $2`,
}

type postgresBackend struct{ db *postgres.DB }

func (b postgresBackend) close() error {
	b.db.Close()
	return nil
}

func (b postgresBackend) explain(err error) error {
	b.db.Reset() // after a restart of the database, the other connections are broken too
	return postgres.Explain(err)
}

func (b postgresBackend) alone(s statement) error {
	link := &postgresLink{}
	link.queue(s)
	return b.db.Send(&link.batch)
}

func (b postgresBackend) transact(writing *Key, work func(*transaction)) error {
	ctx, cancel := context.WithTimeout(context.Background(), postgres.Patience)
	defer cancel()
	conn, err := b.db.Acquire(ctx)
	if err != nil {
		return err
	}
	defer conn.Release() // which closes one that is still in a transaction, and so rolls that back
	link := &postgresLink{conn: conn.Conn()}
	if writing == nil {
		link.batch.Queue(`begin isolation level repeatable read read only`)
	} else {
		link.batch.Queue(`begin`)
		postgres.Lock(&link.batch, writing.Config, writing.Mounts, writing.Caller, writing.Name)
		link.batch.Queue(selectHead+` for no key update`, writing.values()...) // or it could expire meanwhile
	}
	t := &transaction{link: link, dialect: postgresDialect}
	work(t)
	t.exec(`commit`)
	return t.wait()
}

// A postgresLink gathers statements, so that many share a round trip.
type postgresLink struct {
	conn  *pgx.Conn
	batch pgx.Batch
}

func (l *postgresLink) queue(s statement) {
	queued := l.batch.Queue(s.text, s.args...)
	if s.each == nil {
		return
	}
	queued.Query(func(rows pgx.Rows) error {
		_, err := pgx.ForEachRow(rows, s.into, s.each)
		return err
	})
}

func (l *postgresLink) send(s statement) error {
	const most = 500
	l.queue(s)
	if l.batch.Len() < most {
		return nil
	}
	return l.flush()
}

func (l *postgresLink) flush() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute) // it may hold large files, or wait for a lock
	defer cancel()
	batch := l.batch
	l.batch = pgx.Batch{}
	return l.conn.SendBatch(ctx, &batch).Close()
}
