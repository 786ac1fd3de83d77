package trial

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

const (
	// risk is the chance of a wrong call that an experiment may run.
	risk = 0.05
	// tightestAt is the number of people in two variants at which an always-valid interval is nearest to a fixed one.
	tightestAt = 5000
	// An always-valid interval rests on the normal approximation. So it waits for so many people with a base in each
	// of the two variants, and so many with an amount in both together.
	fewestPeople, fewestActive = 30, 10
	// power is the chance with which Growth means to find an effect.
	power = 0.8
	// MismatchBelow is the p-value under which the variants are taken to have been shared out unfairly.
	MismatchBelow = 0.001
)

// Interval is a variant's value less the control's.
type Interval struct{ Value, Low, High, P float64 }

// Comparison sets a variant against the control. An interval is nil while there are too few people for it.
type Comparison struct {
	// Fixed holds for one look at a size that was planned. It is not adjusted in any way.
	Fixed *Interval
	// Always holds over any number of looks, and for all of the experiment's variants at once.
	Always *Interval
	// Removed is the share of the variance that people's earlier behaviour explains.
	Removed float64

	people, deviation, risk float64
}

// Compare sets each sample against the first, whose own Comparison is empty.
func Compare(samples []Sample) []Comparison {
	all, earlier := make([]Comparison, len(samples)), adjustment(samples)
	for i := 1; i < len(samples); i++ {
		control, tried, c := &samples[0], &samples[i], &all[i]
		if !control.measurable() || !tried.measurable() {
			continue
		}
		plain, plainVariance, plainPooled := difference(control, tried, terms{})
		if own, _ := control.Value(); plainVariance == 0 && math.Abs(plain) <= 1e-9*math.Abs(own) {
			continue
		} else if plainVariance == 0 {
			// People differ only by variant, as when one fails for all. This is their variance about the common mean.
			plainVariance = plain * plain / (control.based + tried.based)
		}
		c.Fixed = around(plain, quantile(1-risk/2)*math.Sqrt(plainVariance), math.Erfc(math.Abs(plain)/math.Sqrt(2*plainVariance)))
		if min(control.based, tried.based) < fewestPeople || control.active+tried.active < fewestActive {
			continue
		}
		value, apart, pooled := difference(control, tried, earlier)
		if apart == 0 {
			value, apart, pooled = plain, plainVariance, plainPooled
		}
		// A small variant that has had no luck yet understates its own variance.
		c.people, c.deviation, c.risk = control.people+tried.people, math.Sqrt(max(apart, pooled)), risk/float64(len(samples)-1)
		mix, z := mixture(c.people), value/c.deviation
		p := math.Sqrt(1+mix) * math.Exp(-z*z*mix/(1+mix)/2) * risk / c.risk
		c.Always, c.Removed = around(value, c.width(1)*c.deviation, min(1, p)), max(0, 1-apart/plainVariance)
	}
	return all
}

func around(value, half, p float64) *Interval { return &Interval{value, value - half, value + half, p} }

func quantile(share float64) float64 { return math.Sqrt2 * math.Erfinv(2*share-1) }

// mixture is the weight that the confidence sequence of Waudby-Smith and others gives to the data of so many people.
func mixture(people float64) float64 {
	strictness := -2 * math.Log(risk)
	return people * (strictness + math.Log(strictness+1)) / tightestAt
}

// width returns how many standard deviations Always would reach to each side, with so many times the people.
func (c Comparison) width(times float64) float64 {
	mix := mixture(times * c.people)
	return math.Sqrt(2 * (1 + mix) / mix * math.Log(math.Sqrt(1+mix)/c.risk))
}

// Growth returns how many times the present people it takes for Always to find an effect of some size four times in five.
// It is at least 1, and infinite if no likely number would do.
func (c Comparison) Growth(effect float64) float64 {
	for times := 1.0; c.Always != nil && times < 1e6; times *= 1.01 {
		if (c.width(times)+quantile(power))*c.deviation/math.Sqrt(times) <= effect {
			return times
		}
	}
	return math.Inf(1)
}

// difference returns that of two values, each less the weighted earlier terms of its people. Its variance comes as each
// sample has it apart, and as if both were spread alike.
func difference(control, tried *Sample, earlier terms) (value, apart, pooled float64) {
	for _, s := range []*Sample{control, tried} {
		own, _ := s.Value()
		weights := s.influence()
		weights[2], weights[3] = -earlier[2], -earlier[3]
		variance := s.variance(weights)
		value, apart = own-earlier.dot(s.mean)-value, apart+variance/s.people
		pooled += variance * s.mean[1] * s.mean[1] * (s.people - 1)
	}
	both := control.people + tried.people
	base := (control.people*control.mean[1] + tried.people*tried.mean[1]) / both
	return value, apart, pooled / (both - 2) / base * (1/(control.people*control.mean[1]) + 1/(tried.people*tried.mean[1]))
}

// adjustment returns the weights of the earlier terms that best predict an outcome within its variant, which is CUPED.
// They are zero if few people have an earlier amount, or if the variants differed earlier by more than chance, since
// then the variants themselves must have changed what is known of their people's past.
func adjustment(samples []Sample) (weights terms) {
	var people, amount, base, known float64
	for _, s := range samples {
		people, amount, base = people+s.people, amount+s.people*s.mean[2], base+s.people*s.mean[3]
		known += s.earlierActive
	}
	if base == 0 || known < fewestPeople {
		return weights
	}
	// Over all people, this has a mean of zero.
	surplus := terms{2: 1, 3: -amount / base}
	var shared, own, between, groups float64
	for _, s := range samples {
		if s.measurable() {
			shared, own = shared+s.scatter(s.influence(), surplus), own+s.variance(surplus)*(s.people-1)
			between, groups = between+s.people*math.Pow(surplus.dot(s.mean), 2), groups+1
		}
	}
	if own == 0 || groups < 2 || chiSquareTail(between/(own/people), groups-1) < MismatchBelow {
		return weights
	}
	return terms{2: shared / own, 3: shared / own * surplus[3]}
}

// SampleRatioP returns the chance of sizes at least this far from their planned shares, which need not add up to 1.
// It needs two variants and one person.
func SampleRatioP(sizes, shares []float64) float64 {
	var people, whole, distance float64
	for i := range sizes {
		people, whole = people+sizes[i], whole+shares[i]
	}
	for i, size := range sizes {
		expected := people * shares[i] / whole
		distance += (size - expected) * (size - expected) / expected
	}
	return chiSquareTail(distance, float64(len(sizes)-1))
}

func chiSquareTail(x, freedom float64) float64 { return mathext.GammaIncRegComp(freedom/2, x/2) }
