package loader

import (
	"context"
	"encoding/base64"
	"errors"
	"math/big"
	"time"

	"peerlens/internal/event"
	"peerlens/internal/gold"
	"peerlens/internal/ledger"
	"peerlens/internal/store"
)

// The most that one load takes, unless a single batch is larger.
const (
	maxLoadBatches = 1000
	maxLoadEvents  = 60_000
	maxLoadBytes   = 48 << 20
)

var errOvertaken = errors.New("another loader has taken over")

type state struct{ ClaimedSeq, LoadedSeq, SeenSeq, ForgottenSeq uint64 }

func readState(ctx context.Context, q store.Querier) (state, error) {
	return store.Get[state](ctx, q, `SELECT claimed_seq, loaded_seq, seen_seq, forgotten_seq FROM loader_state`)
}

// batch is a row of the table batches.
type batch struct {
	ID, TenantID, ProjectID string
	ReceivedAt              store.Time
	Events, Bytes, FirstSeq uint64
}

const selectBatches = `SELECT id, tenant_id, project_id, received_at, events, bytes, first_seq FROM batches `

// load is the batches that own the sequence numbers above after and up to through.
type load struct {
	batches        []batch
	after, through uint64
	// resumed says that an earlier attempt may have inserted some of it.
	resumed bool
	// more says that other batches may be waiting.
	more bool
}

// claim returns the unfinished load if there is one, and otherwise starts a new one, which may be empty.
func claim(ctx context.Context, db *store.DB, s state) (l *load, err error) {
	l = &load{after: s.LoadedSeq, through: s.ClaimedSeq}
	if l.through > l.after {
		l.resumed, l.more = true, true
		l.batches, err = store.All[batch](ctx, db, selectBatches+`WHERE first_seq > $1 AND first_seq <= $2 ORDER BY first_seq`, l.after, l.through)
		return l, err
	}
	waiting, err := store.All[batch](ctx, db, selectBatches+`WHERE first_seq = 0 ORDER BY id LIMIT $1`, maxLoadBatches)
	if err != nil || len(waiting) == 0 {
		return l, err
	}
	var size uint64
	for _, b := range waiting {
		if size += b.Bytes; len(l.batches) > 0 && (size > maxLoadBytes || l.through-l.after+b.Events > maxLoadEvents) {
			break
		}
		b.FirstSeq = l.through + 1
		l.through += b.Events
		l.batches = append(l.batches, b)
	}
	l.more = len(l.batches) < len(waiting) || len(waiting) == maxLoadBatches
	return l, db.Tx(ctx, func(tx *store.Tx) error {
		if err := swap(ctx, tx, `UPDATE loader_state SET claimed_seq = $2 WHERE claimed_seq = $1`, l.after, l.through); err != nil {
			return err
		}
		for _, b := range l.batches {
			if err := swap(ctx, tx, `UPDATE batches SET first_seq = $2 WHERE id = $1 AND first_seq = 0`, b.ID, b.FirstSeq); err != nil {
				return err
			}
		}
		return nil
	})
}

// swap runs an update that finds its row unless another loader got there first.
func swap(ctx context.Context, q store.Querier, update string, args ...any) error {
	changed, err := q.Exec(ctx, update, args...)
	if err == nil && changed == 0 {
		return errOvertaken
	}
	return err
}

func (l *load) stillOpen(ctx context.Context, db *store.DB) error {
	s, err := readState(ctx, db)
	if err == nil && s.LoadedSeq != l.after {
		return errOvertaken
	}
	return err
}

// finish records that the stored events, which are in the order of Seq, are in silver and the others were repeats.
func (l *load) finish(ctx context.Context, db *store.DB, stored []*event.Event) error {
	tally, repeats, lastSeq := ledger.Tally{}, map[string]string{}, map[string]uint64{}
	rest := stored
	for _, b := range l.batches {
		var dropped big.Int
		var kept int64
		for i := range b.Events {
			if len(rest) > 0 && rest[0].Seq == b.FirstSeq+i {
				lastSeq[b.ProjectID], rest, kept = rest[0].Seq, rest[1:], kept+1
			} else {
				dropped.SetBit(&dropped, int(i), 1)
			}
		}
		if dropped.Sign() != 0 {
			repeats[b.ID] = base64.StdEncoding.EncodeToString(dropped.Bytes())
		}
		tally.Add(b.TenantID, b.ProjectID, b.ReceivedAt, ledger.Stored, kept)
		tally.Add(b.TenantID, b.ProjectID, b.ReceivedAt, ledger.Repeats, int64(b.Events)-kept)
	}
	return db.Tx(ctx, func(tx *store.Tx) error {
		if err := swap(ctx, tx, `UPDATE loader_state SET loaded_seq = $2 WHERE loaded_seq = $1`, l.after, l.through); err != nil {
			return err
		}
		for id, bitmap := range repeats {
			if _, err := tx.Exec(ctx, `UPDATE batches SET repeats = $2 WHERE id = $1`, id, bitmap); err != nil {
				return err
			}
		}
		for project, seq := range lastSeq {
			if _, err := tx.Exec(ctx, `INSERT INTO project_activity (project_id, last_seq, stored_at) VALUES ($1, $2, $3)
				ON CONFLICT (project_id) DO UPDATE SET last_seq = $2, stored_at = $3`, project, seq, store.At(tx.Now())); err != nil {
				return err
			}
		}
		if err := gold.NoteStored(ctx, tx, stored); err != nil {
			return err
		}
		return tally.Write(ctx, tx)
	})
}

// Wait returns once every batch that was committed before the call is in silver, whichever process loads it.
func Wait(ctx context.Context, db *store.DB) error {
	const unloaded = `(SELECT id FROM batches WHERE first_seq = 0
		UNION ALL SELECT id FROM batches WHERE first_seq > (SELECT loaded_seq FROM loader_state)) AS unloaded`
	last, err := store.Get[string](ctx, db, `SELECT coalesce(max(id), '') FROM `+unloaded)
	if err != nil {
		return err
	}
	for {
		if left, err := store.Get[int](ctx, db, `SELECT count(*) FROM `+unloaded+` WHERE id <= $1`, last); err != nil || left == 0 {
			return err
		}
		time.Sleep(10 * time.Millisecond)
	}
}
