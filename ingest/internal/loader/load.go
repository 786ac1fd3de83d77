package loader

import (
	"context"
	"encoding/base64"
	"math/big"

	"peerlens/internal/control/ledger"
	"peerlens/internal/control/store"
	"peerlens/internal/core/event"
	"peerlens/internal/warehouse/days"
)

// The most that one load takes, unless a single batch is larger.
const (
	maxLoadBatches = 4000
	maxLoadEvents  = 60_000
	maxLoadBytes   = 48 << 20
)

// state is a row of loader_state.
type state struct {
	Placement                                    string
	ClaimedSeq, LoadedSeq, SeenSeq, ForgottenSeq uint64
	Arrivals, Damages                            int64
	// Halted says that a broken part has left the index of seen ids short, or that nobody knows yet what one held.
	Halted bool
}

func readState(ctx context.Context, q store.Querier, placement string) (state, error) {
	return store.Get[state](ctx, q, `SELECT placement, claimed_seq, loaded_seq, seen_seq, forgotten_seq, arrivals, damages,
		EXISTS (SELECT 1 FROM broken_parts WHERE placement = $1
			AND (table_name = 'silver' AND state = 'found' OR table_name = 'seen' AND state IN ('found', 'counted'))) AS halted
		FROM loader_state WHERE placement = $1`, placement)
}

// batch is a row of the table batches.
type batch struct {
	ID, TenantID, ProjectID string
	ReceivedAt              store.Time
	Events, Bytes, FirstSeq uint64
	ledger.Terms
}

func (b batch) size() (events, bytes uint64) { return b.Events, b.Bytes }

// oneLoad returns as many of the first batches as one load takes, and whether others may be waiting.
// The caller has asked for at most maxLoadBatches.
func oneLoad[B any](waiting []B, size func(B) (events, bytes uint64)) (taken []B, more bool) {
	var events, bytes uint64
	for i, b := range waiting {
		e, n := size(b)
		if events, bytes = events+e, bytes+n; i > 0 && (events > maxLoadEvents || bytes > maxLoadBytes) {
			return waiting[:i], true
		}
	}
	return waiting, len(waiting) == maxLoadBatches
}

const selectUnloaded = `SELECT id, tenant_id, project_id, received_at, events, bytes, first_seq, browser, plan_since
	FROM batches WHERE NOT loaded AND placement = $1 `

const underRepair = `SELECT project_id FROM holdings WHERE missing > 0 AND NOT lost AND project_id IN (SELECT id FROM projects)`

// load is the batches of a placement whose sequence numbers are above after and up to through.
// Some numbers between the two may be other placements'.
type load struct {
	placement      string
	batches        []batch
	after, through uint64
	// damages is the state's count when the load was taken up. If that rises, the load starts again.
	damages int64
	// lost counts, by batch, the events that a broken part of bronze has taken with it.
	lost map[string]int64
	// resumed says that an earlier attempt may have inserted some of it.
	resumed bool
	// more says that other batches may be waiting.
	more bool
}

func (l *load) events() (events uint64) {
	for _, b := range l.batches {
		events += b.Events
	}
	return events
}

// claim returns the unfinished load if there is one, and otherwise starts a new one, which may be empty.
// A project's batches wait while its events are being repaired, since a repeat of a missing one would pass for new.
func claim(ctx context.Context, db *store.DB, s state) (l *load, err error) {
	l = &load{placement: s.Placement, after: s.LoadedSeq, through: s.ClaimedSeq, damages: s.Damages, lost: map[string]int64{}}
	if l.through > l.after {
		// It also waits for a broken part to be taken out, since rows of its own may be in there.
		if held, err := store.Get[bool](ctx, db, `SELECT EXISTS (SELECT 1 FROM batches WHERE NOT loaded AND placement = $1 AND first_seq > 0
				AND project_id IN (`+underRepair+`))
			OR EXISTS (SELECT 1 FROM broken_parts WHERE placement = $1 AND table_name = 'silver' AND NOT detached)`, l.placement); err != nil || held {
			return l, err
		}
		// From now on whoever claimed it cannot put it back.
		if err := db.Tx(ctx, func(tx *store.Tx) error {
			return store.Swap(ctx, tx, `UPDATE loader_state SET resumed_seq = $2 WHERE placement = $1 AND claimed_seq = $2`, l.placement, l.through)
		}); err != nil {
			return l, err
		}
		l.resumed, l.more = true, true
		l.batches, err = store.All[batch](ctx, db, selectUnloaded+`AND first_seq > $2 AND first_seq <= $3 ORDER BY first_seq`, l.placement, l.after, l.through)
		return l, err
	}
	waiting, err := store.All[batch](ctx, db, selectUnloaded+`AND buffer_records = 0 AND project_id NOT IN (`+underRepair+`)
		AND NOT (cold AND (SELECT cold_outage <> '' FROM placements WHERE name = $1)) ORDER BY id LIMIT $2`, l.placement, maxLoadBatches)
	if err != nil || len(waiting) == 0 {
		return l, err
	}
	l.batches, l.more = oneLoad(waiting, batch.size)
	return l, db.Tx(ctx, func(tx *store.Tx) error { return l.number(ctx, tx) })
}

// number gives the batches the next sequence numbers.
func (l *load) number(ctx context.Context, tx *store.Tx) (err error) {
	events := l.events()
	if l.through, err = store.Get[uint64](ctx, tx, `UPDATE sequence SET last_seq = last_seq + $1 RETURNING last_seq`, events); err != nil {
		return err
	}
	if err := store.Swap(ctx, tx, `UPDATE loader_state SET claimed_seq = $3 WHERE placement = $1 AND claimed_seq = $2 AND damages = $4`,
		l.placement, l.after, l.through, l.damages); err != nil {
		return err
	}
	next := l.through - events + 1
	for i, b := range l.batches {
		if err := tx.Put(ctx, `UPDATE batches SET first_seq = $2 WHERE id = $1 AND first_seq = 0`, b.ID, next); err != nil {
			return err
		}
		l.batches[i].FirstSeq, next = next, next+b.Events
	}
	numbered, err := store.Get[int](ctx, tx, `SELECT count(*) FROM batches WHERE first_seq BETWEEN $1 AND $2`, l.batches[0].FirstSeq, l.through)
	if err == nil && numbered != len(l.batches) {
		return store.ErrOvertaken
	}
	return err
}

func (l *load) stillOpen(ctx context.Context, db *store.DB) error {
	s, err := readState(ctx, db, l.placement)
	if err == nil && (s.LoadedSeq != l.after || s.Damages != l.damages) {
		return store.ErrOvertaken
	}
	return err
}

// finish records that the stored events, which are in the order of Seq, are in silver and the others were repeats.
func (l *load) finish(ctx context.Context, by *Loader, stored []*event.Event) error {
	tally, repeats := ledger.Tally{}, map[string]string{}
	rest, parts := stored, ledger.Parts{}
	for _, b := range l.batches {
		var dropped big.Int
		var kept int64
		for i := range b.Events {
			if len(rest) > 0 && rest[0].Seq == b.FirstSeq+i {
				rest, kept = rest[1:], kept+1
			} else {
				dropped.SetBit(&dropped, int(i), 1)
			}
		}
		if dropped.Sign() != 0 {
			repeats[b.ID] = base64.StdEncoding.EncodeToString(dropped.Bytes())
		}
		tally.Add(b.TenantID, b.ProjectID, b.ReceivedAt, ledger.Stored, kept)
		tally.Add(b.TenantID, b.ProjectID, b.ReceivedAt, ledger.Repeats, int64(b.Events)-kept-l.lost[b.ID])
		tally.Add(b.TenantID, b.ProjectID, b.ReceivedAt, ledger.Rejected+lostCode, l.lost[b.ID])
		parts.Add(b.TenantID, b.ReceivedAt, b.Terms, kept)
	}
	return by.db.Tx(ctx, func(tx *store.Tx) error {
		if err := store.Swap(ctx, tx, `UPDATE loader_state SET loaded_seq = $3 WHERE placement = $1 AND loaded_seq = $2 AND damages = $4`,
			l.placement, l.after, l.through, l.damages); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, `UPDATE batches SET loaded = TRUE WHERE first_seq BETWEEN $1 AND $2`, l.batches[0].FirstSeq, l.through); err != nil {
			return err
		}
		for id, bitmap := range repeats {
			if err := tx.Put(ctx, `UPDATE batches SET repeats = $2 WHERE id = $1`, id, bitmap); err != nil {
				return err
			}
		}
		if err := l.noteHoldings(ctx, tx, stored); err != nil {
			return err
		}
		if err := days.NoteStored(ctx, tx, stored); err != nil {
			return err
		}
		if err := by.noteConsents(ctx, tx, l, stored); err != nil {
			return err
		}
		if err := parts.Write(ctx, tx); err != nil {
			return err
		}
		return tally.Write(ctx, tx)
	})
}
