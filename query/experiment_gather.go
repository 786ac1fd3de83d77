package query

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"sync"
	"time"
	"unsafe"

	catalogue "peerlens/internal/core/metric"
	"peerlens/internal/core/problem"
	"peerlens/query/internal/column"
	"peerlens/query/internal/link"
	"peerlens/query/internal/linked"
	"peerlens/query/internal/trial"
)

// A person's earlier behaviour is that of the two weeks up to a day before their first exposure.
// No link reaches over that day, so nothing that a variant leads to can change it.
const earlierFrom, earlierTo = 15 * day, day

// subject is what is known of one person. The zero subject has not been exposed.
type subject struct {
	// ms is the time of the first exposure.
	ms int64
	// place is that among the people who count.
	place uint32
	// variant is 1 + its index, or mixed.
	variant uint8
	// veteran says that they were also exposed before the range, so their earlier behaviour may be a variant's doing.
	veteran bool
}

const mixed = math.MaxUint8

// largest bounds each value, which keeps the squares of their sums finite.
const largest = 1e60

// deeds is what one person did for one goal.
type deeds struct {
	trial.Outcome
	converted bool
}

// roster is the people of an experiment. A scan's workers take turns with it.
type roster struct {
	*checkedExperiment
	mu sync.Mutex
	// names has the variants, the control first, and values how events hold each of those that they have.
	names  []string
	values map[string]string
	// subjects goes by the number of a person, and deeds by goal and then by place.
	subjects   []subject
	deeds      [][]deeds
	currencies []string
}

func (c *checkedExperiment) gather(ctx context.Context, sc *scope) (*roster, error) {
	r := &roster{checkedExperiment: c, names: []string{c.controlName}, values: map[string]string{}, deeds: make([][]deeds, len(c.goals))}
	for name := range c.split {
		if name != c.controlName {
			r.names = append(r.names, name)
		}
	}
	if sc.span.empty() {
		return r, nil
	}
	history := sc.readable(span{from: storable(sc.span.from.Add(-earlierFrom)), to: sc.span.to})
	return r, sc.look(ctx, history, c.fields(), func(ctx context.Context, l *lens) error {
		if c.convertTo != "" {
			if err := l.readRates(ctx, sc); err != nil {
				return err
			}
		}
		if err := r.expose(ctx, l, history, sc.span.from.UnixMilli()); err != nil {
			return err
		}
		people, first := 0, history.to.UnixMilli()
		for i := range r.subjects {
			if s := &r.subjects[i]; s.counts() {
				s.place, people, first = uint32(people), people+1, min(first, s.ms)
			}
		}
		if people*len(c.goals)*int(unsafe.Sizeof(deeds{})) > linked.MaxBytes {
			return linked.TooHeavy()
		} else if people == 0 {
			return nil
		}
		for g := range r.deeds {
			r.deeds[g] = make([]deeds, people)
		}
		return r.follow(ctx, l, max(history.from.UnixMilli(), first-earlierFrom.Milliseconds()), history.to.UnixMilli())
	})
}

func (s subject) counts() bool { return s.variant != 0 && s.variant != mixed }

// eventsIn returns a function that calls take for those of some rows, from one Unix millisecond up to another, that have a person.
// The day's parts are made at once, so that the workers make them side by side, and take turns only to count.
func eventsIn(d *linked.Day, rows linked.Rows, from, to int64) func(take func(row, person uint32, ms int64)) {
	selected, people, offsets, start := rows.On(d), linked.People.Numbers(d), d.Offsets(), d.Start()
	return func(take func(row, person uint32, ms int64)) {
		var run, who [column.Run]uint32
		selected.Runs(d.RowAt(from), d.RowAt(to), &run, func(rows []uint32) {
			for i, person := range people.Gather(who[:], rows) {
				if person != 0 {
					take(rows[i], person, start+int64(offsets[rows[i]]))
				}
			}
		})
	}
}

// expose finds each person's variant and first exposure from a Unix millisecond on.
func (r *roster) expose(ctx context.Context, l *lens, during span, from int64) error {
	variants := l.own(r.variant)
	exposures := linked.Shown(linked.Both(l.passing(r.exposure, l.own), linked.Having(variants)))
	need := linked.Need{From: during.from.UnixMilli(), To: during.to.UnixMilli(), Parts: []linked.Any{linked.People, exposures, variants}}
	return l.Scan(ctx, []linked.Need{need}, func(_ int, d *linked.Day) (err error) {
		values, known, each, people := variants.On(d), map[uint32]uint8{}, eventsIn(d, exposures, need.From, need.To), linked.People.Numbers(d).Len
		r.mu.Lock()
		defer r.mu.Unlock()
		r.subjects = grown(r.subjects, people)
		each(func(row, person uint32, ms int64) {
			if ms < from {
				r.subjects[person].veteran = true
				return
			}
			variant, ok := known[values.Code(row)]
			if !ok && err == nil {
				variant, err = r.numberOf(values.At(row))
				known[values.Code(row)] = variant
			}
			switch s := &r.subjects[person]; {
			case variant == 0:
			case s.variant == 0:
				s.variant, s.ms = variant, ms
			case s.variant == variant:
				s.ms = min(s.ms, ms)
			default:
				s.variant = mixed
			}
		})
		return err
	})
}

// numberOf returns 1 + the index of the variant that a value names, or 0. The number 1 and the text "1" name the same.
func (r *roster) numberOf(value string) (uint8, error) {
	value = strings.Clone(value)
	name := value
	if r.variant.kind == kindMember {
		name = linked.Text(value)
	}
	if name == "" || r.split != nil && r.split[name] == 0 {
		return 0, nil
	}
	if !slices.Contains(r.names, name) {
		if len(r.names) == MaxVariants {
			return 0, problem.Invalid("The exposures have over %d values of %s. Name the variants in split, or filter the exposures to one experiment.", MaxVariants, r.variant.auditName())
		}
		r.names = append(r.names, name)
	}
	r.values[name] = min(value, cmp.Or(r.values[name], value))
	return uint8(slices.Index(r.names, name) + 1), nil
}

// source is the events that add to one side of a goal.
type source struct {
	goal   int
	rows   linked.Rows
	toBase bool
	// values and their numbers are nil where each event adds 1, and currencies unless the values are money.
	values, currencies *linked.Field
	numbers            linked.Part[floats]
}

// sources returns those of a goal, which has the same events as the metric has in a question.
func (r *roster) sources(l *lens, goal int) []source {
	g := r.goals[goal]
	value := l.own
	if g.inherits() {
		value = func(f field) linked.Field { return l.inheriting(f, false) }
	}
	amount := source{goal: goal, rows: linked.Both(linked.Both(l.passing(g.filters, value), l.events(g.Of)), l.events(g.Among))}
	if g.field == nil && g.Of == catalogue.All {
		amount.rows = linked.Without(amount.rows, linked.OfKind(link.Refund))
	} else if g.field != nil {
		values := l.own(*g.field)
		if amount.rows = linked.Both(amount.rows, numeric(values)); isMoney(g.metric) {
			if amount.currencies = new(linked.Stored("currency")); r.convertTo != "" {
				values, *amount.currencies = l.converted(amount.rows, values, *amount.currencies, r.convertTo)
			}
		}
		if g.Measure != catalogue.Share {
			amount.values, amount.numbers = &values, floatsOf(values)
		}
	}
	base := source{goal: goal, rows: amount.rows, toBase: true}
	if g.Measure == catalogue.Share {
		amount.rows = linked.Both(amount.rows, l.events(g.Part))
	}
	if g.isRatio() {
		return []source{amount, base}
	}
	return []source{amount}
}

// isRatio reports whether the goal is over events, and not over people.
func (g checkedGoal) isRatio() bool {
	return g.Measure == catalogue.Share || g.Measure == catalogue.Mean
}

// follow adds up what the people who count did from one Unix millisecond up to another.
func (r *roster) follow(ctx context.Context, l *lens, from, to int64) error {
	var sources []source
	need := linked.Need{From: from, To: to, Parts: []linked.Any{linked.People}}
	for goal := range r.goals {
		for _, s := range r.sources(l, goal) {
			s.rows = linked.Shown(s.rows)
			if sources, need.Parts = append(sources, s), append(need.Parts, s.rows); s.values != nil {
				need.Parts = append(need.Parts, *s.values, s.numbers)
			}
			if s.currencies != nil {
				need.Parts = append(need.Parts, *s.currencies)
			}
		}
	}
	return l.Scan(ctx, []linked.Need{need}, func(_ int, d *linked.Day) error {
		for _, s := range sources {
			r.take(d, s, from, to)
		}
		return nil
	})
}

func (r *roster) take(d *linked.Day, s source, from, to int64) {
	size := func(uint32) float64 { return 1 }
	if s.values != nil {
		values, numbers := s.values.On(d), s.numbers.On(d)
		size = func(row uint32) float64 { return min(max(numbers[values.Code(row)], -largest), largest) }
	}
	var currencies *column.Column
	if s.currencies != nil {
		currencies = s.currencies.On(d)
	}
	each := eventsIn(d, s.rows, from, to)
	r.mu.Lock()
	defer r.mu.Unlock()
	each(func(row, person uint32, ms int64) {
		if int(person) >= len(r.subjects) || !r.subjects[person].counts() {
			return
		}
		who := r.subjects[person]
		did, since := &r.deeds[s.goal][who.place], time.Duration(ms-who.ms)*time.Millisecond
		after, earlier := since >= 0 && (r.window == 0 || since <= r.window), !who.veteran && since >= -earlierFrom && since < -earlierTo
		switch {
		case after && s.toBase:
			did.Base++
		case after:
			if did.Amount, did.converted = did.Amount+size(row), did.converted || size(row) > 0; currencies != nil {
				r.currencies = addCurrency(r.currencies, currencies.At(row))
			}
		case earlier && s.toBase:
			did.EarlierBase++
		case earlier:
			did.EarlierAmount += size(row)
		}
	})
}
