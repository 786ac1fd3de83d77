package staff

import (
	"fmt"
	"math"

	"peerlens/internal/control/slo"
	"peerlens/internal/core/say"
	"peerlens/web/internal/page"
)

// staffLevel is one measure of the service, with a cell for each window.
type staffLevel struct {
	name, meaning string
	cells         []levelCell
}

// levelCell has no value where nothing was measured.
type levelCell struct{ value, basis string }

func ownLevels(reports []slo.Report) []staffLevel {
	rows := []staffLevel{
		{name: "Uptime", meaning: "Minutes in which a server reported"},
		{name: "Capture availability", meaning: "Requests with events that did not fail"},
		{name: "Question availability", meaning: "Questions to the API that did not fail"},
		{name: "Capture latency", meaning: "95% were acknowledged within"},
		{name: "Question latency", meaning: "95% were answered within"},
		{name: "Freshness", meaning: "95% of batches could be queried within"},
		{name: "Webhook success", meaning: "Attempts that the endpoint accepted"},
	}
	for _, r := range reports {
		uptime := levelCell{share(r.Uptime.Rate), page.FormatCount(r.Uptime.SilentMinutes) + " of " + page.FormatCount(r.Uptime.Minutes) + " min silent"}
		for i, cell := range []levelCell{
			uptime, success(r.Capture), success(r.Questions), p95(r.Capture), p95(r.Questions), p95(r.Freshness), success(r.Webhooks),
		} {
			rows[i].cells = append(rows[i].cells, cell)
		}
	}
	return rows
}

func success(l slo.Level) levelCell {
	return levelCell{share(l.SuccessRate), page.FormatCount(l.Failed) + " of " + page.FormatCount(l.Total) + " failed"}
}

// share rounds down, so that 100% means no failure at all.
func share(rate *float64) string {
	switch {
	case rate == nil:
		return ""
	case *rate == 1:
		return "100%"
	}
	return fmt.Sprintf("%.2f%%", min(math.Floor(*rate*1e4+1e-6), 9999)/100)
}

func p95(l slo.Level) levelCell {
	cell := levelCell{basis: page.FormatCount(l.Total-l.Failed) + " timed"}
	switch {
	case l.P95MS == nil:
	case *l.P95MS < 1000:
		cell.value = say.Milliseconds.Full(math.Ceil(*l.P95MS))
	default:
		cell.value = say.Decimal.Full(math.Ceil(*l.P95MS/100)/10) + " s"
	}
	return cell
}

func levelTable(reports []slo.Report) [][]any {
	table := [][]any{{"window", "measure", "total", "failed", "success_rate", "p95_ms"}}
	number := func(v *float64) any {
		if v == nil {
			return ""
		}
		return *v
	}
	for _, r := range reports {
		add := func(series slo.Series, l slo.Level) {
			table = append(table, []any{r.Window, string(series), l.Total, l.Failed, number(l.SuccessRate), number(l.P95MS)})
		}
		table = append(table, []any{r.Window, "uptime", r.Uptime.Minutes, r.Uptime.SilentMinutes, number(r.Uptime.Rate), ""})
		add(slo.Capture, r.Capture)
		add(slo.Questions, r.Questions)
		add(slo.Freshness, r.Freshness)
		add(slo.Webhooks, r.Webhooks)
	}
	return table
}
