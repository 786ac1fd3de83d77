package analytics

import (
	"cmp"
	"slices"
	"strings"

	"peerlens/internal/core/metric"
	"peerlens/internal/core/problem"
	"peerlens/internal/core/say"
	"peerlens/query"
	"peerlens/web/internal/page"
	"peerlens/web/ui"
)

// trendFile names the download of a board's chart.
const trendFile = "trend"

// board is a page of key numbers, a chart of one of them, and ranked lists.
type board struct {
	page.View
	keyMetrics []string
	// metric is the one that is charted.
	metric     string
	breakdowns []breakdown
	// totals holds events, and every key metric but revenue, which needs a currency.
	totals, trend reading
	// lists holds a card for each of breakdowns.
	lists []ranking
}

// boarding serves a board or, with the parameter list or a download of one, one of its lists in full.
func boarding(title string, keyMetrics []string, breakdowns []breakdown, show func(*page.Request, *board) error) page.Handler {
	return viewing(title, func(r *page.Request, v page.View) error {
		name := cmp.Or(r.WantsCSV(), v.Params.Get(listParameter))
		if i := slices.IndexFunc(breakdowns, func(b breakdown) bool { return b.file() == name }); i >= 0 {
			return showList(r, v, title, breakdowns[i])
		}
		b := &board{View: v, keyMetrics: keyMetrics, metric: cmp.Or(v.Params.Get("metric"), keyMetrics[0]), breakdowns: breakdowns}
		if !slices.Contains(keyMetrics, b.metric) {
			return problem.Invalid("The metric must be one of %s.", strings.Join(keyMetrics, ", "))
		}
		return show(r, b)
	})
}

// askBoard fills in the totals and the lists, and answers the page's own questions with the same read.
func askBoard(r *page.Request, b *board, own ...asked) error {
	totals := b.Question("events")
	totals.Metrics = append(totals.Metrics, slices.DeleteFunc(slices.Clone(b.keyMetrics), func(name string) bool { return name == metric.Revenue || name == "events" })...)
	totals.Compare = true
	all, lists := append(own, asked{&b.totals, totals}), make([]reading, len(b.breakdowns))
	for i, list := range b.breakdowns {
		all = append(all, asked{&lists[i], list.question(b.View)})
	}
	if err := askAll(r, all...); err != nil {
		return err
	}
	for i, list := range b.breakdowns {
		list, again := list.reranked(lists[i])
		if again {
			if err := askAll(r, asked{&lists[i], list.question(b.View)}); err != nil {
				return err
			}
		}
		b.lists = append(b.lists, list.rank(b.View, lists[i]))
	}
	return nil
}

// downloadBoard sends one of the page's own files.
func downloadBoard(r *page.Request, files map[string]query.Question) error {
	q, ok := files[r.WantsCSV()]
	if !ok {
		return problem.NotFound("table")
	}
	file, err := askWhole(r, q)
	if err != nil {
		return err
	}
	return r.SendAnswer(r.WantsCSV(), file.Question, file.Answer)
}

func (b *board) trendQuestion() query.Question {
	q := b.Question(b.metric)
	q.Interval, q.Compare = b.Interval(), true
	return q
}

// blank says that there is nothing to show: no events, or a filter on a field that may not be read.
func (b *board) blank() bool {
	return len(b.totals.Rows) == 0 || amount(b.totals.Rows[0], "events") == 0
}

// searchless says that none of the range's events is a search. Under a filter, that tells nothing of their names.
func (b *board) searchless() bool {
	searches := b.totals.Rows[0].Number("searches")
	return len(b.Filters) == 0 && searches != nil && *searches == 0
}

func (b *board) keyNumbers(r *page.Request) (stats []ui.Stat) {
	for _, name := range b.keyMetrics {
		m := say.Metrics[name]
		now, before := b.totals.Rows[0].Number(name), b.totals.Before(0).Number(name)
		stat := ui.Stat{
			Label: m.Label, Help: m.Help, Href: b.With("metric", name).Href(), Current: name == b.metric,
			Value: m.Format.Or(now, ""), Change: m.Format.Change(now, before, m.LowerIsBetter),
		}
		if now != nil && before != nil && *now != *before {
			stat.Why = whyHref(r, b.View, name)
		}
		b.totals.explain(&stat, name)
		stats = append(stats, stat)
	}
	return stats
}

// calls lists the questions that were answered, with the page's own after the chart's.
func (b *board) calls(own ...page.APICall) []page.APICall {
	calls := append([]page.APICall{b.totals.call("Key numbers"), b.trend.call("Chart")}, own...)
	for i, list := range b.lists {
		calls = append(calls, list.asked.call(b.breakdowns[i].title))
	}
	return slices.DeleteFunc(calls, func(call page.APICall) bool { return call.Body == nil })
}
