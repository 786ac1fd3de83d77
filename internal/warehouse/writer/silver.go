package writer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/ext"

	"peerlens/internal/core/event"
)

// partition is silver's PARTITION BY.
type partition struct {
	class event.RetentionClass
	year  int
	month time.Month
}

// InsertSilver writes events whose Seq is set. The engine ignores a second insert with the same token.
//
// Each partition gets an insert and a token of its own. One insert is atomic only within a partition,
// so a later attempt at what is missing must find the same token for the same rows.
func (w *Warehouse) InsertSilver(ctx context.Context, token string, events []*event.Event) error {
	parts := map[partition][]*event.Event{}
	for _, e := range events {
		year, month, _ := time.UnixMilli(e.OccurredAt).UTC().Date()
		p := partition{e.Retention, year, month}
		parts[p] = append(parts[p], e)
	}
	for p, part := range parts {
		ctx := clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{
			"insert_deduplicate": 1, "insert_deduplication_token": fmt.Sprint(token, p),
		}))
		putInOrder(part)
		if err := withBlock(part, func(block []byte) error { return w.insertBlock(ctx, "silver", block) }); err != nil {
			return err
		}
	}
	return nil
}

// putInOrder sorts events as silver does, which spares the engine a copy of every column.
func putInOrder(events []*event.Event) {
	type owner struct{ tenantID, projectID string }
	type timed struct {
		ms int64
		e  *event.Event
	}
	byOwner := map[owner]*[]timed{}
	var last owner
	var own *[]timed
	for _, e := range events {
		if o := (owner{e.TenantID, e.ProjectID}); own == nil || o != last {
			if last, own = o, byOwner[o]; own == nil {
				own = new([]timed)
				byOwner[o] = own
			}
		}
		*own = append(*own, timed{e.OccurredAt, e})
	}
	events = events[:0]
	for _, o := range slices.SortedFunc(maps.Keys(byOwner), func(a, b owner) int {
		return cmp.Or(cmp.Compare(a.tenantID, b.tenantID), cmp.Compare(a.projectID, b.projectID))
	}) {
		slices.SortFunc(*byOwner[o], func(a, b timed) int { return cmp.Compare(a.ms, b.ms) })
		for _, t := range *byOwner[o] {
			events = append(events, t.e)
		}
	}
}

// MissingFromSilver returns those of the events, which are in the order of Seq, whose Seq silver lacks.
// The others are on every replica.
func (w *Warehouse) MissingFromSilver(ctx context.Context, events []*event.Event) ([]*event.Event, error) {
	if len(events) == 0 {
		return nil, nil
	}
	if err := w.awaitRows(ctx, "silver"); err != nil {
		return nil, err
	}
	var seqs proto.ColUInt64
	stored, owner := make(map[uint64]bool, len(events)), " AND tenant_id = "+literal(events[0].TenantID)
	during := Stretch{events[0].OccurredAt, events[0].OccurredAt}
	for _, e := range events {
		during = Stretch{min(during.From, e.OccurredAt), max(during.To, e.OccurredAt+1)}
		if stored[e.Seq] = false; e.TenantID != events[0].TenantID {
			owner = ""
		}
	}
	err := w.scan(ctx, proto.Results{{Name: "seq", Data: &seqs}}, func(int) error {
		for _, seq := range seqs {
			if _, wanted := stored[seq]; wanted {
				stored[seq] = true
			}
		}
		return nil
	}, `SELECT seq FROM silver WHERE seq BETWEEN {first:UInt64} AND {last:UInt64} AND `+within(during)+owner,
		clickhouse.Named("first", events[0].Seq), clickhouse.Named("last", events[len(events)-1].Seq))
	if err == nil {
		// A stalled insert may have landed on this replica since the first wait.
		err = w.awaitRows(ctx, "silver")
	}
	return slices.DeleteFunc(slices.Clone(events), func(e *event.Event) bool { return stored[e.Seq] }), err
}

// ScanIDs calls each for every event in silver whose Seq is above after and at most through.
// None of them may have occurred before firstDay, which spares it the cold months.
func (w *Warehouse) ScanIDs(ctx context.Context, after, through uint64, firstDay int64, each func(projectID, eventID string) error) error {
	return w.scanIDs(ctx, each, `seq > {after:UInt64} AND seq <= {through:UInt64} AND occurred_at >= fromUnixTimestamp64Milli({from:Int64}, 'UTC')`,
		clickhouse.Named("from", firstDay*DayMS), clickhouse.Named("after", after), clickhouse.Named("through", through))
}

// ScanArrived calls each for every event in silver that arrived at since or later and whose Seq is at most through.
// They are one tenant's or, with "", everyone's.
func (w *Warehouse) ScanArrived(ctx context.Context, tenantID string, since time.Time, through uint64, each func(projectID, eventID string) error) error {
	return w.scanIDs(ctx, each, `({tenant:String} = '' OR tenant_id = {tenant:String}) AND toUnixTimestamp64Milli(ingested_at) >= {since:Int64}
		AND seq <= {through:UInt64}`,
		clickhouse.Named("tenant", tenantID), clickhouse.Named("since", since.UnixMilli()), clickhouse.Named("through", through))
}

// ScanRepeated calls each for those of the events that silver holds, with the same time, at a Seq of at most through.
// The engine cannot match an Alias or an erased id, so where those occur it calls each for all rows at the events' times.
func (w *Warehouse) ScanRepeated(ctx context.Context, events []*event.Event, through uint64, each func(projectID, eventID string)) error {
	table, err := ext.NewTable("wanted", ext.Column("tenant_id", "String"), ext.Column("project_id", "String"),
		ext.Column("occurred_at", "DateTime64(3, 'UTC')"), ext.Column("event_id", "String"))
	if err != nil {
		return err
	}
	for _, e := range events {
		if err := table.Append(e.TenantID, e.ProjectID, time.UnixMilli(e.OccurredAt), e.ID); err != nil {
			return err
		}
	}
	var aliased []string
	for _, e := range events {
		if project := literal(e.ProjectID); (!e.Alias.IsZero() || e.Forgotten) && !slices.Contains(aliased, project) {
			aliased = append(aliased, project)
		}
	}
	match := `(tenant_id, project_id, occurred_at, event_id) IN wanted
		OR forgotten AND (tenant_id, project_id, occurred_at) IN (SELECT tenant_id, project_id, occurred_at FROM wanted)`
	if len(aliased) > 0 {
		match += ` OR (tenant_id, project_id, occurred_at) IN (SELECT tenant_id, project_id, occurred_at FROM wanted
			WHERE project_id IN (` + strings.Join(aliased, ", ") + `))`
	}
	return w.scanIDs(clickhouse.Context(ctx, clickhouse.WithExternalTable(table)), func(projectID, eventID string) error {
		each(projectID, eventID)
		return nil
	}, `seq <= {through:UInt64} AND (`+match+`)`, clickhouse.Named("through", through))
}

func (w *Warehouse) scanIDs(ctx context.Context, each func(projectID, eventID string) error, where string, args ...any) error {
	projects, ids := new(proto.ColStr).LowCardinality(), new(proto.ColStr)
	return w.scan(ctx, proto.Results{{Name: "project_id", Data: projects}, {Name: "event_id", Data: ids}}, func(rows int) error {
		for i := range rows {
			if err := each(projects.Row(i), ids.Row(i)); err != nil {
				return err
			}
		}
		return nil
	}, `SELECT project_id, event_id FROM silver WHERE `+where, args...)
}
