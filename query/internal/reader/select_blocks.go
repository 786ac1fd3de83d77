package reader

import (
	"bufio"
	"context"
	"io"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"
)

// Column names a column of a result, and points to one of the types below.
type Column = proto.ResultColumn

// These each hold one block of a column.
type (
	// Keys is a FixedString(16) column.
	Keys = proto.ColFixedStr16
	// Int64s is an Int64 column.
	Int64s = proto.ColInt64
	// Texts is a String column.
	Texts = proto.ColStr
)

// SelectBlocks is Select for results of millions of rows. It fills columns, which must be all of the
// result's in their order, with one block of rows at a time, and calls block after each.
func (r *Reader) SelectBlocks(ctx context.Context, tenant string, s Statement, columns []Column, block func() error) error {
	return r.inTurn(ctx, tenant, func(ctx context.Context) error { return r.selectBlocks(ctx, tenant, s, columns, block) })
}

func (r *Reader) selectBlocks(ctx context.Context, tenant string, s Statement, columns []Column, block func() error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	body, err := r.conn.QueryFormat(r.as(ctx, tenant, s, Timeout), "Native", s.SQL)
	if err != nil {
		return explain(ctx, err)
	}
	defer func() {
		cancel() // or the driver would wait for the rest of an unfinished body
		_ = body.Close()
	}()
	buffered := bufio.NewReaderSize(body, 128<<10) // of this size, so that the decoder adds no buffer of its own
	decoder := proto.NewReader(buffered)
	for {
		if _, err := buffered.Peek(1); err == io.EOF { // only the bare value is a clean end
			return nil
		} else if err != nil {
			return explain(ctx, err)
		}
		var header proto.Block
		if err := header.DecodeBlock(decoder, clickhouse.ClientTCPProtocolVersion, proto.Results(columns)); err != nil {
			return explain(ctx, err)
		}
		if header.Rows > 0 {
			if err := block(); err != nil {
				return err
			}
		}
	}
}
