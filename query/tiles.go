package query

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"peerlens/auth"
	"peerlens/internal/core/event"
	"peerlens/internal/core/problem"
	"peerlens/query/internal/reader"
)

const actionTiles = "query.dashboard"

// Tile is one question of any kind. Exactly one is set, and it has no range of its own.
type Tile struct {
	Query     *Question  `json:"query,omitempty"`
	Funnel    *Funnel    `json:"funnel,omitempty"`
	Retention *Retention `json:"retention,omitempty"`
	Paths     *Paths     `json:"paths,omitempty"`
}

// TileAnswer has the answer of the tile's kind, or else a Refusal that leaves the other tiles standing.
type TileAnswer struct {
	Query     *Answer          `json:"query,omitempty"`
	Funnel    *FunnelAnswer    `json:"funnel,omitempty"`
	Retention *RetentionAnswer `json:"retention,omitempty"`
	Paths     *PathsAnswer     `json:"paths,omitempty"`
	Refusal   *Refusal         `json:"refusal,omitempty"`
}

// Refusal is the code and the sentence of a problem.
type Refusal = Reason

// Under returns the tile with a range, and with more filters.
func (t Tile) Under(during Range, filters []Filter) Tile {
	switch {
	case t.Query != nil:
		t.Query = new(*t.Query)
		t.Query.Range, t.Query.Filters = during, slices.Concat(t.Query.Filters, filters)
	case t.Funnel != nil:
		t.Funnel = new(*t.Funnel)
		t.Funnel.Range, t.Funnel.Filters = during, slices.Concat(t.Funnel.Filters, filters)
	case t.Retention != nil:
		t.Retention = new(*t.Retention)
		t.Retention.Range, t.Retention.Filters = during, slices.Concat(t.Retention.Filters, filters)
	case t.Paths != nil:
		t.Paths = new(*t.Paths)
		t.Paths.Range, t.Paths.Filters = during, slices.Concat(t.Paths.Filters, filters)
	}
	return t
}

// Check returns what is wrong with the tile, whatever the project.
func (t Tile) Check() error {
	_, err := t.check()
	return err
}

// checkedTile has either a question, or a function that asks its steps.
type checkedTile struct {
	shape    map[string]any
	question *checked
	ask      func(context.Context, *scope, *TileAnswer) error
}

func (t Tile) check() (c checkedTile, err error) {
	var ranges []Range
	if t.Query != nil {
		q, invalid := t.Query.check()
		if invalid == nil && cmp.Or(t.Query.Purpose, event.PartnerFacingAnalytics) != event.PartnerFacingAnalytics {
			invalid = problem.Invalid("A tile is read for the purpose %s.", event.PartnerFacingAnalytics)
		}
		c, err, ranges = checkedTile{shape: q.shape(), question: &q}, invalid, append(ranges, t.Query.Range)
	}
	if t.Funnel != nil {
		f, invalid := t.Funnel.check()
		c, err, ranges = stepsTile(f, func(a *TileAnswer) **FunnelAnswer { return &a.Funnel }), invalid, append(ranges, t.Funnel.Range)
	}
	if t.Retention != nil {
		r, invalid := t.Retention.check()
		c, err, ranges = stepsTile(r, func(a *TileAnswer) **RetentionAnswer { return &a.Retention }), invalid, append(ranges, t.Retention.Range)
	}
	if t.Paths != nil {
		p, invalid := t.Paths.check()
		c, err, ranges = stepsTile(p, func(a *TileAnswer) **PathsAnswer { return &a.Paths }), invalid, append(ranges, t.Paths.Range)
	}
	if len(ranges) != 1 {
		return c, problem.Invalid("A tile must have exactly one of query, funnel, retention and paths.")
	} else if ranges[0] != (Range{}) {
		return c, problem.Invalid("A tile has no range or time zone of its own, since the dashboard gives all tiles one.")
	}
	return c, err
}

func stepsTile[T any](s steps[T], place func(*TileAnswer) **T) checkedTile {
	return checkedTile{shape: s.shape(), ask: func(ctx context.Context, sc *scope, a *TileAnswer) (err error) {
		*place(a), err = s.ask(ctx, sc)
		return err
	}}
}

// AskTiles answers a dashboard's tiles with one read, under one range and some more filters.
func (s *Service) AskTiles(ctx context.Context, p auth.Principal, projectID string, during Range, filters []Filter, tiles []Tile) ([]TileAnswer, error) {
	lastStart := time.Now().Add(reader.Timeout)
	return s.askTiles(ctx, p, projectID, during, filters, tiles, func() bool { return time.Now().After(lastStart) }, (*scope).answer)
}

// askTiles reads each tile that has steps by itself, and the questions together. If those are refused together, it
// tries each by itself. It starts no read of a single tile once it is late.
func (s *Service) askTiles(ctx context.Context, p auth.Principal, projectID string, during Range, filters []Filter, tiles []Tile,
	late func() bool, answer func(*scope, context.Context, ...*asking) error,
) ([]TileAnswer, error) {
	_, invalid := checkFilters("filters", filters)
	checks, shapes, failures := make([]checkedTile, len(tiles)), make([]map[string]any, len(tiles)), make([]error, len(tiles))
	for i, t := range tiles {
		checks[i], failures[i] = t.Under(Range{}, filters).check()
		shapes[i] = checks[i].shape
	}
	return gated(ctx, s, p, s.stepsRead(actionTiles, projectID, during, map[string]any{"questions": shapes}, invalid), func(sc *scope) ([]TileAnswer, error) {
		answers, askings := make([]TileAnswer, len(tiles)), make([]*asking, len(tiles))
		inTime := func(read func() error) error {
			if late() {
				return problem.New(http.StatusUnprocessableEntity, "too_heavy", "The other tiles have used up the dashboard's time. Choose a shorter range, or fewer tiles.")
			}
			return read()
		}
		for i, c := range checks {
			if failures[i] == nil && c.question == nil {
				failures[i] = inTime(func() error { return c.ask(ctx, sc, &answers[i]) })
			} else if failures[i] == nil {
				if failures[i] = c.question.permit(sc); failures[i] == nil {
					askings[i] = newAsking(*c.question, sc, sc.asked)
				}
			}
			if failures[i] != nil && refusalOf(failures[i]) == nil {
				return nil, failures[i]
			}
		}
		err := answer(sc, ctx, slices.DeleteFunc(slices.Clone(askings), func(a *asking) bool { return a == nil })...)
		for i, a := range askings {
			if failed := err; a != nil {
				if err != nil && refusalOf(err) != nil { // which may be due to another tile
					a = newAsking(*checks[i].question, sc, sc.asked)
					failed = inTime(func() error { return answer(sc, ctx, a) })
				}
				answers[i].Query, failures[i] = a.answer, cmp.Or(failed, a.err)
			}
			if failures[i] != nil {
				if answers[i] = (TileAnswer{Refusal: refusalOf(failures[i])}); answers[i].Refusal == nil {
					return nil, failures[i]
				}
			}
		}
		sc.note("rows", len(answers))
		return answers, nil
	})
}

// refusalOf returns nil unless a change to the question could mend an error.
func refusalOf(err error) *Refusal {
	p := problem.From(err)
	if p.Status != http.StatusBadRequest && p.Status != http.StatusUnprocessableEntity && p.Code != "purpose_not_allowed" {
		return nil
	}
	return &Refusal{p.Code, p.Detail}
}
