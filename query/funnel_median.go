package query

import (
	"math/rand/v2"
	"slices"
)

// medianSeconds returns the median of some milliseconds, which it reorders, or nil if there are none.
func medianSeconds(ms []int64) *float64 {
	if len(ms) == 0 {
		return nil
	}
	placeRank(ms, len(ms)/2)
	return new(float64(slices.Max(ms[:(len(ms)+1)/2])+ms[len(ms)/2]) / 2000)
}

// placeRank moves to values[rank] what a sort would put there, with nothing greater before it.
// It is Hoare's selection, and takes linear time.
func placeRank(values []int64, rank int) {
	for low, high := 0, len(values)-1; low < high; {
		pivot, i, j := values[low+rand.IntN(high-low+1)], low, high
		for i <= j {
			for values[i] < pivot {
				i++
			}
			for values[j] > pivot {
				j--
			}
			if i <= j {
				values[i], values[j] = values[j], values[i]
				i, j = i+1, j-1
			}
		}
		if j < rank {
			low = i
		}
		if rank < i {
			high = j
		}
	}
}
