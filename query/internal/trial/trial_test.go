package trial

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"peerlens/internal/dev/maintest"
)

// habit draws what a person does in one period, given how keen they are, which is 1 on average, and a variant's lift.
type habit func(r *rand.Rand, keen, lift float64) (amount, base float64)

func times(r *rand.Rand, mean float64) (n float64) {
	for at := r.ExpFloat64(); at < mean; at += r.ExpFloat64() {
		n++
	}
	return n
}

func chance(r *rand.Rand, p float64) float64 {
	if r.Float64() < p {
		return 1
	}
	return 0
}

// goals have the control's true value, which a lift multiplies.
var goals = map[string]struct {
	habit
	value float64
}{
	"conversion": {func(r *rand.Rand, keen, lift float64) (float64, float64) { return chance(r, 0.1*keen*lift), 1 }, 0.1},
	"count":      {func(r *rand.Rand, keen, lift float64) (float64, float64) { return times(r, 2*keen*lift), 1 }, 2},
	"revenue": {func(r *rand.Rand, keen, lift float64) (float64, float64) {
		return chance(r, 0.1*keen*lift) * 100 * math.Exp(r.NormFloat64()-0.5), 1
	}, 10},
	// Few people have an order, and those are far apart in size.
	"average order": {func(r *rand.Rand, keen, lift float64) (amount, orders float64) {
		orders = chance(r, 0.1*keen)
		return orders * lift * 100 * math.Exp(0.6*r.NormFloat64()-0.18), orders
	}, 100},
	// Keen people search more and click more often, so one person's searches are far from independent.
	"search rate": {func(r *rand.Rand, keen, lift float64) (clicked, searches float64) {
		searches = times(r, 3*keen)
		for range int(searches) {
			clicked += chance(r, 0.2*keen*lift)
		}
		return clicked, searches
	}, 0.2 * 1.5},
}

// draw returns one person's outcome. Keenness has a mean of 1 and a mean square of 1.5, and a third of people are new.
func (h habit) draw(r *rand.Rand, lift float64) (o Outcome) {
	keen := [...]float64{0.5, 0.5, 2}[r.IntN(3)]
	o.Amount, o.Base = h(r, keen, lift)
	if r.IntN(3) == 0 {
		keen = 0
	}
	o.EarlierAmount, o.EarlierBase = h(r, keen, 1)
	return o
}

// record is how often, in many experiments, something happened.
type record struct{ called, fixedCalled, missed, fixedMissedAtEnd float64 }

// simulate runs experiments in which the variants get some people each day, with a look every day for four weeks.
func simulate(goal string, daily []int, lift float64, experiments int) (share record) {
	r, g := rand.New(rand.NewPCG(7, uint64(len(goal)*100+len(daily)))), goals[goal]
	effect := g.value * (lift - 1)
	for range experiments {
		samples := make([]Sample, len(daily))
		var seen record
		for day := range 28 {
			for i, people := range daily {
				for range people {
					samples[i].Add(g.draw(r, []float64{1, lift}[min(i, 1)]))
				}
			}
			for i, c := range Compare(samples) {
				if a := c.Always; a != nil {
					seen.called, seen.missed = max(seen.called, outside(a, 0)), max(seen.missed, outside(a, effect))
				}
				if f := c.Fixed; f != nil {
					if seen.fixedCalled = max(seen.fixedCalled, outside(f, 0)); day == 27 && i == 1 {
						seen.fixedMissedAtEnd = outside(f, effect)
					}
				}
			}
		}
		n := float64(experiments)
		share = record{called: share.called + seen.called/n, fixedCalled: share.fixedCalled + seen.fixedCalled/n,
			missed: share.missed + seen.missed/n, fixedMissedAtEnd: share.fixedMissedAtEnd + seen.fixedMissedAtEnd/n}
	}
	return share
}

func outside(in *Interval, value float64) float64 {
	if value < in.Low || value > in.High {
		return 1
	}
	return 0
}

func TestLookingEveryDayIsSafe(t *testing.T) {
	maintest.Slow(t)
	for goal := range goals {
		for design, daily := range map[string][]int{"even": {100, 100}, "nine to one": {180, 20}, "four variants": {50, 50, 50, 50}} {
			t.Run(goal+"/"+design, func(t *testing.T) {
				t.Parallel()
				const experiments = 400
				none, some := simulate(goal, daily, 1, experiments), simulate(goal, daily, 1.2, experiments)
				t.Logf("no effect: %.1f%% ever called, and %.1f%% by the fixed interval; a lift of 20%%: %.1f%% always covered, %.1f%% called, and %.1f%% covered by the fixed interval at the end",
					100*none.called, 100*none.fixedCalled, 100-100*some.missed, 100*some.called, 100-100*some.fixedMissedAtEnd)
				assert.LessOrEqual(t, none.called, 0.05)
				assert.LessOrEqual(t, some.missed, 0.05)
				assert.Greater(t, none.fixedCalled, 0.15, "the simulation must be able to show the harm of looking")
				// The fixed interval aims at exactly 95%, so this allows for the simulation's own error.
				assert.InDelta(t, 0.05, some.fixedMissedAtEnd, 3*math.Sqrt(0.05*0.95/experiments))
			})
		}
	}
}

// People come back, so an outcome at one look is not yet what it will be at the next.
func TestLookingIsSafeWhileOutcomesStillGrow(t *testing.T) {
	t.Parallel()
	r, called := rand.New(rand.NewPCG(3, 3)), 0.0
	const experiments, daily = 400, 100
	for range experiments {
		var people []Outcome
		seen := 0.0
		for range 28 {
			for range daily {
				people = append(people, Outcome{Base: 1, EarlierBase: 1})
			}
			samples := make([]Sample, 2)
			for i := range people {
				people[i].Amount = max(people[i].Amount, chance(r, 0.02))
				samples[i%2].Add(people[i])
			}
			if a := Compare(samples)[1].Always; a != nil {
				seen = max(seen, outside(a, 0))
			}
		}
		called += seen / experiments
	}
	t.Logf("%.1f%% ever called", 100*called)
	assert.LessOrEqual(t, called, 0.05)
}

func samplesOf(r *rand.Rand, h habit, people int, lift float64) []Sample {
	samples := make([]Sample, 2)
	for range people {
		samples[0].Add(h.draw(r, 1))
		samples[1].Add(h.draw(r, lift))
	}
	return samples
}

func TestGrowthFindsTheEffectFourTimesInFive(t *testing.T) {
	t.Parallel()
	r, g := rand.New(rand.NewPCG(4, 4)), goals["count"]
	needed := int(500 * Compare(samplesOf(r, g.habit, 500, 1))[1].Growth(0.1*g.value))
	require.Greater(t, needed, 1000)
	found := 0.0
	for range 300 {
		found += outside(Compare(samplesOf(r, g.habit, needed, 1.1))[1].Always, 0) / 300
	}
	assert.InDelta(t, 0.8, found, 0.1)
}

func TestEarlierBehaviourNarrowsTheIntervalUnlessItDiffers(t *testing.T) {
	t.Parallel()
	r, g := rand.New(rand.NewPCG(5, 5)), goals["count"]
	samples := samplesOf(r, g.habit, 20_000, 1)
	// The outcome has a variance of 4, the earlier one of 32/9, and their covariance is 4/3.
	assert.InDelta(t, (4.0/3)*(4.0/3)/4/(32.0/9), Compare(samples)[1].Removed, 0.015)

	// A variant that has people sign in finds more of their past.
	for range 5000 {
		o := g.draw(r, 1)
		samples[1].Add(o)
		o.EarlierAmount = 0
		samples[0].Add(o)
	}
	c := Compare(samples)[1]
	assert.Zero(t, c.Removed)
	assert.Equal(t, c.Fixed.Value, c.Always.Value)
}

func TestKnownFigures(t *testing.T) {
	t.Parallel()
	compare := func(people, control, tried int) Comparison {
		samples := make([]Sample, 2)
		for i, converted := range []int{control, tried} {
			for n := range people {
				samples[i].Add(Outcome{Amount: float64(min(1, max(0, converted-n))), Base: 1, EarlierBase: 1})
			}
		}
		return Compare(samples)[1]
	}
	c := compare(1000, 100, 130)
	assert.InDeltaSlice(t, []float64{0.03, 0.00205, 0.05795, 0.0354}, []float64{c.Fixed.Value, c.Fixed.Low, c.Fixed.High, c.Fixed.P}, 1e-4)
	assert.Negative(t, c.Always.Low)
	for tried := 120; tried < 170; tried++ {
		a := compare(1000, 100, tried).Always
		assert.Equal(t, a.Low > 0, a.P < 0.05, "the p-value and the interval agree")
	}
	assert.Negative(t, compare(500, 50, 0).Always.High, "a variant that breaks the goal is caught")
	assert.Positive(t, compare(500, 0, 500).Always.Low, "so is one that fails for everybody")
	assert.Nil(t, compare(500, 0, 0).Fixed)
	assert.Nil(t, compare(500, 500, 500).Fixed)
	assert.Nil(t, compare(500, 0, 9).Always)
	assert.Nil(t, compare(29, 2, 25).Always)

	orders := make([]Sample, 2)
	for i := range 5000 {
		control, tried := float64(min(1, max(0, 40-i))), float64(min(1, max(0, 2-i)))
		orders[0].Add(Outcome{Amount: control * float64(80+i), Base: control})
		orders[1].Add(Outcome{Amount: tried * 150, Base: tried})
	}
	assert.Nil(t, Compare(orders)[1].Always, "two orders are no average")

	assert.InDelta(t, 0.0455, SampleRatioP([]float64{5100, 4900}, []float64{1, 1}), 1e-4)
	assert.InDelta(t, 1, SampleRatioP([]float64{900, 100}, []float64{90, 10}), 1e-9)
	assert.InDelta(t, math.Exp(-3), SampleRatioP([]float64{120, 90, 90}, []float64{1, 1, 1}), 1e-9)
}
