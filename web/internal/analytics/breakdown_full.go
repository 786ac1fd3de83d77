package analytics

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"peerlens/query"
	"peerlens/web/internal/page"
)

const (
	// listParameter names the list that a board's address opens in full. q searches it, and rows lengthens it.
	listParameter = "list"
	listRows      = 200
)

// fullList is one of a board's lists on a page of its own.
type fullList struct {
	shownAnswer
	breakdown
	// from is the title of its board, and rows how many it shows.
	from string
	rows int
}

func showList(r *page.Request, v page.View, from string, b breakdown) error {
	rows, _ := strconv.Atoi(v.Params.Get("rows"))
	l, q, search := fullList{breakdown: b, from: from, rows: min(max(rows, listRows), query.MaxRows)}, b.question(v), v.Params.Get("q")
	q.Limit = r.Rows(l.rows, query.MaxRows)
	// Queries are stored in lower case. Other values may read differently on a page, so they are searched here.
	if search != "" && b.field == "query" {
		q.Filters = append(q.Filters, query.Filter{Field: b.field, Op: "contains", Value: search})
	} else if search != "" {
		q.Limit = query.MaxRows
	}
	found, err := askWhole(r, q)
	if err != nil {
		return err
	} else if other, again := b.reranked(found); again {
		return showList(r, v, from, other)
	}
	if l.shownAnswer = (shownAnswer{l.board(v), found.Question, found.Answer}); search != "" && b.field != "query" {
		l.Rows = slices.DeleteFunc(l.Rows, func(row query.Row) bool { return !mentions(fmt.Sprint(row[b.field], "\n", l.groupLabel(row)), search) })
	}
	if r.WantsCSV() != "" {
		return r.SendAnswer(b.file(), found.Question, found.Answer)
	}
	return r.Page(http.StatusOK, b.title, fullListPage(r, v, l))
}

// board returns the view of the page that the list belongs to.
func (l fullList) board(v page.View) page.View { return v.With(listParameter).With("q").With("rows") }
