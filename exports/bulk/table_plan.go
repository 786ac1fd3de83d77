package bulk

import (
	"context"
	"maps"
	"slices"
	"time"

	"peerlens/exports"
	"peerlens/exports/bulk/lake"
	"peerlens/internal/control/store"
	"peerlens/query"
)

// maxDayFiles is how many files late events may give a day before it is written again as one.
const maxDayFiles = 16

// tablePlan is what a run does to its table, besides adding its files.
type tablePlan struct {
	// Base is the run that made the version for which the plan is right.
	Base string `json:"base"`
	// Whole are the days whose files it replaces. Their new file, if they have rows, is of all of them and not just the new ones.
	Whole []store.Time `json:"whole"`
}

// planTable is listDays for a table. It plans what makes the table equal to a pull of everything.
func (s *Service) planTable(ctx context.Context, e Export) error {
	d, client, err := s.clientOf(ctx, e.DestinationID)
	if err != nil {
		return err
	}
	added, all, extent, err := s.countTable(ctx, e)
	if err != nil {
		return err
	}
	opening, cancel := context.WithTimeout(ctx, tableTimeout)
	defer cancel()
	t, err := s.openTable(opening, d, s.tableFolder(d, client))
	if err != nil {
		return err
	}
	if t.Run == e.ID {
		// Unless another server has overtaken this one, the run was queued in a backup and committed after it.
		return s.startOver(ctx, e)
	}
	return s.db.Tx(ctx, func(tx *store.Tx) error {
		// The place in the sequence, and the changes on record, say nothing of any other version than the one that was recorded.
		if t.Version > 0 && t.Run != d.TableRun || t.Lacks(exports.IcebergFields()) {
			if err := outdateTable(ctx, tx, d.ID); err != nil {
				return err
			}
		}
		changes, err := store.All[outdated](ctx, tx, `UPDATE bulk_outdated SET export_id = $2 WHERE destination_id = $1 RETURNING first_day, last_day`, d.ID, e.ID)
		if err != nil {
			return err
		}
		files, whole := chooseDays(t.Days, added, all, func(start store.Time) bool {
			return slices.ContainsFunc(changes, func(c outdated) bool { return c.FirstDay <= start && start <= c.LastDay })
		})
		if err := recordDays(ctx, tx, e, extent, files); err != nil {
			return err
		}
		_, err = tx.Exec(ctx, `UPDATE bulk_exports SET table_plan = $2 WHERE id = $1`, e.ID, store.JSON[tablePlan]{V: tablePlan{Base: t.Run, Whole: whole}})
		return err
	})
}

// countTable counts each day's new rows, and all of its rows, up to the same sequence number.
func (s *Service) countTable(ctx context.Context, e Export) (added, all []query.DayRows, extent query.Extent, err error) {
	selection := e.selection("export.count", 0, 0)
	selection.Incremental = true
	added, extent, err = s.query.CountDays(ctx, e.principal(), e.ProjectID, selection)
	if err != nil || selection.After == 0 {
		return added, added, extent, err
	}
	selection.After, selection.Through = 0, extent.Through
	all, _, err = s.query.CountDays(ctx, e.principal(), e.ProjectID, selection)
	return added, all, extent, err
}

// chooseDays appends to a day only if that is known to make it right. The counts also catch what nothing announces,
// such as a day that has left the plan's history or come back into it.
func chooseDays(held map[time.Time]lake.Day, added, all []query.DayRows, changed func(store.Time) bool) (files []query.DayRows, whole []store.Time) {
	news, gone := map[time.Time]int64{}, maps.Clone(held)
	for _, d := range added {
		news[d.Start] = d.Rows
	}
	for _, d := range all {
		has, more := held[d.Start], news[d.Start]
		delete(gone, d.Start)
		if has.Rows+more != d.Rows || has.Lost || changed(store.At(d.Start)) || more > 0 && has.Files() >= maxDayFiles {
			files, whole = append(files, d), append(whole, store.At(d.Start))
		} else if more > 0 {
			files = append(files, query.DayRows{Start: d.Start, Rows: more})
		}
	}
	for start := range gone {
		whole = append(whole, store.At(start))
	}
	return files, whole
}

// startOver puts a new run in the place of one whose table is not as it expects.
func (s *Service) startOver(ctx context.Context, e Export) error {
	return s.db.Tx(ctx, func(tx *store.Tx) error {
		if err := store.Swap(ctx, tx, `DELETE FROM bulk_exports WHERE id = $1 AND planned = $2 AND `+active, e.ID, e.Planned); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, `UPDATE bulk_destinations SET next_run_at = $2 WHERE id = $1`, e.DestinationID, store.At(tx.Now()))
		return err
	})
}
