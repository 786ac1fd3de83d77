package web

import (
	"cmp"
	"context"
	"slices"

	"peerlens/query"
	"peerlens/web/ui"
)

// noCurrency stands for conversions that have a value and name no currency.
const noCurrency = "minor units"

// takings are the revenue in one currency. Amounts in different currencies are never added.
type takings struct {
	currency    string
	now, before *float64
}

// revenueQuestion ranks currencies by conversions, since their amounts cannot be compared.
func revenueQuestion(v view) query.Question {
	q := v.question("conversions", revenue)
	q.Dimensions, q.Compare, q.Limit = []string{"currency"}, true, 200
	return q
}

// askRevenue finds the takings, and picks the currency to show.
func (c *Console) askRevenue(ctx context.Context, r *request, o *overview) (err error) {
	if o.byCurrency, err = c.askPermitted(ctx, r, revenueQuestion(o.view)); err != nil || o.byCurrency.withheld[revenue] != "" {
		return err
	}
	answer := o.byCurrency.Answer
	for i, row := range answer.Rows {
		code := text(row, "currency")
		if amount(row, revenue) != 0 || (code != "" && amount(row, "conversions") > 0) {
			o.takings = append(o.takings, takings{cmp.Or(code, noCurrency), number(row, revenue), number(previous(answer, i), revenue)})
		}
	}
	if len(o.takings) > 0 {
		chosen := slices.IndexFunc(o.takings, func(t takings) bool { return t.currency == o.params.Get("currency") })
		o.shown = o.takings[max(chosen, 0)]
	}
	return nil
}

// filter keeps the conversions that make up t.
func (t takings) filter() query.Filter {
	if t.currency == "" || t.currency == noCurrency {
		return query.Filter{Field: "currency", Op: "is_not_set"}
	}
	return query.Filter{Field: "currency", Op: "eq", Value: t.currency}
}

func (o *overview) currencyLinks() (links []ui.Link) {
	for _, t := range o.takings {
		link := ui.Link{Label: ui.Money(t.currency).Or(t.now, ""), Href: o.with("currency", t.currency).href(), Current: t == o.shown}
		if t.currency == noCurrency {
			link.Label += " " + noCurrency
		}
		links = append(links, link)
	}
	return links
}
