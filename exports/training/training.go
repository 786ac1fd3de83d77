// Package training keeps the training sets of the staff role ml, and sends them as Parquet.
//
// A stored set is only a definition. Each download makes the rows afresh through package query, so there is no file
// that an erasure, a change of consent or an opt-out would have to reach.
package training

import (
	"cmp"
	"context"
	"time"

	"peerlens/auth"
	"peerlens/internal/control/audit"
	"peerlens/internal/control/jobs"
	"peerlens/internal/control/journal"
	"peerlens/internal/control/store"
	"peerlens/internal/core/event"
	"peerlens/internal/core/problem"
	"peerlens/query"
)

// A set lasts for UsualDays, unless it asks for another time of up to MaxDays. At most MaxSets are kept.
const (
	UsualDays = 30
	MaxDays   = 90
	MaxSets   = 100
)

// Service keeps the sets. All who have the role ml share them.
type Service struct {
	db    *store.DB
	audit *audit.Log
	auth  *auth.Service
	query *query.Service
}

// New returns the service.
func New(db *store.DB, trail *audit.Log, a *auth.Service, q *query.Service) *Service {
	return &Service{db: db, audit: trail, auth: a, query: q}
}

// NewSet asks for a set.
type NewSet struct {
	// Name is by default made from the range.
	Name string `json:"name"`
	query.Training
	ExpiresInDays *int `json:"expires_in_days"`
}

// Set is a stored definition.
type Set struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	query.Training
	// TrainingSize is what it held when it was made.
	query.TrainingSize
	CreatedBy string     `json:"created_by"`
	CreatedAt store.Time `json:"created_at"`
	ExpiresAt store.Time `json:"expires_at"`
}

// Create stores a set, if it has any rows.
func (s *Service) Create(ctx context.Context, p auth.Principal, n NewSet) (Set, error) {
	set, err := n.describe(s.db.Now())
	if err == nil {
		// Counting can take long, so a set for which there is no room is refused first.
		err = checkRoom(ctx, s.db, s.db.Now())
	}
	if err != nil {
		return Set{}, s.query.Refuse(ctx, p, query.TrainingRequest, "", err)
	}
	if set.TrainingSize, err = s.query.TrainingSize(ctx, p, set.Training); err != nil {
		return Set{}, err
	}
	return auth.Change(ctx, s.auth, p, auth.MakeTrainingSets, "training_set.create", func(tx *store.Tx, r *audit.Record) (Set, error) {
		if err := checkRoom(ctx, tx, tx.Now()); err != nil {
			return Set{}, err
		}
		set.ID, set.CreatedBy = store.NewID("set"), p.Actor()
		r.Purpose, r.Detail["set"], r.Detail["from"], r.Detail["to"], r.Detail["expires_at"] = event.MLTraining, set.ID, set.From, set.To, set.ExpiresAt
		return set, tx.Put(ctx, `INSERT INTO training_sets (id, name, definition, size, created_by, created_at, expires_at) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
			set.ID, set.Name, store.JSON[query.Training]{V: set.Training}, store.JSON[query.TrainingSize]{V: set.TrainingSize}, set.CreatedBy, set.CreatedAt, set.ExpiresAt)
	})
}

func (n NewSet) describe(now time.Time) (set Set, err error) {
	days := *cmp.Or(n.ExpiresInDays, new(UsualDays))
	if days < 1 || days > MaxDays {
		return set, problem.Invalid("expires_in_days must be from 1 to %d.", MaxDays)
	}
	if set.Training, err = n.Dated(now); err != nil {
		return set, err
	}
	set.Fields, set.CreatedAt, set.ExpiresAt = append([]string{}, n.Fields...), store.At(now), store.At(now.Add(time.Duration(days)*24*time.Hour))
	set.Name, err = store.CleanName(cmp.Or(n.Name, "Searches from "+set.From))
	return set, err
}

func checkRoom(ctx context.Context, q store.Querier, now time.Time) error {
	kept, err := store.Get[int](ctx, q, `SELECT count(*) FROM training_sets WHERE expires_at > $1`, store.At(now))
	if kept >= MaxSets {
		return problem.Conflict("limit_reached", "At most %d training sets are kept. Delete one first.", MaxSets)
	}
	return err
}

// stored is a row of training_sets.
type stored struct {
	ID, Name, CreatedBy  string
	Definition           store.JSON[query.Training]
	Size                 store.JSON[query.TrainingSize]
	CreatedAt, ExpiresAt store.Time
}

func (r stored) set() Set {
	return Set{r.ID, r.Name, r.Definition.V, r.Size.V, r.CreatedBy, r.CreatedAt, r.ExpiresAt}
}

// selectSets selects those that have not expired at $1.
const selectSets = `SELECT id, name, definition, size, created_by, created_at, expires_at FROM training_sets WHERE expires_at > $1`

func find(ctx context.Context, q store.Querier, now time.Time, id string) (Set, error) {
	found, err := store.Find[stored](ctx, q, "training set", selectSets+` AND id = $2`, store.At(now), id)
	return found.set(), err
}

// List returns the sets, the newest first.
func (s *Service) List(ctx context.Context, p auth.Principal) ([]Set, error) {
	if err := s.auth.Allow(ctx, p, auth.MakeTrainingSets, "training_set.list"); err != nil {
		return nil, err
	}
	rows, err := store.All[stored](ctx, s.db, selectSets+` ORDER BY created_at DESC, id`, store.At(s.db.Now()))
	sets := make([]Set, len(rows))
	for i, row := range rows {
		sets[i] = row.set()
	}
	return sets, err
}

// Get returns a set.
func (s *Service) Get(ctx context.Context, p auth.Principal, id string) (Set, error) {
	if err := s.auth.Allow(ctx, p, auth.MakeTrainingSets, "training_set.get"); err != nil {
		return Set{}, err
	}
	return find(ctx, s.db, s.db.Now(), id)
}

var deleteSet = journal.NewStatement("training_set.delete", `DELETE FROM training_sets WHERE id = $1`)

// Delete removes a set, which also ends its downloads.
func (s *Service) Delete(ctx context.Context, p auth.Principal, id string) error {
	_, err := auth.Change(ctx, s.auth, p, auth.MakeTrainingSets, "training_set.delete", func(tx *store.Tx, r *audit.Record) (int64, error) {
		if _, err := find(ctx, tx, tx.Now(), id); err != nil {
			return 0, err
		}
		r.Detail["set"] = id
		return deleteSet.Exec(ctx, tx, id)
	})
	return err
}

// Job deletes the sets that have expired, which no call finds any more, and records that.
func (s *Service) Job() jobs.Job {
	return jobs.Job{Name: "training.expire", Every: 10 * time.Minute, Run: func(ctx context.Context) error {
		return s.db.Tx(ctx, func(tx *store.Tx) error {
			ids, err := store.All[string](ctx, tx, `DELETE FROM training_sets WHERE expires_at <= $1 RETURNING id`, store.At(tx.Now()))
			for i := 0; err == nil && i < len(ids); i++ {
				err = s.audit.AppendTx(ctx, tx, audit.Record{Chain: audit.Platform, Actor: "retention", Action: "training_set.expire", Detail: map[string]any{"set": ids[i]}})
			}
			return err
		})
	}}
}
