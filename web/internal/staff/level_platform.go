package staff

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"peerlens/internal/control/store"
	"peerlens/internal/core/problem"
	"peerlens/internal/core/say"
	"peerlens/internal/ops/levels"
	"peerlens/web/internal/page"
	"peerlens/web/ui"
)

// These are the pages of the platform's own service levels. Those of Peerlens itself are in level.go.

const serviceLevelsTitle, serviceLevelsAPI = "Service levels", "/v1/staff/service-levels"

// ShowServiceLevels lists them all.
func ShowServiceLevels(r *page.Request) error {
	report, err := r.ServiceLevels.Report(r.Ctx, r.Principal)
	if err != nil {
		return err
	}
	if r.WantsCSV() != "" {
		table := [][]any{slices.Concat([]any{"level", "state", "burning", "target_share", "target_limit_ms", "p95_ms"}, readingHeads)}
		for _, l := range report.Levels {
			own := []any{l.ID, string(l.State), strconv.FormatBool(l.Burning), cell(l.Target.Share), cell(l.Target.LimitMS), cell(l.P95MS)}
			table = append(table, append(own, readingCells(l.Reading)...))
		}
		return r.SendTable("platform-service-levels", table)
	}
	report.Levels = slices.DeleteFunc(report.Levels, func(l levels.Level) bool { return l.ID == levels.NoSurface && l.Measured+l.Unusable == 0 })
	return r.Page(http.StatusOK, serviceLevelsTitle, serviceLevelsPage(r, report))
}

// SetUpServiceLevels makes their project, and shows its key.
func SetUpServiceLevels(r *page.Request) error {
	made, err := r.ServiceLevels.CreateSource(r.Ctx, r.Principal, levels.NewSource{})
	if err != nil {
		return err
	}
	return r.Page(http.StatusOK, serviceLevelsTitle, serviceLevelsKeyPage(r, made))
}

// ShowServiceLevel shows one, with the form of its target.
func ShowServiceLevel(r *page.Request) error {
	d, err := r.ServiceLevels.Detail(r.Ctx, r.Principal, r.Param("level"))
	if err != nil {
		return err
	}
	if r.WantsCSV() != "" {
		table := [][]any{slices.Concat([]any{"day"}, readingHeads)}
		for _, day := range d.Days {
			table = append(table, append([]any{day.Time.Format(time.DateOnly)}, readingCells(day.Reading)...))
		}
		return r.SendTable(d.Level.ID, table)
	}
	return r.Page(http.StatusOK, d.Level.Name, serviceLevelPage(r, d))
}

// SaveServiceLevelTarget takes the share as a percentage, and the limit as a number of some unit.
func SaveServiceLevelTarget(r *page.Request) error {
	var t levels.Target
	if r.Request().Form.Has("percent") {
		percent, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(r.FormValue("percent")), "%")), 64)
		if err != nil {
			return problem.Invalid("The target must be a percentage, such as 99.9.")
		}
		t.Share = new(percent / 100)
	}
	if r.Request().Form.Has("limit") {
		count, err := strconv.ParseFloat(strings.TrimSpace(r.FormValue("limit")), 64)
		ms := math.Round(count * float64(limitUnits[r.FormValue("unit")]))
		if usable := err == nil && ms >= 1 && ms < 1<<53; !usable {
			return problem.Invalid("The limit must be a number of at least 1 ms, such as 800 milliseconds.")
		}
		t.LimitMS = new(int64(ms))
	}
	if _, err := r.ServiceLevels.SetTarget(r.Ctx, r.Principal, r.Param("level"), t); err != nil {
		return err
	}
	return r.Done(serviceLevelPath(r.Param("level")), "The target is saved. The alerts follow it within a minute.")
}

// ResetServiceLevelTarget goes back to the default.
func ResetServiceLevelTarget(r *page.Request) error {
	if _, err := r.ServiceLevels.ResetTarget(r.Ctx, r.Principal, r.Param("level")); err != nil {
		return err
	}
	return r.Done(serviceLevelPath(r.Param("level")), "The level has its default target again.")
}

func serviceLevelPath(id string) string { return levels.Path + "/" + id }

const hourMS = 3_600_000

// limitUnits are in milliseconds.
var limitUnits = map[string]int64{"milliseconds": 1, "seconds": 1000, "minutes": 60_000, "hours": hourMS}

var limitUnitNames = []string{"milliseconds", "seconds", "minutes", "hours"}

// limitInUnits writes a limit in the largest unit that divides it.
func limitInUnits(ms int64) (count, unit string) {
	for _, name := range limitUnitNames {
		if ms%limitUnits[name] == 0 {
			unit = name
		}
	}
	return strconv.FormatInt(ms/limitUnits[unit], 10), unit
}

var readingHeads = []any{"measured", "bad", "unusable", "value", "burn_rate"}

func readingCells(r levels.Reading) []any {
	return []any{r.Measured, r.Bad, r.Unusable, cell(r.Value), cell(r.BurnRate)}
}

func cell[T int64 | float64](n *T) any {
	if n == nil {
		return nil
	}
	return *n
}

// levelBadges has every trouble that a level has.
func levelBadges(l levels.Level) (badges []page.BadgeState) {
	if l.Burning {
		badges = append(badges, page.BadgeState{Tone: ui.Bad, Text: "Burning fast"})
	}
	switch {
	case l.State == levels.NotMeasured:
		badges = append(badges, page.BadgeState{Tone: ui.Neutral, Text: say.NotMeasured})
	case l.State == levels.Spent:
		badges = append(badges, page.BadgeState{Tone: ui.Bad, Text: "Budget spent"})
	case !l.Burning:
		badges = append(badges, page.BadgeState{Tone: ui.Good, Text: "Met"})
	}
	return badges
}

func turnedAway(in levels.Intake) string {
	var parts []string
	if in.RejectedEvents > 0 {
		parts = append(parts, page.Plural(in.RejectedEvents, "event", "events"))
	}
	if in.RefusedRequests > 0 {
		parts = append(parts, page.Plural(in.RefusedRequests, "whole request", "whole requests"))
	}
	return strings.Join(parts, " and ")
}

func budgetTone(l levels.Level) ui.Tone {
	if l.Budget.Left < 0.25 {
		return ui.Warn
	}
	return ui.Good
}

// badWord is what a level calls its bad measurements.
func badWord(l levels.Level) string {
	if l.HasLimit() {
		return "too slow"
	} else if l.Kind == levels.Failure {
		return "unknown"
	}
	return "failed"
}

func levelBasis(l levels.Level, r levels.Reading) string {
	return page.FormatCount(r.Bad) + " of " + page.FormatCount(r.Measured) + " " + badWord(l)
}

func levelStats(l levels.Level) []ui.Stat {
	value, budget := ui.Stat{Label: "Last 30 days"}, ui.Stat{Label: "Error budget left"}
	if l.Budget != nil {
		value.Value, value.Note = l.SayValue(l.Reading), levelBasis(l, l.Reading)
		budget.Value = strings.TrimSuffix(l.SayBudget(), " left")
		budget.Note = page.FormatCount(l.Bad) + " used of " + say.Count.Full(math.Floor(l.Budget.Allowed+1e-6))
		if l.Kind == levels.Mean {
			budget.Note = levels.Time(l.Budget.Used) + " used of " + levels.Time(l.Budget.Allowed)
		}
		if l.State == levels.Spent {
			budget.Value = "None"
		}
	}
	fourth := ui.Stat{Label: "Burn rate, last hour", Note: "At 1× the budget just lasts."}
	if i := slices.IndexFunc(l.Windows, func(w levels.Window) bool { return w.Window == "1h" }); l.HasLimit() {
		if fourth = (ui.Stat{Label: "p95", Note: "The 95th percentile."}); l.P95MS != nil {
			fourth.Value = levels.Time(*l.P95MS)
		}
	} else if l.Windows[i].Measured > 0 {
		fourth.Value = levels.SayBurnRate(l.Windows[i].Reading)
	}
	return []ui.Stat{value, {Label: "Target", Value: say.Words(l.SayTarget(l.Target))}, budget, fourth}
}

// levelChart draws the bad share and not the good one, which on an axis from 0 would be a flat line.
func levelChart(d levels.Detail) ui.Chart {
	l, percent := d.Level, func(v float64) string { return levels.Percent(v) + "%" }
	c := ui.Chart{Title: "Share " + badWord(l) + ", by UTC day", Format: say.Format{Full: percent, Short: percent}, Unfinished: true}
	daily, allowed := ui.Series{Name: say.Words(badWord(l))}, ui.Series{Name: "Budget"}
	limit := new(l.Budget.Allowed / float64(l.Measured))
	if l.Kind == levels.Mean {
		c.Title, daily.Name, allowed.Name, limit = "Mean time, by UTC day", "Mean", "Target", new(*limit/hourMS)
		c.Format.Full = func(hours float64) string { return levels.Time(hours * hourMS) }
		c.Format.Short = func(hours float64) string { return say.Decimal.Short(hours) + " h" }
	}
	var starts []time.Time
	for _, day := range d.Days {
		value := day.Value
		if value != nil && l.Kind == levels.Mean {
			value = new(*value / hourMS)
		} else if value != nil {
			value = new(float64(day.Bad) / float64(day.Measured))
		}
		starts, daily.Values, allowed.Values = append(starts, day.Time), append(daily.Values, value), append(allowed.Values, limit)
	}
	c.Buckets, c.Series = page.Buckets("day", starts, *d.Covered), []ui.Series{daily, allowed}
	return c
}

func alertBadge(a levels.Alert) page.BadgeState {
	switch a.Outcome {
	case levels.Recovered:
		return page.BadgeState{Tone: ui.Good, Text: "Recovered"}
	case levels.Unmeasured:
		return page.BadgeState{Tone: ui.Neutral, Text: "No longer measured"}
	default:
		return page.BadgeState{Tone: ui.Bad, Text: "Open"}
	}
}

func alertTime(t store.Time) string {
	if t == 0 {
		return ""
	}
	return t.Time().Format("2 Jan 2006, 15:04")
}

// levelSnippet is a command that sends a good measurement.
func levelSnippet(r *page.Request, d levels.Definition, key string) string {
	name := strings.TrimPrefix(d.Field, "attributes.")
	fields := fmt.Sprintf(`"attributes": {%q: %s}`, name, cmp.Or(map[string]string{"success": "true", "unknown": "false"}[name], "42"))
	if d.EventName == levels.EventAPI {
		fields = `"context": {"latency_ms": 120}, "attributes": {"status": 200}`
	}
	if d.Surface != "" {
		fields = fmt.Sprintf("\"surface_id\": %q,\n    %s", d.Surface, fields)
	}
	return fmt.Sprintf(`curl '%s/v1/events' \
  -H "Authorization: Bearer %s" \
  -H 'Content-Type: application/json' \
  -d '{"events": [{
    "event_id": %q,
    "event_name": %q,
    %s
  }]}'`, r.Origin(), key, store.NewID("test"), d.EventName, fields)
}
