package exports

import (
	"context"
	"encoding/json"
	"time"

	"peerlens/auth"
	"peerlens/internal/problem"
	"peerlens/query"
)

const (
	pageSize = 1000
	// maxPage bounds the rows that one request can make the warehouse skip. A cursor has no such bound.
	maxPage = 10_000
)

// Page is one page of a JSON pull.
type Page struct {
	Events    []*Event `json:"events"`
	Page      int      `json:"page"`
	PageSize  int      `json:"pageSize"`
	Total     int64    `json:"total"`
	Truncated bool     `json:"truncated"`
	// NextCursor is nil on the last page.
	NextCursor *string `json:"nextCursor"`
}

// cursor is all that the next page needs. It pins the range and the stored events as they were on the first.
type cursor struct {
	Number    int
	To        time.Time
	Through   uint64
	Total     int64
	Truncated bool
	After     query.Place
}

// PullPage returns a page of a range by its number, from 1.
func (s *Service) PullPage(ctx context.Context, p auth.Principal, projectID string, during query.Range, number int) (*Page, error) {
	if number < 1 || number > maxPage {
		return nil, s.query.RefusePull(ctx, p, projectID, problem.Invalid("page must be from 1 to %d; go on from there with cursor.", maxPage))
	}
	return s.page(ctx, p, projectID, during, query.Page{Skip: int64(number-1) * pageSize}, cursor{Number: number})
}

// PullNext returns the page that an earlier one's NextCursor points to.
func (s *Service) PullNext(ctx context.Context, p auth.Principal, projectID, sealed string) (*Page, error) {
	var c cursor
	if text, err := s.keys.Unseal(cursorOwner(projectID), sealed); err != nil || json.Unmarshal([]byte(text), &c) != nil {
		return nil, s.query.RefusePull(ctx, p, projectID, problem.Invalid("cursor must be the nextCursor of a pull of this project."))
	}
	rest := query.Range{From: time.UnixMilli(c.After.OccurredAt).UTC().Format(time.RFC3339Nano), To: c.To.Format(time.RFC3339Nano)}
	return s.page(ctx, p, projectID, rest, query.Page{After: &c.After}, c)
}

func cursorOwner(projectID string) string { return "cursor of " + projectID }

func (s *Service) page(ctx context.Context, p auth.Principal, projectID string, during query.Range, part query.Page, c cursor) (*Page, error) {
	part.Size = pageSize + 1
	selection := query.Selection{Range: during, Format: "json", Through: c.Through, Limiter: s.pages}
	if c.Number == 1 {
		selection.Limiter = s.pulls
	}
	rows, extent, err := s.query.PageRows(ctx, p, projectID, selection, part)
	if err != nil {
		return nil, err
	}
	page := &Page{
		Events: []*Event{}, Page: c.Number, PageSize: pageSize,
		Total: max(c.Total, extent.Total), Truncated: c.Truncated || extent.Truncated,
	}
	for i := range min(len(rows), pageSize) {
		page.Events = append(page.Events, (*Event)(&rows[i]))
	}
	if len(rows) <= pageSize {
		return page, nil
	}
	last := rows[pageSize-1]
	next, err := json.Marshal(cursor{
		Number: c.Number + 1, To: extent.To.UTC(), Through: extent.Through, Total: page.Total, Truncated: page.Truncated,
		After: query.Place{OccurredAt: last.OccurredAt, EventID: last.ID},
	})
	page.NextCursor = new(s.keys.Seal(cursorOwner(projectID), string(next)))
	return page, err
}
