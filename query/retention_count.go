package query

import (
	"context"
	"math"
	"slices"
	"time"

	"peerlens/query/internal/column"
	"peerlens/query/internal/linked"
)

// comings is what one worker has seen of a retention table's people. Period 0 is all time before the first cohort.
type comings struct {
	// started holds for each person 1 + the period of their first start event, or 0.
	started []uint16
	// origins holds, with a breakdown, that event of those who have one. places has for each person 1 + its index, or 0.
	origins []origin
	places  []uint32
	// returned has a slot for each period.
	returned      gauge
	rows, scratch [column.Run]uint32
}

// origin is when a start event occurred, and its value of the breakdown.
type origin struct {
	ms     int64
	value  string
	person uint32
}

// offer keeps the earlier of a person's origins, and at one time the lesser value.
func (c *comings) offer(o origin) {
	if c.places[o.person] == 0 {
		c.origins = append(c.origins, o)
		c.places[o.person] = uint32(len(c.origins))
	} else if held := &c.origins[c.places[o.person]-1]; o.ms < held.ms || o.ms == held.ms && o.value < held.value {
		*held = o
	}
}

// gather returns what is known of everybody, in periods that have those starts.
func (r checkedRetention) gather(ctx context.Context, sc *scope, starts []time.Time) (all *comings, err error) {
	history := sc.readable(span{from: earliest, to: sc.span.to})
	err = sc.look(ctx, history, r.fields(), func(ctx context.Context, l *lens) error {
		periods := bucketsOf(history, append([]time.Time{history.from}, starts...))
		step := func(i int) linked.Rows { return linked.Shown(l.passing(slices.Concat(r.filters, r.steps[i]), l.own)) }
		start, back, end := step(0), step(1), history.to.UnixMilli()
		needs := []linked.Need{{From: periods[0], To: end, Parts: []linked.Any{linked.People, start}}, {From: periods[1], To: end, Parts: []linked.Any{back}}}
		var breakdown *linked.Field
		if r.breakdown != nil {
			breakdown = new(l.own(*r.breakdown))
			needs = append(needs, linked.Need{From: periods[1], To: end, Parts: []linked.Any{*breakdown}})
		}
		workers := make([]comings, l.Workers)
		for i := range workers {
			workers[i].returned = distinctOf(linked.People)()
			workers[i].returned.grow(len(starts) + 1)
		}
		err := l.Scan(ctx, needs, func(worker int, d *linked.Day) error {
			workers[worker].add(d, periods.on(d), start, back, breakdown)
			return nil
		})
		all = &workers[0]
		for i := 1; i < len(workers); i++ {
			all.merge(&workers[i], len(starts))
		}
		return err
	})
	return all, err
}

func (c *comings) add(d *linked.Day, stretches []stretch, start, back linked.Rows, breakdown *linked.Field) {
	people, take := linked.People.Numbers(d), c.returned.on(d, c.scratch[:])
	if c.started = grown(c.started, people.Len); breakdown != nil {
		c.places = grown(c.places, people.Len)
	}
	for _, in := range stretches {
		start.On(d).Runs(in.from, in.to, &c.rows, func(rows []uint32) {
			for _, person := range people.Gather(c.scratch[:], rows) {
				c.started[person] = min(c.started[person]-1, uint16(in.bucket)) + 1 // 0 wraps round to the greatest
			}
			if breakdown != nil && in.bucket > 0 {
				values, ms := breakdown.On(d), d.Offsets()
				for i, person := range people.Gather(c.scratch[:], rows) {
					c.offer(origin{d.Start() + int64(ms[rows[i]]), values.At(rows[i]), person})
				}
			}
		})
		if in.bucket > 0 {
			slots := slices.Repeat([]uint32{uint32(in.bucket)}, min(column.Run, in.to-in.from))
			back.On(d).Runs(in.from, in.to, &c.rows, func(rows []uint32) { take(slots, rows) })
		}
	}
}

func (c *comings) merge(other *comings, periods int) {
	c.started, c.places = grown(c.started, len(other.started)), grown(c.places, len(other.places))
	for person, period := range other.started {
		c.started[person] = min(c.started[person]-1, period-1) + 1
	}
	for _, o := range other.origins {
		c.offer(o)
	}
	for period := range periods + 1 {
		c.returned.merge(period, other.returned, period)
	}
}

// cohortOf returns a person's place among so many cohorts that come after some others, or a negative number.
func (c *comings) cohortOf(person uint32, after, cohorts int) int {
	if cohort := int(c.started[person]) - 2 - after; person > 0 && cohort < cohorts {
		return cohort
	}
	return math.MinInt
}

// sizes counts the people of such cohorts by their value of the breakdown.
func (c *comings) sizes(after, cohorts int) map[string]int64 {
	sizes := map[string]int64{}
	for _, o := range c.origins {
		if c.cohortOf(o.person, after, cohorts) >= 0 {
			sizes[o.value]++
		}
	}
	return sizes
}

// tables returns the counts of such cohorts: everybody's, and then those of each of some values. In its own period,
// every person of a cohort counts.
func (c *comings) tables(after, cohorts int, values []string) [][][]int64 {
	tables, places := make([][][]int64, 1+len(values)), map[string]int{}
	for t := range tables {
		for i := range cohorts {
			tables[t] = append(tables[t], make([]int64, cohorts-i))
		}
	}
	for i, value := range values {
		places[value] = 1 + i
	}
	tableOf := make([]uint16, len(c.started))
	for _, o := range c.origins {
		tableOf[o.person] = uint16(places[o.value])
	}
	count := func(person uint32, cohort, later int) {
		if tables[0][cohort][later]++; tableOf[person] > 0 {
			tables[tableOf[person]][cohort][later]++
		}
	}
	for person := range uint32(len(c.started)) {
		if cohort := c.cohortOf(person, after, cohorts); cohort >= 0 {
			count(person, cohort, 0)
		}
	}
	for period := range cohorts {
		c.returned.(*distinct).each(after+period+1, func(person uint32) {
			if cohort := c.cohortOf(person, after, cohorts); cohort >= 0 && cohort < period {
				count(person, cohort, period-cohort)
			}
		})
	}
	return tables
}
