package query

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
)

// partialRow is one group at one placement. Its cell's metrics are totals, not yet divided by their populations.
type partialRow struct {
	cell
	// sizes are each metric's events, actors and tenants.
	sizes [][]uint64
	// values are each percentile's distinct values, and counts how often they occur.
	values [][]float64
	counts [][]uint64
}

// partial is one group, summed over the placements so far. A tenant is in one placement, and no two tenants
// share an actor's hash or a session, so even the distinct counts add up.
type partial struct {
	cell
	shares []partialMetric
	// rank is the first metric's value, or nil for a null.
	rank *big.Float
}

type partialMetric struct {
	events, actors, tenants uint64
	whole                   big.Int
	sum                     float64
	spread                  map[float64]uint64
}

// add takes in a row, and returns how many distinct values were new.
func (g *partial) add(metrics []metric, row partialRow) (added int, err error) {
	g.currencies = append(g.currencies, row.currencies...)
	for i, m := range metrics {
		s := &g.shares[i]
		s.events, s.actors, s.tenants = s.events+row.sizes[i][0], s.actors+row.sizes[i][1], s.tenants+row.sizes[i][2]
		if m.percentile > 0 {
			if s.spread == nil {
				s.spread = map[float64]uint64{}
			}
			added -= len(s.spread)
			for j, value := range row.values[i] {
				s.spread[value] += row.counts[i][j]
			}
			added += len(s.spread)
		} else if !s.addTotal(m, row.metrics[i]) {
			return added, errors.New("a total of " + m.auditName() + " cannot be decoded")
		}
	}
	return added, nil
}

func (s *partialMetric) addTotal(m metric, text string) bool {
	if m.whole {
		n, ok := new(big.Int).SetString(text, 10)
		return ok && s.whole.Add(&s.whole, n) != nil
	}
	n, err := strconv.ParseFloat(text, 64)
	s.sum += n
	return err == nil
}

// text is what the metric's aggregate would be over all placements' events together.
func (s *partialMetric) text(m metric) string {
	value := s.sum
	switch {
	case m.whole:
		return s.whole.String()
	case m.mean:
		value /= float64(s.events)
	case m.percentile > 0:
		value = s.percentile(m.percentile)
	}
	return strconv.FormatFloat(value, 'g', -1, 64)
}

// percentile interpolates as quantileExactInclusive does.
func (s *partialMetric) percentile(p int) float64 {
	place, part := math.Modf(float64(p)/100*float64(s.events-1) + 1)
	var passed uint64
	values := slices.Sorted(maps.Keys(s.spread))
	for i, value := range values[:len(values)-1] {
		if passed += s.spread[value]; passed > uint64(place) {
			return value
		} else if passed == uint64(place) {
			return value + part*(values[i+1]-value)
		}
	}
	return values[len(values)-1]
}

// pick does to summed groups what aggregates and cellsOf do in SQL: it hides the small ones, and keeps and ranks the rest.
func (c checked) pick(groups []*partial, p pass) []cell {
	var currencies []string
	groups = slices.DeleteFunc(groups, func(g *partial) bool {
		c.settle(g)
		if !slices.ContainsFunc(g.metrics, func(text string) bool { return text != "" }) || p.top > 0 && !c.meetsThresholds(g) {
			return true
		}
		currencies = slices.Compact(slices.Sorted(slices.Values(append(currencies, g.currencies...))))
		return false
	})
	if p.top > 0 {
		slices.SortFunc(groups, c.compareGroups)
		groups = groups[:min(len(groups), p.top)]
	}
	cells := make([]cell, len(groups))
	for i, g := range groups {
		cells[i] = g.cell
		cells[i].currencies = currencies
	}
	return cells
}

// settle gives a group the metrics whose populations are large enough.
func (c checked) settle(g *partial) {
	g.metrics = make([]string, len(c.metrics))
	for i, m := range c.metrics {
		if s := &g.shares[i]; s.events > 0 && s.actors >= uint64(c.minActors) && s.tenants >= uint64(c.minTenants) {
			g.metrics[i] = s.text(m)
		} else if isRevenue(m) {
			g.currencies = nil
		}
	}
	g.rank = c.number(g, 0)
}

// number returns a settled metric for comparing: a whole one that is hidden is 0, and any other is nil.
func (c checked) number(g *partial, i int) *big.Float {
	text := g.metrics[i]
	if c.metrics[i].whole {
		text = cmp.Or(text, "0")
	}
	n, _ := new(big.Float).SetPrec(256).SetString(text)
	return n
}

func (c checked) meetsThresholds(g *partial) bool {
	return !slices.ContainsFunc(c.thresholds, func(t threshold) bool {
		n := c.number(g, t.metric)
		if n == nil {
			return true
		}
		value, _ := n.Float64()
		return !slices.Contains([][]string{{"<", "<=", "!="}, {"=", "<=", ">="}, {">", ">=", "!="}}[cmp.Compare(value, t.value)+1], t.sign)
	})
}

// compareGroups is ranking.
func (c checked) compareGroups(a, b *partial) int {
	order := absentLast(a.rank == nil, b.rank == nil)
	if a.rank != nil && b.rank != nil {
		order = b.rank.Cmp(a.rank)
	}
	for i := 0; order == 0 && i < len(c.dimensions); i++ {
		x, y := a.dimensions[i], b.dimensions[i]
		if order = absentLast(x == "", y == ""); order == 0 && c.dimensions[i].kind != kindText {
			m, errX := strconv.ParseFloat(x, 64)
			n, errY := strconv.ParseFloat(y, 64)
			order = cmp.Or(absentLast(errX != nil, errY != nil), cmp.Compare(m, n))
		}
		order = cmp.Or(order, cmp.Compare(x, y))
	}
	return order
}

func absentLast(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}
