package writer

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/klauspost/compress/s2"

	"golang.org/x/sync/errgroup"

	"peerlens/internal/core/event"
	"peerlens/internal/core/problem"
)

// Batch is one project's events from one commit. In bronze, an event's Seq is its place in the batch, from 0.
type Batch struct {
	ID        string
	Version   uint64
	TenantID  string
	ProjectID string
	// ReceivedAt is in Unix milliseconds.
	ReceivedAt int64
	Events     []*event.Event
}

// AppendBronze returns once the batches are synced to disk.
//
// A batch is one compressed value, and not a row for each event, because a sender waits for this
// insert: the engine has nothing to parse, sort or compress.
func (w *Warehouse) AppendBronze(ctx context.Context, batches []Batch) error {
	row := newBronzeColumns()
	for _, b := range batches {
		row.id.Append(b.ID)
		row.version.Append(b.Version)
		row.tenant.Append(b.TenantID)
		row.project.Append(b.ProjectID)
		row.received.Append(proto.DateTime64(b.ReceivedAt))
	}
	values, err := packAll(batches)
	if err != nil {
		return err
	}
	size := 0
	for _, packed := range values {
		size += len(packed)
	}
	row.events.Buf = make([]byte, 0, size)
	for _, packed := range values {
		row.events.AppendBytes(packed)
	}
	var input proto.Input
	for _, col := range row.results() {
		input = append(input, proto.InputColumn{Name: col.Name, Data: col.Data.(proto.ColInput)})
	}
	block := proto.Buffer{Buf: make([]byte, 0, size+256*(1+len(batches)))}
	if err := encodeBlock(&block, input); err != nil {
		return err
	}
	return w.insertBlock(ctx, "bronze", block.Buf)
}

// packAll uses every core, since one commit of a feed has thousands of batches.
func packAll(batches []Batch) ([][]byte, error) {
	values, workers := make([][]byte, len(batches)), min(len(batches), runtime.GOMAXPROCS(0))
	var group errgroup.Group
	for first := range workers {
		group.Go(func() (err error) {
			defer problem.Recover(&err)
			for i := first; err == nil && i < len(batches); i += workers {
				values[i], err = Pack(batches[i].Events)
			}
			return err
		})
	}
	return values, group.Wait()
}

// ReadBronze returns the latest version of each batch that it finds, by id.
func (w *Warehouse) ReadBronze(ctx context.Context, ids []string) (map[string]Batch, error) {
	batches, row := map[string]Batch{}, newBronzeColumns()
	take := func(rows int) error {
		for i := range rows {
			b, err := row.batch(i)
			if err != nil {
				return fmt.Errorf("bronze batch %s: %w", b.ID, err)
			}
			if b.Version >= batches[b.ID].Version {
				batches[b.ID] = b
			}
		}
		return nil
	}
	// The engine limits the length of a parameter.
	for some := range slices.Chunk(ids, maxListedBatches) {
		if err := w.scan(ctx, row.results(), take, `SELECT batch_id, version, tenant_id, project_id, received_at, events FROM bronze
			WHERE batch_id IN {ids:Array(String)}`, clickhouse.Named("ids", some)); err != nil {
			return nil, err
		}
	}
	return batches, nil
}

type bronzeColumns struct {
	id, tenant, project, events proto.ColStr
	version                     proto.ColUInt64
	received                    *proto.ColDateTime64Raw
}

func newBronzeColumns() *bronzeColumns { return &bronzeColumns{received: newMilliseconds()} }

func (c *bronzeColumns) results() proto.Results {
	return proto.Results{
		{Name: "batch_id", Data: &c.id}, {Name: "version", Data: &c.version},
		{Name: "tenant_id", Data: &c.tenant}, {Name: "project_id", Data: &c.project},
		{Name: "received_at", Data: c.received}, {Name: "events", Data: &c.events},
	}
}

func (c *bronzeColumns) batch(i int) (Batch, error) {
	b := Batch{
		ID: c.id.Row(i), Version: c.version.Row(i), TenantID: c.tenant.Row(i), ProjectID: c.project.Row(i),
		ReceivedAt: int64(c.received.Row(i)),
	}
	var err error
	b.Events, err = Unpack(c.events.RowBytes(i))
	return b, err
}

// Pack returns events as the one compressed value that bronze holds.
func Pack(events []*event.Event) (packed []byte, err error) {
	err = withBlock(withAliases(events), func(block []byte) error {
		packed = s2.Encode(nil, block) //nolint:staticcheck // its successor takes no block over 8 MB
		return nil
	})
	return packed, err
}

// Unpack undoes Pack.
func Unpack(packed []byte) (all []*event.Event, err error) {
	block, err := s2.Decode(nil, packed)
	if err != nil {
		return nil, err
	}
	err = decodeEvents(bytes.NewReader(block), plainRevision, func(events []event.Event) error {
		for _, e := range events {
			takeAlias(&e)
			all = append(all, &e)
		}
		return nil
	})
	return all, err
}
