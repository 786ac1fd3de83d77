package writer

import (
	"context"
	"crypto/rand"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2"
)

// Role says where a table's rows can be had again.
type Role int

// The roles.
const (
	// Original rows are nowhere else in the installation.
	Original Role = iota
	// Counted rows are Original, or come from bronze, and the control database knows how many there must be.
	Counted
	// Log is bronze, whose loaded batches can be put together from silver.
	Log
	// Index is the table of seen ids.
	Index
	// Derived tables are built from silver.
	Derived
	// Copy tables fill again by themselves.
	Copy
)

// RoleOf returns a table's role. A table that backups leave out is Derived, and any other new one Original.
func RoleOf(table string) Role {
	switch table {
	case "silver", "totals":
		return Counted
	case "bronze":
		return Log
	case "seen":
		return Index
	case "bronze_bounds", "star_copies", "star_usage", "migrations", "installation":
		return Copy
	}
	if slices.Contains(uncopied, table) {
		return Derived
	}
	return Original
}

// Reseed puts back what a table that has lost a part gets from nowhere else.
func (w *Warehouse) Reseed(ctx context.Context, table string) error {
	switch {
	case slices.Contains(ReaderTables, table):
		return w.reseedCanary(ctx, table)
	case table == "star_usage":
		// Without this record, the next copy of the ledger starts from its first hour.
		return w.conn.Exec(ctx, `INSERT INTO star_copies SELECT kind, key, '', toUnixTimestamp64Nano(now64(9)) FROM star_copies WHERE kind = 'usage_from'`)
	case markColumns[table] != "":
		return w.mendMarks(ctx)
	}
	return nil
}

func (w *Warehouse) hasCanary(ctx context.Context, table string) (bool, error) {
	return w.anyRow(ctx, "SELECT 1 FROM "+table+" WHERE tenant_id = "+literal(CanaryTenant)+CanaryTime(table))
}

func (w *Warehouse) reseedCanary(ctx context.Context, table string) error {
	// If another broken part is in the way, a second row does no harm.
	if found, _ := w.hasCanary(ctx, table); found {
		return nil
	}
	columns, values := "tenant_id", literal(CanaryTenant)
	if table == "silver" {
		columns, values = columns+", retention_class", values+", 'aggregate_long'"
	}
	// Silver would take the row for a repeat of the one that it has lost.
	ctx = clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{"insert_deduplication_token": rand.Text()}))
	return w.conn.Exec(ctx, "INSERT INTO "+table+" ("+columns+") VALUES ("+values+")")
}
