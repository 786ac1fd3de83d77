package query

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"time"

	"peerlens/internal/core/problem"
	"peerlens/query/internal/trial"
)

// arrivalSpan is how far back an experiment looks to see how fast new people come.
const arrivalSpan = 7 * day

func (c checkedExperiment) ask(ctx context.Context, sc *scope) (*ExperimentAnswer, error) {
	if minActors, err := sc.permitAggregates(c.fields()); err != nil {
		return nil, err
	} else if minActors > 0 {
		return nil, problem.Forbidden("purpose_not_allowed", "An experiment cannot read a quasi-identifier, since its figures would give away small groups. Use other fields.")
	}
	r, err := c.gather(ctx, sc)
	if err != nil {
		return nil, err
	}
	a := &ExperimentAnswer{Meta: ExperimentMeta{Covered: sc.span.covered(), Timezone: sc.span.from.Location().String()}}
	if a.Meta.Currency, err = oneCurrency(r.currencies, c.convertTo); err != nil {
		return nil, err
	}
	samples, err := r.count(a)
	if err != nil {
		return nil, err
	}
	growth := 1.0
	for g, goal := range c.goals {
		for i, compared := range trial.Compare(samples[g]) {
			result := a.Variants[i].result(g)
			if value, ok := samples[g][i].Value(); ok {
				result.Value = new(tidy(value))
			}
			if i == 0 {
				continue
			}
			control := a.Variants[0].result(g).Value
			matters := c.minEffect * math.Abs(*cmp.Or(control, new(float64)))
			if result.judge(compared, control, matters, goal.LowerIsBetter); a.Mismatch {
				result.Verdict = Unsound
			}
			if g == 0 && result.Verdict != Better && result.Verdict != Worse && result.Verdict != NoDifference {
				growth = max(growth, compared.Growth(matters))
			}
		}
	}
	if a.chooseWinner(); len(a.Variants) > 1 && !a.Mismatch && !math.IsInf(growth, 1) {
		r.forecast(a, growth, sc.span, sc.now)
	}
	sc.note("rows", len(a.Variants))
	return a, nil
}

// result returns the goal's, or a guardrail's by its place from 1.
func (v *VariantResult) result(goal int) *GoalResult {
	if goal == 0 {
		return &v.GoalResult
	}
	return &v.Guardrails[goal-1]
}

// count gives the answer its variants and their sizes, and returns their samples by goal.
func (r *roster) count(a *ExperimentAnswer) (samples [][]trial.Sample, err error) {
	order := slices.Clone(r.names)
	slices.Sort(order[1:])
	sizes, shares, places := make([]float64, len(order)), make([]float64, len(order)), make([]int, len(order))
	for i, name := range order {
		v := VariantResult{Variant: name, Guardrails: make([]GoalResult, len(r.goals)-1)}
		if value, seen := r.values[name]; seen {
			if v.Variant, err = r.variant.decode(value); err != nil {
				return nil, r.variant.undecodable()
			}
		} else if i == 0 {
			v.Variant = r.control
		}
		a.Variants, shares[i], places[slices.Index(r.names, name)] = append(a.Variants, v), cmp.Or(r.split[name], 1), i
	}
	for range r.goals {
		samples = append(samples, make([]trial.Sample, len(order)))
	}
	for _, s := range r.subjects {
		if s.variant == mixed {
			a.Mixed++
		} else if s.counts() {
			i := places[s.variant-1]
			a.Variants[i].Actors++
			sizes[i]++
			for g, goal := range r.goals {
				did := r.deeds[g][s.place]
				if samples[g][i].Add(goal.outcome(did.Outcome)); did.converted {
					a.Variants[i].result(g).Converted++
				}
			}
		}
	}
	if len(sizes) > 1 && slices.Max(sizes) > 0 {
		a.SampleRatioP = new(tidy(trial.SampleRatioP(sizes, shares)))
		a.Mismatch = *a.SampleRatioP < trial.MismatchBelow
	}
	return samples, nil
}

// outcome completes a person's sums.
func (g checkedGoal) outcome(o trial.Outcome) trial.Outcome {
	if g.once {
		o.Amount, o.EarlierAmount = min(o.Amount, 1), min(o.EarlierAmount, 1)
	}
	if !g.isRatio() {
		o.Base, o.EarlierBase = 1, 1
	}
	return o
}

// tidy drops the last digits, which depend on the order in which people were added up.
func tidy(n float64) float64 {
	n, _ = strconv.ParseFloat(strconv.FormatFloat(n, 'g', 10, 64), 64)
	return n
}

// judge compares a goal with the control's value. A difference below matters counts as none.
func (g *GoalResult) judge(c trial.Comparison, control *float64, matters float64, lowerIsBetter bool) {
	if g.Value != nil && control != nil {
		g.Difference = &Difference{Value: tidy(*g.Value - *control)}
	}
	if f := c.Fixed; f != nil {
		g.Difference.Low, g.Difference.High, g.PValue = new(tidy(f.Low)), new(tidy(f.High)), new(tidy(f.P))
	}
	in := c.Always
	if g.Verdict = TooEarly; in == nil {
		return
	}
	g.AlwaysValid = &AlwaysValid{tidy(in.Value), tidy(in.Low), tidy(in.High), tidy(in.P), tidy(c.Removed)}
	switch up, down := in.Low > 0, in.High < 0; {
	case (up || down) && down == lowerIsBetter:
		g.Verdict = Better
	case up || down:
		g.Verdict = Worse
	case in.Low > -matters && in.High < matters:
		g.Verdict = NoDifference
	default:
		g.Verdict = Undecided
	}
}

func (a *ExperimentAnswer) chooseWinner() {
	best := 0.0
	for _, v := range a.Variants {
		if v.Verdict == Better && !v.Harms() && math.Abs(v.AlwaysValid.Value) > best {
			a.Winner, best = v.Variant, math.Abs(v.AlwaysValid.Value)
		}
	}
}

// Harms reports whether one of the variant's guardrails is Worse.
func (v VariantResult) Harms() bool {
	return slices.ContainsFunc(v.Guardrails, func(g GoalResult) bool { return g.Verdict == Worse })
}

// forecast says how many people are so many times the present ones, and when they will have come at the latest pace.
func (r *roster) forecast(a *ExperimentAnswer, growth float64, during span, now time.Time) {
	var people, recent float64
	end := now.UnixMilli()
	first := end
	for _, s := range r.subjects {
		if s.counts() {
			if people, first = people+1, min(first, s.ms); s.ms >= end-arrivalSpan.Milliseconds() {
				recent++
			}
		}
	}
	a.ActorsNeeded = new(int64(math.Ceil(people * growth)))
	days := float64(min(max(end-first, time.Hour.Milliseconds()), arrivalSpan.Milliseconds())) / float64(day.Milliseconds())
	if growth == 1 {
		a.DaysLeft = new(int64)
	} else if during.to.After(now) && recent > 0 {
		a.DaysLeft = new(int64(math.Ceil(people * (growth - 1) / (recent / days))))
	}
}
