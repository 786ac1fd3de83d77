package levels

import (
	"context"
	"math"
	"time"

	"peerlens/auth"
	"peerlens/internal/control/audit"
	"peerlens/internal/control/store"
	"peerlens/internal/core/problem"
)

const million = 1_000_000

// objective is a Target in whole numbers, so that a level which is just at its target is judged exactly.
type objective struct {
	// BudgetPPM is how many in a million measurements may be bad.
	BudgetPPM int64 `db:"budget_ppm"`
	LimitMS   int64 `db:"limit_ms"`
}

func within(badPercent float64, limit time.Duration) objective {
	return objective{int64(math.Round(badPercent * million / 100)), limit.Milliseconds()}
}

// Target is what a level aims for. A kind that has no use for a field leaves it nil.
type Target struct {
	// Share is the least share of good measurements or, for a Failure, the share that the bad ones must stay under.
	Share   *float64 `json:"share,omitempty"`
	LimitMS *int64   `json:"limit_ms,omitempty"`
}

func (d Definition) target(o objective) (t Target) {
	if d.Kind == Failure {
		t.Share = new(float64(o.BudgetPPM) / million)
	} else if d.Kind != Mean {
		t.Share = new(float64(million-o.BudgetPPM) / million)
	}
	if d.HasLimit() {
		t.LimitMS = &o.LimitMS
	}
	return t
}

// changed returns o with those fields of t that are set.
func (d Definition) changed(o objective, t Target) (objective, error) {
	switch {
	case t == Target{}:
		return o, problem.Invalid("Give share, limit_ms or both.")
	case t.Share != nil && d.Kind == Mean:
		return o, problem.Invalid("This level is a mean time, so it takes limit_ms and no share.")
	case t.LimitMS != nil && !d.HasLimit():
		return o, problem.Invalid("This level times nothing, so it takes share and no limit_ms.")
	case t.LimitMS != nil && (*t.LimitMS < 1 || *t.LimitMS > longest.Milliseconds()):
		return o, problem.Invalid("The limit must be from 1 ms to 366 days.")
	case t.LimitMS != nil:
		o.LimitMS = *t.LimitMS
	}
	if t.Share == nil {
		return o, nil
	}
	parts, allowed := *t.Share*million, "from 0.000001 to 0.5, which is 0.0001% to 50%"
	if d.Kind != Failure {
		parts, allowed = million-parts, "from 0.5 to 0.999999, which is 50% to 99.9999%"
	}
	whole := math.Round(parts)
	if usable := whole >= 1 && whole <= million/2; !usable {
		return o, problem.Invalid("The target's share must be %s. A level needs some error budget.", allowed)
	} else if math.Abs(parts-whole) > 1e-6 {
		return o, problem.Invalid("The target's share can have at most 6 decimal places, or 4 as a percentage.")
	}
	o.BudgetPPM = int64(whole)
	return o, nil
}

// objectives returns the one in force for each level.
func objectives(ctx context.Context, q store.Querier) (map[string]objective, error) {
	rows, err := store.All[struct {
		Level     string
		BudgetPPM int64 `db:"budget_ppm"`
		LimitMS   int64 `db:"limit_ms"`
	}](ctx, q, `SELECT level, budget_ppm, limit_ms FROM level_objectives`)
	all := map[string]objective{}
	for _, d := range catalogue {
		all[d.ID] = d.usual
	}
	for _, row := range rows {
		all[row.Level] = objective{row.BudgetPPM, row.LimitMS}
	}
	return all, err
}

// SetTarget changes the fields of a level's target that are set. The whole window is then judged by the new target.
func (s *Service) SetTarget(ctx context.Context, p auth.Principal, id string, t Target) (Target, error) {
	return auth.Change(ctx, s.auth, p, auth.ManageTenants, "service_level.set_target", func(tx *store.Tx, r *audit.Record) (none Target, err error) {
		d, err := find(id)
		if err != nil {
			return none, err
		}
		all, err := objectives(ctx, tx)
		if err != nil {
			return none, err
		}
		o, err := d.changed(all[id], t)
		if err != nil {
			return none, err
		}
		r.Detail["level"], r.Detail["budget_ppm"], r.Detail["limit_ms"] = id, o.BudgetPPM, o.LimitMS
		_, err = tx.Exec(ctx, `INSERT INTO level_objectives (level, budget_ppm, limit_ms) VALUES ($1, $2, $3)
			ON CONFLICT (level) DO UPDATE SET budget_ppm = excluded.budget_ppm, limit_ms = excluded.limit_ms`, id, o.BudgetPPM, o.LimitMS)
		return d.target(o), err
	})
}

// ResetTarget gives a level its default target again.
func (s *Service) ResetTarget(ctx context.Context, p auth.Principal, id string) (Target, error) {
	return auth.Change(ctx, s.auth, p, auth.ManageTenants, "service_level.reset_target", func(tx *store.Tx, r *audit.Record) (Target, error) {
		d, err := find(id)
		if err != nil {
			return Target{}, err
		}
		r.Detail["level"] = id
		_, err = tx.Exec(ctx, `DELETE FROM level_objectives WHERE level = $1`, id)
		return d.target(d.usual), err
	})
}
