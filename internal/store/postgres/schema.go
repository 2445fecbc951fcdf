package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// migrations[n] takes a database from version n to the next. Those that are released never change.
var migrations = []string{`
	create table workspaces (
		id bigint primary key, config text not null, mounts text not null, caller text not null, name text not null,
		version bigint not null, used bigint not null);
	create index on workspaces (caller, name);
	create table entries (
		workspace bigint not null references workspaces on delete cascade, path bytea not null,
		version bigint not null, meta bytea, file bigint not null, size bigint not null, mounted boolean not null, crc bigint not null);
	-- A path may be longer than an index can hold.
	create unique index on entries (workspace, substr(path, 1, 1000), sha256(path));
	create index on entries (workspace, version);
	create index on entries (workspace, file);
	create table pieces (
		workspace bigint not null references workspaces on delete cascade,
		file bigint not null, number bigint not null, crc bigint not null, data bytea not null,
		primary key (workspace, file, number));

	create table audit (
		position bigint generated always as identity primary key, id text not null unique,
		time timestamptz not null, run text not null, entry json not null);
	create index on audit (run);
	create index on audit using brin (time);

	create table replicas (id bigint primary key, seen timestamptz not null default now());
	create table runs (
		id text primary key, replica bigint not null, caller text not null, digest text not null,
		given_up boolean not null default false, heard boolean not null default false, ending text, ended timestamptz);
	create index on runs (caller, digest) where ending is null;
	create index on runs (ended);
	create table notices (id text primary key, caller text not null, run text not null, text text, made timestamptz not null default now());
	create index on notices (caller);
	create table approvals (
		id text primary key, replica bigint not null references replicas on delete cascade, caller text not null,
		tool text not null, arguments bytea not null, expires timestamptz not null, answer integer);
	create table relays (
		id text primary key, sender bigint not null references replicas on delete cascade,
		owner bigint not null references replicas on delete cascade, request bytea not null,
		withdrawn boolean not null default false, reply bytea, made timestamptz not null default now());
	create table rate_uses (id text not null, rate text not null, replica bigint not null, ended timestamptz not null, primary key (id, rate));
	create index on rate_uses (rate, ended);
	create index on rate_uses (ended);
	create table tokens (
		caller text not null, token text not null, value bytea not null, used timestamptz not null default now(),
		primary key (caller, token));
	create index on tokens (used);`,
}

// migrate brings the schema up to date, on each new connection. It changes nothing in one that it refuses.
func migrate(ctx context.Context, conn *pgx.Conn) error {
	const undefinedTable = "42P01"
	version, err := schemaVersion(ctx, conn)
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Code == undefinedTable {
		err = nil
	}
	if err != nil || version == len(migrations) {
		return err
	}
	return pgx.BeginFunc(ctx, conn, func(pgx.Tx) error {
		if err := prepareSchema(ctx, conn); err != nil {
			return err
		}
		version, err := schemaVersion(ctx, conn) // another replica may have come first
		if err != nil {
			return err
		}
		steps := strings.Join(migrations[version:], "\n")
		_, err = conn.Exec(ctx, fmt.Sprintf(`%s delete from toolpipe_version; insert into toolpipe_version values (%d)`, steps, len(migrations)))
		return err
	})
}

func schemaVersion(ctx context.Context, conn *pgx.Conn) (version int, err error) {
	err = conn.QueryRow(ctx, `select coalesce(max(version), 0) from toolpipe_version`).Scan(&version)
	if version > len(migrations) {
		err = fmt.Errorf(`it has version %d, from a newer toolpipe, and this one reads up to %d; upgrade, or set "store" to another database`, version, len(migrations))
	}
	return version, err
}

// prepareSchema waits for any other migration. It asks for the right to make a schema only if there is none.
func prepareSchema(ctx context.Context, conn *pgx.Conn) error {
	schema := conn.Config().RuntimeParams["search_path"]
	var missing bool
	batch := &pgx.Batch{}
	Lock(batch, "migration")
	batch.Queue(`select not exists (select from pg_namespace where nspname = $1)`, schema).QueryRow(func(row pgx.Row) error { return row.Scan(&missing) })
	if err := conn.SendBatch(ctx, batch).Close(); err != nil {
		return err
	}
	name := pgx.Identifier{schema}.Sanitize()
	statements := `create table if not exists ` + name + `.toolpipe_version (version integer primary key)`
	if missing {
		statements = `create schema ` + name + `; ` + statements
	}
	_, err := conn.Exec(ctx, statements)
	return err
}
