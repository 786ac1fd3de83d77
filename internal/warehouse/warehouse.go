// Package warehouse writes to ClickHouse, and reads it only for the pipeline's own upkeep.
// Whatever is read for a caller goes through package query, on another login.
//
// Bronze is the durable log of accepted batches. Silver has one row for each distinct event.
package warehouse

import (
	"bytes"
	"context"
	"fmt"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// Warehouse is the writer's connection.
type Warehouse struct{ conn driver.Conn }

// Open connects, and creates the database if there is none. Migrate makes its tables.
func Open(ctx context.Context, writer Endpoint) (*Warehouse, error) {
	options, err := writer.Options()
	if err != nil {
		return nil, err
	}
	if err := createDatabase(ctx, *options); err != nil {
		return nil, fmt.Errorf("connecting to ClickHouse: %w", err)
	}
	// An answer to an insert must mean that the rows are on disk, whatever the server's defaults are.
	options.Settings["async_insert"] = 0
	conn, err := clickhouse.Open(options)
	if err != nil {
		return nil, err
	}
	return &Warehouse{conn: conn}, nil
}

// Ping reports whether the warehouse answers.
func (w *Warehouse) Ping(ctx context.Context) error { return w.conn.Ping(ctx) }

// Drop removes the whole database.
func (w *Warehouse) Drop(ctx context.Context) error {
	var name string
	if err := w.conn.QueryRow(ctx, `SELECT currentDatabase()`).Scan(&name); err != nil {
		return err
	}
	return w.conn.Exec(ctx, `DROP DATABASE {name:Identifier} SYNC`, clickhouse.Named("name", name))
}

// Close closes the connection.
func (w *Warehouse) Close() error { return w.conn.Close() }

// insert writes columns as one block.
func (w *Warehouse) insert(ctx context.Context, table string, input proto.Input) error {
	var block proto.Buffer
	if err := encodeBlock(&block, input); err != nil {
		return err
	}
	return w.insertBlock(ctx, table, block.Buf)
}

func (w *Warehouse) insertBlock(ctx context.Context, table string, block []byte) error {
	if err := w.conn.InsertFormat(ctx, "Native", "INSERT INTO "+table, bytes.NewReader(block)); err != nil {
		return fmt.Errorf("writing to %s: %w", table, err)
	}
	return nil
}

// scan runs a query, and calls each after decoding each block into columns.
func (w *Warehouse) scan(ctx context.Context, columns proto.Results, each func(rows int) error, query string, args ...any) error {
	stream, err := w.conn.QueryFormat(ctx, "Native", query, args...)
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }()
	return decodeBlocks(stream, replyRevision, columns, each)
}
