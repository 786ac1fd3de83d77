package warehouse

import (
	"context"
	"strings"
)

// eventTables are the tables that hold events' values.
var eventTables = []string{"bronze", "silver", "gold"}

var inEventTables = "database = currentDatabase() AND table IN ('" + strings.Join(eventTables, "', '") + "')"

// ReplacedParts names the parts that merges and mutations have replaced and that are still on disk.
// What was changed or deleted before a call is physically gone once none of the names from that call is returned.
//
// The engine itself removes a failed operation's temporary parts at once, and a crash's when it starts.
func (w *Warehouse) ReplacedParts(ctx context.Context) (names []string, err error) {
	// After a start, the engine finds its replaced parts in the background.
	for _, table := range eventTables {
		if err := w.conn.Exec(ctx, "SYSTEM WAIT LOADING PARTS "+table); err != nil {
			return nil, err
		}
	}
	// Only a query that names _state sees the parts that are being deleted.
	err = w.conn.QueryRow(ctx, `SELECT groupArray(concat(table, '/', name)) FROM system.parts
		WHERE `+inEventTables+` AND _state NOT IN ('Active', 'PreActive')`).Scan(&names)
	return names, err
}

// ClearDetached deletes the parts that the engine has set aside as broken or redundant, which no rewrite can reach.
// It leaves those that a person detached, and returns their number.
func (w *Warehouse) ClearDetached(ctx context.Context) (left int, err error) {
	var parts []struct {
		Table  string `ch:"table"`
		Name   string `ch:"name"`
		Reason string `ch:"why"`
	}
	if err := w.conn.Select(ctx, &parts, "SELECT table, name, ifNull(reason, '') AS why FROM system.detached_parts WHERE "+inEventTables); err != nil {
		return 0, err
	}
	for _, p := range parts {
		if p.Reason == "" {
			left++
		} else if err := w.conn.Exec(ctx, "ALTER TABLE "+p.Table+" DROP DETACHED PART "+literal(p.Name)+" SETTINGS allow_drop_detached = 1"); err != nil {
			return 0, err
		}
	}
	return left, nil
}
