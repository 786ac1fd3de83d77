package web

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"peerlens/auth"
	"peerlens/internal/problem"
	"peerlens/query"
	"peerlens/web/ui"
)

// keyMetrics are the overview's numbers, in order. The parameter metric names the one that is charted.
var keyMetrics = []string{"searches", "actors", "conversions", revenue, "ctr", "conversion_rate", "no_results_rate", "latency_p95"}

// overview is the answers behind the overview page.
type overview struct {
	view
	metric string
	// totals holds every key metric but revenue.
	totals, trend *query.Answer
	// lists holds a card for each of overviewBreakdowns.
	lists []ranking
	// takings come busiest first, and shown is the one among the key numbers.
	takings []takings
	shown   takings
	// download is the address of the range's events, for those who may read them.
	download string
}

func (c *Console) showOverview(r *request) error {
	v, err := parseView(r)
	if err != nil {
		return err
	}
	o := &overview{view: v, metric: cmp.Or(v.params.Get("metric"), keyMetrics[0])}
	if !slices.Contains(keyMetrics, o.metric) {
		return problem.Invalid("The metric must be one of %s.", strings.Join(keyMetrics, ", "))
	}
	if err := c.askOverview(r, o); err != nil {
		return err
	}
	if r.principal.Can(auth.ReadRows) {
		o.download = v.at(v.path + "/events.csv").with("filter").with("metric").with("currency").href()
	}
	return r.page(http.StatusOK, "Overview", overviewPage(o, r.project, sendSnippet(r)))
}

func (c *Console) askOverview(r *request, o *overview) error {
	ask := func(answer **query.Answer, q query.Question) func(context.Context) error {
		return func(ctx context.Context) (err error) {
			*answer, err = c.Query.Ask(ctx, r.principal, r.project.ID, q)
			return err
		}
	}
	// The trend waits for the revenue, which decides its currency.
	revenueThenTrend := func(ctx context.Context) error {
		var byCurrency *query.Answer
		if err := ask(&byCurrency, revenueQuestion(o.view))(ctx); err != nil {
			return err
		}
		o.setRevenue(byCurrency)
		return ask(&o.trend, o.trendQuestion())(ctx)
	}
	jobs := []func(context.Context) error{ask(&o.totals, o.totalsQuestion()), revenueThenTrend}
	o.lists = make([]ranking, len(overviewBreakdowns))
	for i, b := range overviewBreakdowns {
		jobs = append(jobs, func(ctx context.Context) (err error) {
			o.lists[i], err = c.rank(ctx, r, o.view, b)
			return err
		})
	}
	return concurrently(r.ctx, jobs...)
}

func (o *overview) totalsQuestion() query.Question {
	q := o.question("events")
	for _, name := range keyMetrics {
		if name != revenue {
			q.Metrics = append(q.Metrics, name)
		}
	}
	q.Compare = true
	return q
}

func (o *overview) trendQuestion() query.Question {
	q := o.question(o.metric)
	q.Interval, q.Compare = o.interval(), true
	if o.metric == revenue {
		q.Filters = append(q.Filters, o.shown.filter())
	}
	return q
}

func (o *overview) format(name string) ui.Format {
	if name == revenue {
		return ui.Money(o.shown.currency)
	}
	return metrics[name].format
}

func (o *overview) empty() bool { return amount(o.totals.Rows[0], "events") == 0 }

func (o *overview) stats() (stats []ui.Stat) {
	for _, name := range keyMetrics {
		m, format := metrics[name], o.format(name)
		now, before := number(o.totals.Rows[0], name), number(previous(o.totals, 0), name)
		stat := ui.Stat{Label: m.label, Help: m.help, Href: o.with("metric", name).href(), Current: name == o.metric}
		if name == revenue {
			now, before = o.shown.now, o.shown.before
			if len(o.takings) > 1 || o.shown.currency == noCurrency {
				stat.Label += " in " + o.shown.currency
			}
		}
		stat.Value, stat.Change = format.Or(now, ""), format.Change(now, before, m.lowerIsBetter)
		stats = append(stats, stat)
	}
	return stats
}
