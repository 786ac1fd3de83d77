// Package bands turns peers' rates into the ranges that a benchmark publishes.
//
// A quantile is the mean of its neighbours by rank, so it is no one peer's value, and is then widened to a
// band of the grid 1.1^k. The arithmetic is in fractions, so a value on an edge never lands on the wrong side.
package bands

import (
	"math/big"
	"slices"
)

const (
	// reach is how far in rank a value may be from a quantile and still count towards it.
	reach = 2
	// quartilesFrom is the fewest peers with which p25 and p75 are published.
	quartilesFrom = 20
)

// Rate is one peer's value: Hits of Total, which is above 0.
type Rate struct{ Hits, Total int64 }

// Band holds a quantile. Low is included, and High only when it is 1.
type Band struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// Set is what a benchmark publishes. The zero Set is no benchmark.
type Set struct {
	P25    *Band `json:"p25,omitempty"`
	Median *Band `json:"median,omitempty"`
	P75    *Band `json:"p75,omitempty"`
}

// Of returns the bands of one or more rates.
func Of(rates []Rate) Set {
	values := make([]*big.Rat, len(rates))
	for i, r := range rates {
		values[i] = big.NewRat(r.Hits, r.Total)
	}
	slices.SortFunc(values, (*big.Rat).Cmp)
	set := Set{Median: holding(quartile(values, 2))}
	if len(values) >= quartilesFrom {
		set.P25, set.P75 = holding(quartile(values, 1)), holding(quartile(values, 3))
	}
	return set
}

// quartile returns the mean of the sorted values whose rank is within reach of quarters/4 · (n−1).
func quartile(sorted []*big.Rat, quarters int) *big.Rat {
	sum, count := new(big.Rat), int64(0)
	for rank, value := range sorted {
		if off := 4*rank - quarters*(len(sorted)-1); max(off, -off) <= 4*reach {
			sum.Add(sum, value)
			count++
		}
	}
	return sum.Quo(sum, big.NewRat(count, 1))
}

// holding returns the band of a value from 0 to 1. The value 1 shares the top band, since a band
// from 1 to 1 would give away each value behind it.
func holding(value *big.Rat) *Band {
	bottom, step := big.NewRat(1, 1000), big.NewRat(10, 11)
	if value.Cmp(bottom) < 0 {
		return &Band{High: nearest(bottom)}
	}
	low, high := step, big.NewRat(1, 1)
	for value.Cmp(low) < 0 {
		low, high = new(big.Rat).Mul(low, step), low
	}
	return &Band{Low: max(nearest(low), nearest(bottom)), High: nearest(high)}
}

func nearest(r *big.Rat) float64 {
	f, _ := r.Float64()
	return f
}
