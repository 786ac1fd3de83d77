package analytics

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"peerlens/exports/reports"
	"peerlens/internal/core/event"
	"peerlens/internal/core/problem"
	"peerlens/internal/core/say"
	"peerlens/query"
	"peerlens/web/internal/page"
)

func experimentPath(r *page.Request, id, rest string) string {
	return r.At("/experiments/" + url.PathEscape(id) + rest)
}

// ListExperiments shows a project's saved ones.
func ListExperiments(r *page.Request) error {
	all, err := r.Reports.Experiments(r.Ctx, r.Principal, r.Project.ID)
	if err != nil {
		return err
	}
	return r.Page(http.StatusOK, "Experiments", experimentsPage(r, all))
}

// experimentReport is the page of one experiment. It has either an answer or a refusal.
type experimentReport struct {
	reports.Experiment
	answer  *query.ExperimentAnswer
	refusal *problem.Error
	// fixed shows the intervals that hold for one look only.
	fixed bool
}

// ShowExperiment is that page.
func ShowExperiment(r *page.Request) (err error) {
	e := &experimentReport{fixed: r.QueryParam("intervals") == "fixed"}
	if e.Experiment, err = r.Reports.Experiment(r.Ctx, r.Principal, r.Project.ID, r.Param("experiment")); err != nil {
		return err
	}
	e.answer, err = r.Query.Experiment(r.Ctx, r.Principal, r.Project.ID, e.Experiment.Experiment)
	if e.refusal = mendable(err); err != nil && e.refusal == nil {
		return err
	}
	if e.refusal == nil && r.WantsCSV() != "" {
		return r.SendTable("experiment", e.table())
	}
	return r.Page(page.StatusOf(e.refusal), e.Name, experimentPage(r, e))
}

// table has a row for each goal and variant, with both kinds of interval.
func (e *experimentReport) table() [][]any {
	table := [][]any{{
		"goal", "variant", "actors", "converted", "value", "difference", "low", "high", "p_value",
		"always_valid_difference", "always_valid_low", "always_valid_high", "always_valid_p_value", "verdict", "currency",
	}}
	for _, goal := range e.goals() {
		for _, v := range goal.variants {
			fixed, always := make([]any, 4), make([]any, 4)
			if d := v.Difference; d != nil {
				fixed = []any{d.Value, cellOf(d.Low), cellOf(d.High), cellOf(v.PValue)}
			}
			if a := v.AlwaysValid; a != nil {
				always = []any{a.Value, a.Low, a.High, a.PValue}
			}
			table = append(table, slices.Concat([]any{goal.title, v.name, v.actors, v.Converted, cellOf(v.Value)}, fixed, always, []any{string(v.Verdict), goal.currency}))
		}
	}
	return table
}

// ShowExperimentForm opens that of a new experiment, or of a saved one.
func ShowExperimentForm(r *page.Request) error {
	names, err := r.Query.Ask(r.Ctx, r.Principal, r.Project.ID, query.EventNames(query.Range{}))
	if err != nil {
		return err
	}
	choices := newJourneyChoices(names)
	e := reports.Experiment{}
	if id := r.Param("experiment"); id != "" {
		if e, err = r.Reports.Experiment(r.Ctx, r.Principal, r.Project.ID, id); err != nil {
			return err
		}
	} else {
		e.From, e.Exposure.EventName, e.Variant = r.Now.In(page.ProjectZone(r)).Format(time.DateOnly), exposureEvent, "attributes.variant"
		e.Goal.EventName = choices.usual(journeyBooking, event.TypeConversion)
	}
	return r.Page(http.StatusOK, cmp.Or(e.Name, "New experiment"), experimentFormPage(r, e, choices))
}

// CreateExperiment saves a new one from the form.
func CreateExperiment(r *page.Request) error {
	settings, err := readExperiment(r)
	if err != nil {
		return err
	}
	e, err := r.Reports.CreateExperiment(r.Ctx, r.Principal, r.Project.ID, settings)
	if err != nil {
		return err
	}
	return r.Done(experimentPath(r, e.ID, ""), "The experiment is saved.")
}

// SaveExperiment replaces one's settings with the form's.
func SaveExperiment(r *page.Request) error {
	typed, err := readExperiment(r)
	if err != nil {
		return err
	}
	return changeExperiment(r, "The experiment is saved.", func(settings *reports.ExperimentSettings) {
		typed.Timezone, typed.ToDate = settings.Timezone, settings.ToDate
		*settings = typed
	})
}

// EndExperiment makes one end now, unless it has already.
func EndExperiment(r *page.Request) error {
	return changeExperiment(r, "The experiment has ended.", func(settings *reports.ExperimentSettings) {
		if !hasEnded(r, settings.Range) {
			settings.To = r.Now.Truncate(time.Second).In(page.ProjectZone(r)).Format(time.RFC3339)
		}
	})
}

func changeExperiment(r *page.Request, done string, apply func(*reports.ExperimentSettings)) error {
	e, err := r.Reports.ChangeExperiment(r.Ctx, r.Principal, r.Project.ID, r.Param("experiment"), apply)
	if err != nil {
		return err
	}
	return r.Done(experimentPath(r, e.ID, ""), done)
}

// DeleteExperiment removes one.
func DeleteExperiment(r *page.Request) error {
	if err := r.Reports.DeleteExperiment(r.Ctx, r.Principal, r.Project.ID, r.Param("experiment")); err != nil {
		return err
	}
	return r.Done(r.At("/experiments"), "The experiment is deleted.")
}

// endsOf returns a saved range's ends in the project's zone. to is zero while it has none.
func endsOf(r *page.Request, during query.Range) (from, to time.Time) {
	from, to, _ = during.Ends(r.Now, r.Project.Timezone) // it was checked when it was saved
	if during.To == "" {
		return from.In(page.ProjectZone(r)), time.Time{}
	}
	return from.In(page.ProjectZone(r)), to.In(page.ProjectZone(r))
}

func hasEnded(r *page.Request, during query.Range) bool {
	_, to := endsOf(r, during)
	return !to.IsZero() && !to.After(r.Now)
}

// running says when an experiment runs.
func running(r *page.Request, during query.Range) string {
	from, to := endsOf(r, during)
	if to.IsZero() {
		return fmt.Sprint("Since ", from.Format("2 Jan 2006"))
	}
	return say.Span(from, to)
}
