package query

import (
	"context"

	"peerlens/auth"
)

const actionExperiment = "experiment"

// The limits of an Experiment.
const (
	MaxVariants   = 20
	MaxGuardrails = 5
	// DefaultMinEffect stands for a MinEffect of 0.
	DefaultMinEffect = 0.1
)

// Experiment asks whether the people who were shown one variant did better than those shown the control.
// The range bounds both the exposures and the goals.
type Experiment struct {
	Range
	// Exposure selects the events that show someone a variant, and Variant is their field that says which.
	Exposure Step   `json:"exposure"`
	Variant  string `json:"variant"`
	Control  any    `json:"control"`
	Goal     Goal   `json:"goal"`
	// Guardrails are goals that a winner must not have harmed.
	Guardrails []Goal `json:"guardrails,omitempty"`
	// Split has the planned share of each variant, and any other value is then no exposure. Without it the shares are equal.
	Split map[string]float64 `json:"split,omitempty"`
	// WindowSeconds, unless it is 0, is how long after someone's first exposure their events count, ends included.
	WindowSeconds int64 `json:"window_seconds,omitempty"`
	// MinEffect is the smallest change that matters, as a share of the control's value.
	MinEffect float64 `json:"min_effect,omitempty"`
	// Currency is the one to convert money to.
	Currency string `json:"currency,omitempty"`
}

// Goal is whether a person has an event of the step. With Metric, it is that metric of the step's events, and needs no event.
type Goal struct {
	Step
	Metric string `json:"metric,omitempty"`
	// LowerIsBetter is by default as the metric has it.
	LowerIsBetter *bool `json:"lower_is_better,omitempty"`
}

// ExperimentAnswer is the whole answer to an Experiment.
type ExperimentAnswer struct {
	// Variants has the control first.
	Variants []VariantResult `json:"variants"`
	// Mixed counts the people who are left out since they saw two variants.
	Mixed int64 `json:"mixed"`
	// SampleRatioP is nil without two variants. Mismatch says that it is so low that no variant is judged.
	SampleRatioP *float64 `json:"sample_ratio_p"`
	Mismatch     bool     `json:"mismatch"`
	// Winner is the best variant whose goal is Better and none of whose guardrails is Worse, or nil.
	Winner any `json:"winner"`
	// ActorsNeeded is how many the experiment needs in all, and DaysLeft how long those take to come. Each is nil if unknown.
	ActorsNeeded *int64         `json:"actors_needed"`
	DaysLeft     *int64         `json:"days_left"`
	Meta         ExperimentMeta `json:"meta"`
}

// VariantResult is one variant's people, with their goal and each guardrail.
type VariantResult struct {
	Variant any   `json:"variant"`
	Actors  int64 `json:"actors"`
	GoalResult
	Guardrails []GoalResult `json:"guardrails"`
}

// GoalResult is one goal in one variant. All but Converted and Value compare it with the control, and are nil in that.
type GoalResult struct {
	// Converted counts the people with an event that adds to the goal.
	Converted int64    `json:"converted"`
	Value     *float64 `json:"value"`
	// Difference and PValue hold for one look at a planned size.
	Difference  *Difference  `json:"difference"`
	PValue      *float64     `json:"p_value"`
	AlwaysValid *AlwaysValid `json:"always_valid"`
	Verdict     Verdict      `json:"verdict,omitempty"`
}

// Difference is a variant's value less the control's, with a 95% interval once people differ among themselves.
type Difference struct {
	Value float64  `json:"value"`
	Low   *float64 `json:"low"`
	High  *float64 `json:"high"`
}

// AlwaysValid is a difference whose 95% interval holds however often anyone looks, and for all variants at once.
type AlwaysValid struct {
	Value  float64 `json:"value"`
	Low    float64 `json:"low"`
	High   float64 `json:"high"`
	PValue float64 `json:"p_value"`
	// VarianceRemoved is the share that people's earlier behaviour explains.
	VarianceRemoved float64 `json:"variance_removed"`
}

// Verdict is what an always-valid interval allows one to say.
type Verdict string

// The verdicts.
const (
	TooEarly  Verdict = "too_early"
	Undecided Verdict = "undecided"
	Better    Verdict = "better"
	Worse     Verdict = "worse"
	// NoDifference says that any difference is smaller than MinEffect.
	NoDifference Verdict = "no_difference"
	// Unsound stands for any other under a sample-ratio mismatch.
	Unsound Verdict = "unsound"
)

// ExperimentMeta says what an experiment's answer covers.
type ExperimentMeta struct {
	Covered
	Timezone string `json:"timezone"`
	// Currency is that of all its amounts, if it has any.
	Currency string `json:"currency,omitempty"`
}

// Experiment answers one about a project, whole or not at all. docs/use/experiments.md defines the answer.
func (s *Service) Experiment(ctx context.Context, p auth.Principal, projectID string, q Experiment) (*ExperimentAnswer, error) {
	c, invalid := q.check()
	return gated(ctx, s, p, s.stepsRead(actionExperiment, projectID, q.Range, c.shape(), invalid), func(sc *scope) (*ExperimentAnswer, error) { return c.ask(ctx, sc) })
}
