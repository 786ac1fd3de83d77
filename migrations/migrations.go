// Package migrations holds the schemas of both stores.
//
// control/ is run by goose, and its SQL must suit both SQLite and PostgreSQL. Times are Unix milliseconds.
// clickhouse/ is run by package warehouse. ClickHouse has no transactions, so every statement there
// must be safe to run twice.
package migrations

import "embed"

// Files holds control/*.sql and clickhouse/*.sql.
//
//go:embed control/*.sql clickhouse/*.sql
var Files embed.FS
