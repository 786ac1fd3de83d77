package audit

import (
	"cmp"
	"context"
	"math"

	"peerlens/internal/problem"
	"peerlens/internal/store"
)

const (
	defaultPage = 100
	maxPage     = 1000
)

// Selection picks a page of one chain.
type Selection struct {
	Chain string
	// ProjectID, if set, keeps only that project's entries.
	ProjectID string
	// Before, if set, keeps only entries with a lower number.
	Before int64
	// Limit is the page's size, or 0 for the default.
	Limit int64
}

// Page is some of a chain's entries, newest first.
type Page struct {
	Entries []Entry `json:"entries"`
	// NextBefore selects the next page. It is nil on the last.
	NextBefore *int64 `json:"next_before"`
}

// List reads a page. It checks no rights: callers go through package auth.
func (l *Log) List(ctx context.Context, s Selection) (Page, error) {
	limit := cmp.Or(s.Limit, defaultPage)
	if limit < 1 || limit > maxPage {
		return Page{}, problem.Invalid("The limit must be from 1 to %d.", maxPage)
	}
	entries, err := store.All[Entry](ctx, l.db, `SELECT chain, seq, time, actor, action, purpose, outcome, project_id, detail, hash
		FROM audit_entries WHERE chain = $1 AND seq < $2 AND ($3 = '' OR project_id = $3) ORDER BY seq DESC LIMIT $4`,
		s.Chain, cmp.Or(s.Before, math.MaxInt64), s.ProjectID, limit+1)
	if err != nil || int64(len(entries)) <= limit {
		return Page{Entries: entries}, err
	}
	return Page{Entries: entries[:limit], NextBefore: &entries[limit-1].Seq}, nil
}
