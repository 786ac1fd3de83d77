package query

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	catalogue "peerlens/internal/core/metric"
	"peerlens/internal/core/problem"
	"peerlens/internal/core/say"
)

// checkedExperiment is a valid Experiment, with its defaults filled in.
type checkedExperiment struct {
	exposure []condition
	variant  field
	// control is as the caller gave it, and controlName and the keys of split are as variantName spells them.
	control     any
	controlName string
	split       map[string]float64
	// goals has the guardrails after the goal.
	goals     []checkedGoal
	window    time.Duration
	minEffect float64
	convertTo string
}

// checkedGoal has the conditions of its step as the metric's filters.
type checkedGoal struct {
	metric
	// once counts a person's events as one.
	once bool
}

// Check returns the error that asking the experiment would give before any event is read.
func (q Experiment) Check(now time.Time, projectZone string) error {
	_, invalid := q.check()
	_, err := q.resolve(now, projectZone)
	return cmp.Or(invalid, err)
}

// check returns the experiment's parts, as far as they are valid.
func (q Experiment) check() (c checkedExperiment, err error) {
	switch {
	case len(q.Guardrails) > MaxGuardrails:
		return c, problem.Invalid("guardrails may hold at most %d goals.", MaxGuardrails)
	case q.WindowSeconds < 0 || q.WindowSeconds > MaxFunnelWindowSeconds:
		return c, problem.Invalid("window_seconds must be from 1 to %d.", MaxFunnelWindowSeconds)
	case q.MinEffect < 0 || q.MinEffect > 1:
		return c, problem.Invalid("min_effect must be from 0, which stands for the default, to 1: 0.05 is 5%% of the control's value.")
	}
	c.window, c.minEffect = time.Duration(q.WindowSeconds)*time.Second, cmp.Or(q.MinEffect, DefaultMinEffect)
	if c.convertTo, err = checkCurrency(q.Currency); err != nil {
		return c, err
	}
	if c.exposure, err = q.Exposure.check("exposure"); err != nil {
		return c, err
	}
	if c.variant, err = findField("variant", q.Variant); err != nil {
		return c, err
	}
	if err := c.checkVariants(q); err != nil {
		return c, err
	}
	bytes := valueBytes(c.exposure)
	for i, g := range append([]Goal{q.Goal}, q.Guardrails...) {
		at := "goal"
		if i > 0 {
			at = fmt.Sprintf("guardrails[%d]", i-1)
		}
		goal, err := g.check(at)
		if err != nil {
			return c, err
		}
		c.goals, bytes = append(c.goals, goal), bytes+valueBytes(goal.filters)
	}
	if !slices.ContainsFunc(c.goals, func(g checkedGoal) bool { return isMoney(g.metric) }) {
		c.convertTo = ""
	}
	if bytes > maxFilterBytes {
		return c, problem.Invalid("The values in all filters may add up to at most %d bytes.", maxFilterBytes)
	}
	return c, nil
}

func (c *checkedExperiment) checkVariants(q Experiment) error {
	stored := func(name string) string {
		if c.variant.normalize == nil {
			return name
		}
		return c.variant.normalize(name)
	}
	switch q.Control.(type) {
	case []any, map[string]any:
	default:
		c.control, c.controlName = q.Control, stored(say.Spell(q.Control))
	}
	if c.controlName == "" || len(c.controlName) > maxFieldName {
		return problem.Invalid("control must be the value that the field variant has for the control: a number, true, false or a text of up to %d bytes.", maxFieldName)
	}
	if len(q.Split) == 0 {
		return nil
	}
	c.split = map[string]float64{}
	for name, share := range q.Split {
		if c.split[stored(name)] += share; share < 1e-6 || share > 1e9 || name == "" || len(name) > maxFieldName {
			return problem.Invalid("Each variant in split needs a name of up to %d bytes and a share above 0, such as 50.", maxFieldName)
		}
	}
	if len(c.split) < 2 || len(c.split) > MaxVariants || c.split[c.controlName] == 0 {
		return problem.Invalid("split must name the control, and from 1 to %d other variants.", MaxVariants-1)
	}
	return nil
}

// goalMeasures are those that a person's events add up to, or whose two sides they add up to.
var goalMeasures = []catalogue.Measure{catalogue.Count, catalogue.Money, catalogue.Sum, catalogue.Share, catalogue.Mean}

// GoalMetrics returns the names in the catalogue that a Goal may have.
func GoalMetrics() (names []string) {
	for _, m := range catalogue.Catalogue {
		if slices.Contains(goalMeasures, m.Measure) {
			names = append(names, m.Name)
		}
	}
	return names
}

func (g Goal) check(at string) (c checkedGoal, err error) {
	if c.metric, err = findMetric(at+".metric", cmp.Or(g.Metric, "events")); err != nil || !slices.Contains(goalMeasures, c.Measure) {
		return checkedGoal{}, problem.Invalid("%s.metric must be one of %s, or sum(FIELD) or mean(FIELD) of a number.", at, strings.Join(GoalMetrics(), ", "))
	}
	c.once, c.LowerIsBetter = g.Metric == "", *cmp.Or(g.LowerIsBetter, &c.LowerIsBetter)
	if c.once || g.EventName+g.EventType != "" {
		c.filters, err = g.Step.check(at)
	} else {
		c.filters, err = checkFilters(at+".filters", g.Filters)
	}
	return c, err
}

func (c checkedExperiment) fields() []field {
	read := checked{dimensions: []field{c.variant}, filters: c.exposure}
	for _, g := range c.goals {
		read.metrics = append(read.metrics, g.metric)
	}
	return read.fields()
}

// shape describes the experiment for the audit log. The variants' names are values, and so are left out.
func (c checkedExperiment) shape() map[string]any {
	goals := []any{}
	for _, g := range c.goals {
		goals = append(goals, map[string]any{"metric": g.auditName(), "filters": shapeOf(g.filters)})
	}
	return map[string]any{"exposure": shapeOf(c.exposure), "variant": c.variant.auditName(), "goals": goals}
}
