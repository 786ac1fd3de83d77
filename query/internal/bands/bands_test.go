package bands

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEdgesOfTheGrid(t *testing.T) {
	hair := new(big.Rat).SetFrac(big.NewInt(1), new(big.Int).Lsh(big.NewInt(1), 200))
	edge := big.NewRat(1, 1)
	for k := -1; k >= -72; k-- {
		edge.Mul(edge, big.NewRat(10, 11))
		above, below := holding(edge), holding(new(big.Rat).Sub(edge, hair))
		require.InEpsilon(t, math.Pow(1.1, float64(k)), above.Low, 1e-12, "an edge belongs to the band above it")
		require.Equal(t, above.Low, below.High)
	}
	require.Equal(t, &Band{0, 0.001}, holding(new(big.Rat)))
	require.Equal(t, &Band{0, 0.001}, holding(big.NewRat(999, 1_000_000)))
	require.Equal(t, &Band{0.001, nearest(edge)}, holding(big.NewRat(1, 1000)))
	require.Equal(t, &Band{10.0 / 11, 1}, holding(big.NewRat(1, 1)))
	require.Equal(t, 100.0/121, Of(slices.Repeat([]Rate{{100, 121}}, 11)).Median.Low)
}

// plainQuantile is the definition, in floats.
func plainQuantile(rates []Rate, q float64) float64 {
	var values []float64
	for _, r := range rates {
		values = append(values, float64(r.Hits)/float64(r.Total))
	}
	slices.Sort(values)
	var sum, count float64
	for rank, value := range values {
		if math.Abs(float64(rank)-q*float64(len(values)-1)) <= 2 {
			sum, count = sum+value, count+1
		}
	}
	return sum / count
}

func TestBandsHoldTheDefinedQuantiles(t *testing.T) {
	for seed := range uint64(1000) {
		random := rand.New(rand.NewPCG(seed, 0))
		rates, skew := make([]Rate, 10+random.IntN(40)), math.Exp(random.Float64()*6-3)
		for i := range rates {
			total := 100 + random.Int64N(1<<random.IntN(40))
			rates[i] = Rate{int64(math.Round(math.Pow(random.Float64(), skew) * float64(total))), total}
		}
		set := Of(rates)
		for q, band := range map[float64]*Band{0.25: set.P25, 0.5: set.Median, 0.75: set.P75} {
			if q != 0.5 && len(rates) < 20 {
				require.Nil(t, band, "seed %d", seed)
				continue
			}
			want := plainQuantile(rates, q)
			require.True(t, band.Low-1e-12 <= want && want <= band.High+1e-12, "seed %d: %v is outside %v", seed, want, band)
			if band.Low > 0.001 {
				k := math.Round(math.Log(band.Low) / math.Log(1.1))
				require.InEpsilonSlice(t, []float64{math.Pow(1.1, k), math.Pow(1.1, k+1)}, []float64{band.Low, band.High}, 1e-12, "seed %d", seed)
			}
		}
		slices.Reverse(rates)
		require.Equal(t, set, Of(rates), "seed %d", seed)
	}
}
