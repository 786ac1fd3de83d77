package holdings

import (
	"cmp"
	"context"
	"slices"
	"time"

	"peerlens/internal/control/jobs"
	"peerlens/internal/control/store"
	"peerlens/internal/warehouse/cold"
	"peerlens/internal/warehouse/writer"
)

// loadPatience is how long a finding waits for the load under way, which it would otherwise void.
const loadPatience = 2 * time.Second

// LookAfterRestart is Look, unless ClickHouse cannot have restarted since the last one. Then it costs nothing.
// What was read before the call can be trusted if the control database shows no damage after it.
func (k Keeper) LookAfterRestart(ctx context.Context) error {
	return k.Site.AfterRestart(ctx, func() error { return k.Look(ctx) })
}

// Look lists the parts that the server which answers has set aside, and counts what they held.
func (k Keeper) Look(ctx context.Context) error { return k.look(ctx, k.Site.DetachedHere) }

// LookEverywhere is Look at every replica.
func (k Keeper) LookEverywhere(ctx context.Context) error { return k.look(ctx, k.Site.Detached) }

func (k Keeper) look(ctx context.Context, detached func(context.Context) ([]writer.Part, error)) error {
	parts, err := detached(ctx)
	if parts = slices.DeleteFunc(parts, func(p writer.Part) bool { return p.Reason == "" }); err != nil || len(parts) == 0 {
		return err
	}
	known, err := k.Parts(ctx)
	for _, p := range parts {
		if err == nil && !slices.ContainsFunc(known, func(other Part) bool { return other.TableName == p.Table && other.Name == p.Name }) {
			err = k.Record(ctx, p, true)
		}
	}
	if err != nil {
		return err
	}
	return k.Count(ctx)
}

// Verify checks the parts of some names, in any table, and lists and counts those that are broken.
func (k Keeper) Verify(ctx context.Context, names []string) error {
	if _, err := k.list(ctx, names); err != nil {
		return err
	}
	return k.Count(ctx)
}

func (k Keeper) list(ctx context.Context, names []string) (more bool, err error) {
	parts, err := k.Site.Parts(ctx)
	for _, p := range parts {
		if err == nil && slices.Contains(names, p.Name) {
			var broken bool
			broken, err = k.Check(ctx, p)
			more = more || broken
		}
	}
	return more, err
}

// Check reads a part, and lists it if it is broken. It reports whether that is news. Count comes next.
func (k Keeper) Check(ctx context.Context, p writer.Part) (news bool, err error) {
	known, err := k.Parts(ctx)
	if err != nil || slices.ContainsFunc(known.attached(), p.Is) {
		return false, err
	}
	if broken, err := k.Site.Broken(ctx, p); err != nil || !broken {
		return false, err
	}
	placed, err := cold.List(ctx, k.Set, k.Site)
	if err != nil {
		return false, err
	}
	// A cold part counts as broken only if the bucket answers both before and after it fails again.
	if placed.Has(p) {
		if err := placed.Probe(ctx); err != nil {
			return false, err
		}
		broken, err := k.Site.Broken(ctx, p)
		if err = cmp.Or(err, placed.Probe(ctx)); err != nil || !broken {
			return false, err
		}
	}
	return true, k.Record(ctx, p, false)
}

// Record lists a part as broken. ClickHouse may have given it the name of one that was detached before.
func (k Keeper) Record(ctx context.Context, p writer.Part, detached bool) error {
	k.Set.Log.Error("damage.found", "placement", k.Site.Placement, "table", p.Table, "part", p.Name)
	return k.Set.DB.Tx(ctx, func(tx *store.Tx) error {
		if _, err := tx.Exec(ctx, `INSERT INTO broken_parts (placement, table_name, name, partition_id, state, detached, found_at)
			VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (placement, table_name, name) DO UPDATE SET state = $5, detached = $6`,
			k.Site.Placement, p.Table, p.Name, p.Partition, Found, detached, store.At(tx.Now())); err != nil {
			return err
		}
		if role := writer.RoleOf(p.Table); role == writer.Index || role == writer.Counted && detached {
			if err := k.voidLoad(ctx, tx); err != nil {
				return err
			}
		}
		return publish(ctx, tx, k.Site.Placement)
	})
}

// Count takes every part that is Found to Counted.
func (k Keeper) Count(ctx context.Context) error {
	for {
		parts, err := k.Parts(ctx)
		i := slices.IndexFunc(parts, func(p Part) bool { return p.State == Found })
		if err != nil || i < 0 {
			return err
		}
		if err := store.UnlessOvertaken(k.count(ctx, parts[i])); err != nil {
			return err
		}
	}
}

func (k Keeper) count(ctx context.Context, p Part) error {
	if p.Detached {
		// No reader opens a placement without its canaries.
		if err := k.Site.Reseed(ctx, p.TableName); err != nil {
			return err
		}
	} else if p.TableName == "silver" {
		if err := k.endLoad(ctx); err != nil {
			return err
		}
	}
	months, err := k.monthsOf(ctx, p)
	if err != nil {
		return err
	}
	for _, m := range months {
		short, _, err := k.Compare(ctx, m)
		if err != nil {
			return err
		}
		for _, cell := range short {
			p.Holders.V = append(p.Holders.V, Holder{Cell: cell})
		}
	}
	if role := p.Role(); role == writer.Counted || role == writer.Log {
		leaving, err := k.leaving(ctx)
		if err != nil {
			return err
		}
		for _, projectID := range leaving {
			p.Holders.V = append(p.Holders.V, Holder{Cell: Cell{ProjectID: projectID, Class: Undated}})
		}
	}
	p.State = Counted
	return k.Set.DB.Tx(ctx, func(tx *store.Tx) error { return p.Save(ctx, tx, Found) })
}

// leaving returns the projects that have been deleted or moved away, and whose rows may still be here. No census counts those.
func (k Keeper) leaving(ctx context.Context) ([]string, error) {
	moved, err := store.All[string](ctx, k.Set.DB, `SELECT p.id FROM projects p JOIN moves m ON m.tenant_id = p.tenant_id WHERE leftover = $1`, k.Site.Placement)
	if err != nil {
		return nil, err
	}
	deleted, err := store.All[store.JSON[[]string]](ctx, k.Set.DB, `SELECT project_ids FROM deletions WHERE finished_at = 0`)
	for _, projects := range deleted {
		moved = append(moved, projects.V...)
	}
	return moved, err
}

// endLoad sees to it that a load with rows in a broken part either has been counted, or looks at silver again once
// the part is gone. No other load begins while the part is Found.
func (k Keeper) endLoad(ctx context.Context) error {
	began := time.Now()
	if err := jobs.Poll(ctx, 20*time.Millisecond, func() (bool, error) {
		idle, err := store.Get[bool](ctx, k.Set.DB, `SELECT claimed_seq = loaded_seq FROM loader_state WHERE placement = $1`, k.Site.Placement)
		return idle || time.Since(began) > loadPatience, err
	}); err != nil {
		return err
	}
	return k.Set.DB.Tx(ctx, func(tx *store.Tx) error { return k.voidLoad(ctx, tx) })
}

// monthsOf returns the groups of cells that may have had events in a part.
func (k Keeper) monthsOf(ctx context.Context, p Part) (months []writer.Month, err error) {
	if p.Role() != writer.Counted {
		return nil, nil
	}
	counted, err := store.Get[bool](ctx, k.Set.DB, `SELECT counted FROM placements WHERE name = $1`, k.Site.Placement)
	if !counted {
		months = append(months, Cell{Class: Undated}.Month())
	}
	if err != nil || p.TableName == "totals" {
		return append(months, Cell{Class: Totals}.Month()), err
	}
	all, err := Months(ctx, k.Set.DB, k.Site)
	for i := 0; err == nil && i < len(all); i++ {
		var partition string
		// ClickHouse cannot tell the partition of a part whose name is damaged.
		if partition, err = k.Site.PartitionOf(ctx, all[i]); partition == p.PartitionID || p.PartitionID == "" {
			months = append(months, all[i])
		}
	}
	return months, err
}
