package writer

import (
	"context"
	"fmt"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"peerlens/internal/core/event"
)

// Month is a partition of silver: one retention class in one UTC month.
type Month struct {
	Class event.RetentionClass
	// Number is the year and the month, as in 202612.
	Number int
}

// MonthOf returns the partition of a class's events on a day, counted from 1970.
func MonthOf(class event.RetentionClass, day int64) Month {
	year, month, _ := time.UnixMilli(day * DayMS).UTC().Date()
	return Month{class, year*100 + int(month)}
}

// During returns the month's time.
func (m Month) During() Stretch {
	start := time.Date(m.Number/100, time.Month(m.Number%100), 1, 0, 0, 0, 0, time.UTC)
	return Stretch{start.UnixMilli(), start.AddDate(0, 1, 0).UnixMilli()}
}

// monthColumns are a Month, from a row of system.parts.
const monthColumns = `extract(partition, '[a-z_]+') AS class, toInt64OrZero(extract(partition, '[0-9]+')) AS month`

// Months returns the partitions that silver has.
func (w *Warehouse) Months(ctx context.Context) ([]Month, error) {
	var rows []struct {
		Class  string `ch:"class"`
		Number int64  `ch:"month"`
	}
	err := w.conn.Select(ctx, &rows, `SELECT DISTINCT `+monthColumns+`
		FROM system.parts WHERE database = currentDatabase() AND table = 'silver' AND active`)
	months := make([]Month, len(rows))
	for i, r := range rows {
		months[i] = Month{event.RetentionClass(r.Class), int(r.Number)}
	}
	return months, err
}

// PartitionOf returns a month's Part.Partition.
func (w *Warehouse) PartitionOf(ctx context.Context, m Month) (id string, err error) {
	err = w.conn.QueryRow(ctx, fmt.Sprintf("SELECT partitionId(%s, toUInt32(%d))", literal(string(m.Class)), m.Number)).Scan(&id)
	return id, err
}

// Count is a number of a project's events, and the highest Seq among them.
type Count struct {
	ProjectID string `ch:"project_id"`
	Class     string `ch:"class"`
	Day       int64  `ch:"on_day"`
	Events    int64  `ch:"n"`
	LastSeq   uint64 `ch:"last"`
}

// outside returns the condition that a row of a table is in none of the parts.
func outside(table string, parts []Part) string {
	var names []string
	for _, p := range parts {
		if p.Table == table {
			names = append(names, p.Name)
		}
	}
	return "NOT " + among("_part", names)
}

func (w *Warehouse) counts(ctx context.Context, table, query string) (counts []Count, err error) {
	// A replica may be fetching a part that it has lost.
	if err := w.awaitRowsHere(ctx, table); err != nil {
		return nil, err
	}
	err = w.conn.Select(clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{"max_execution_time": 0})), &counts, query)
	return counts, err
}

// CountMonth counts a month's events up to a Seq, by project and day, without those in the broken parts.
func (w *Warehouse) CountMonth(ctx context.Context, m Month, through uint64, broken []Part) ([]Count, error) {
	return w.counts(ctx, "silver", fmt.Sprintf(`SELECT project_id, toInt64(toDate32(occurred_at)) AS on_day, toInt64(count()) AS n, max(seq) AS last
		FROM silver WHERE retention_class = %s AND %s AND seq <= %d AND %s GROUP BY project_id, on_day`,
		literal(string(m.Class)), within(m.During()), through, outside("silver", broken)))
}

// CountTotals counts the events that the totals stand for, by project, without those in the broken parts.
func (w *Warehouse) CountTotals(ctx context.Context, broken []Part) ([]Count, error) {
	return w.counts(ctx, "totals", `SELECT project_id, toInt64(sum(highest)) AS n FROM (SELECT project_id, max(events) AS highest FROM totals
		WHERE `+outside("totals", broken)+` GROUP BY project_id, day, event_name, retention_class, purposes, run) GROUP BY project_id`)
}

// CountProjects counts the events up to a Seq, by project, without those in the broken parts.
func (w *Warehouse) CountProjects(ctx context.Context, through uint64, broken []Part) ([]Count, error) {
	return w.counts(ctx, "silver", fmt.Sprintf(`SELECT project_id, toInt64(count()) AS n FROM silver WHERE seq <= %d AND %s GROUP BY project_id`,
		through, outside("silver", broken)))
}

// CountRemoved returns what CountExpired counted for a run, by project, class and day.
func (w *Warehouse) CountRemoved(ctx context.Context, run int64) ([]Count, error) {
	return w.counts(ctx, "totals", fmt.Sprintf(`SELECT project_id, toString(retention_class) AS class, toInt64(day) AS on_day, toInt64(sum(events)) AS n
		FROM totals FINAL WHERE run = %d GROUP BY ALL`, run))
}

// CountSeqs cuts the sequence numbers from the first of starts to just before end at each of starts, which rise.
// It returns how many rows silver has, by start.
func (w *Warehouse) CountSeqs(ctx context.Context, starts []uint64, end uint64) (map[uint64]int64, error) {
	rows, err := w.counts(ctx, "silver", fmt.Sprintf(`SELECT toUInt64(roundDown(seq, %s)) AS last, toInt64(uniqExact(seq)) AS n FROM silver
		WHERE seq >= %d AND seq < %d GROUP BY last`, numbers(starts), starts[0], end))
	counts := map[uint64]int64{}
	for _, row := range rows {
		counts[row.LastSeq] = row.Events
	}
	return counts, err
}

// BatchIDs returns the ids of the batches in bronze, from first to last.
func (w *Warehouse) BatchIDs(ctx context.Context, first, last string) (ids []string, err error) {
	if err := w.awaitRowsHere(ctx, "bronze"); err != nil {
		return nil, err
	}
	err = w.conn.QueryRow(ctx, "SELECT arraySort(groupArray(batch_id)) FROM bronze WHERE batch_id BETWEEN "+literal(first)+" AND "+literal(last)).Scan(&ids)
	return ids, err
}
