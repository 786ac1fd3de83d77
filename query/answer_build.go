package query

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"peerlens/internal/core/problem"
)

// asking is one question on its way to an answer.
type asking struct {
	checked
	// asked is the caller's range, and span the part of it that the plan can read. before is the period to compare with.
	asked, span, before span
	// starts and moved are the buckets of span and of before.
	starts, moved []time.Time
	// ranking finds the groups, if there are dimensions. It serves as current too, unless there are buckets.
	// earlier likewise has every group of the period before, if there is room for some that have gone since.
	ranking, earlier, current, previous *tally
	// room is how many more groups the answer can have.
	room int
	// unranked says that only ranking and earlier are wanted, and no answer.
	unranked bool
	keys     []string
	// currencies are those seen so far in revenue that must be in one.
	currencies []string

	answer *Answer
	// err refuses the question, and leaves the read's others to go on.
	err error
}

// newAsking fits a question, which the scope permits, to a range.
func newAsking(c checked, sc *scope, asked span) *asking {
	a := &asking{checked: c, asked: asked, span: sc.readable(asked)}
	a.answer = &Answer{Meta: Meta{
		Covered: a.span.covered(), Timezone: a.span.from.Location().String(), MinGroupActors: c.minActors, MinGroupTenants: c.minTenants,
	}}
	if a.interval != "" {
		if a.starts = a.interval.starts(a.span, MaxRows); len(a.starts) > MaxRows {
			a.err = tooManyRows()
		}
	}
	if a.compare && a.err == nil {
		a.before, a.moved = a.interval.previous(asked, a.starts)
		a.before = sc.readable(a.before)
		a.answer.Meta.Previous = new(a.before.covered())
	}
	return a
}

// answer works out some questions together. It takes up to three scans: the later ones are for groups that have been ranked.
func (sc *scope) answer(ctx context.Context, questions ...*asking) error {
	questions = slices.DeleteFunc(slices.Clone(questions), func(a *asking) bool { return a.err != nil })
	if len(questions) == 0 {
		return nil
	}
	var fields []field
	during := questions[0].span
	for _, a := range questions {
		if fields, during = append(fields, a.fields()...), during.with(a.span); a.compare {
			during = during.with(a.before)
		}
	}
	reach := during
	for _, a := range questions {
		for _, m := range a.metrics {
			_, over, _ := sc.lifetimesSpan(m, during)
			reach = reach.with(over)
		}
	}
	return sc.look(ctx, reach, fields, func(ctx context.Context, l *lens) error {
		if slices.ContainsFunc(questions, func(a *asking) bool { return a.convertTo != "" }) {
			if err := l.readRates(ctx, sc); err != nil {
				return err
			}
		}
		for _, step := range []func(*asking, *lens) []*tally{(*asking).begin, (*asking).choose, (*asking).addGone} {
			var tallies []*tally
			for _, a := range questions {
				tallies = append(tallies, step(a, l)...)
			}
			if err := l.gather(ctx, tallies...); err != nil {
				return err
			}
		}
		for _, a := range questions {
			if !sc.sliced && sc.across == nil { // the last event may lie outside a token's filters
				a.answer.Meta.LastStoredAt = l.StoredAt()
			}
			if a.err == nil && !a.unranked {
				a.err = a.finish()
			}
		}
		return nil
	})
}

func (a *asking) begin(l *lens) []*tally {
	if len(a.dimensions) == 0 {
		return a.measure(l)
	}
	if a.ranking = newTally(&a.checked, l, pass{span: a.span}); !a.unranked {
		return []*tally{a.ranking}
	}
	a.earlier = newTally(&a.checked, l, pass{span: a.before})
	return []*tally{a.ranking, a.earlier}
}

// choose keeps the groups to show, the largest first. More than there is room for is a refusal.
func (a *asking) choose(l *lens) []*tally {
	if a.ranking == nil || a.unranked {
		return nil
	}
	most := MaxRows / max(1, len(a.starts))
	a.room = min(cmp.Or(a.limit, most), most)
	refusable := a.room != a.limit
	if a.keep(a.ranking, a.ranking.meets); a.err == nil && a.answer.Meta.Limited && refusable {
		a.err = tooManyRows()
	}
	if a.err == nil && a.compare && !a.answer.Meta.Limited {
		a.earlier = newTally(&a.checked, l, pass{span: a.before})
		return []*tally{a.earlier}
	}
	return a.measure(l)
}

// addGone also keeps the groups that only the period before has, since a fall to nothing is the greatest of all.
func (a *asking) addGone(l *lens) []*tally {
	if a.earlier == nil || a.unranked {
		return nil
	}
	a.keep(a.earlier, func(slot int) bool {
		now := a.ranking.slotOf(a.ranking.sheets[0], a.earlier.key(slot), 0)
		return !a.ranking.appears(now) && a.ranking.meets(now)
	})
	return a.measure(l)
}

// keep adds the largest of a tally's groups that are wanted, as far as there is room.
func (a *asking) keep(t *tally, wanted func(slot int) bool) {
	slots, currencies := t.rank(a.room+1, wanted)
	a.err, a.answer.Meta.Limited = a.addCurrencies(currencies), len(slots) > a.room
	for _, slot := range slots[:min(len(slots), a.room)] {
		a.keys, a.room = append(a.keys, strings.Clone(t.key(slot))), a.room-1
	}
}

// measure returns the tallies of the groups that are shown, as far as the rankings do not have them.
func (a *asking) measure(l *lens) (tallies []*tally) {
	if a.err != nil || a.ranking != nil && len(a.keys) == 0 {
		return nil
	}
	if a.current = a.ranking; a.ranking == nil || a.interval != "" {
		a.current = newTally(&a.checked, l, pass{a.span, a.starts, a.keys})
		tallies = append(tallies, a.current)
	}
	if a.previous = a.earlier; a.compare && (a.earlier == nil || a.interval != "") {
		a.previous = newTally(&a.checked, l, pass{a.before, a.moved, a.keys})
		tallies = append(tallies, a.previous)
	}
	return tallies
}

func (a *asking) finish() (err error) {
	if a.answer.Rows, err = a.layOut(a.current); err == nil && a.compare {
		a.answer.Previous, err = a.layOut(a.previous)
		a.blankUnreadable(a.answer.Previous)
	}
	a.answer.Meta.Skipped = cmp.Or(a.ranking, a.current).skipped()
	if len(a.currencies) == 1 {
		a.answer.Meta.Currency = a.currencies[0]
	}
	return err
}

// layOut returns a row for each bucket of a tally and, within it, each group that is shown.
func (a *asking) layOut(t *tally) ([]Row, error) {
	rows := []Row{}
	if t == nil || a.interval != "" && len(t.starts) == 0 {
		return rows, nil
	}
	keys := a.keys
	if len(a.dimensions) == 0 {
		keys = []string{""}
	}
	var currencies []string
	for bucket := range t.buckets() {
		for _, key := range keys {
			row, err := a.rowOf(key)
			if err != nil {
				return nil, err
			}
			slot := t.slotOf(t.sheets[0], key, bucket)
			for _, o := range a.outputs {
				row[o.name] = t.cell(o, slot)
			}
			if a.interval != "" {
				row["time"] = t.starts[bucket].Format(time.RFC3339)
			}
			rows, currencies = append(rows, row), t.currenciesIn(currencies, slot)
		}
	}
	return rows, a.addCurrencies(currencies)
}

// rowOf decodes a group's key.
func (c *checked) rowOf(key string) (row Row, err error) {
	row = Row{}
	for i, value := range splitKey(key, len(c.dimensions)) {
		d := c.dimensions[i]
		if row[d.name], err = d.decode(value); err != nil {
			return nil, d.undecodable()
		}
	}
	return row, nil
}

func (a *asking) addCurrencies(currencies []string) (err error) {
	for _, currency := range currencies {
		a.currencies = addCurrency(a.currencies, strings.Clone(currency))
	}
	_, err = oneCurrency(a.currencies, a.convertTo)
	return err
}

// oneCurrency refuses amounts that are in more than one currency, or could not be converted. An absent one counts as its own.
func oneCurrency(currencies []string, convertTo string) (string, error) {
	for _, currency := range currencies {
		if convertTo != "" && currency != convertTo {
			return "", problem.New(http.StatusBadRequest, "missing_rate", "Some revenue in %s cannot be converted to %s: the operator has loaded "+
				"no rate for one of the two on or before its day. Filter it out, or in a question group by currency without converting.", cmp.Or(currency, "no currency"), convertTo)
		}
	}
	if len(currencies) > 1 {
		return "", problem.New(http.StatusBadRequest, "mixed_currencies",
			"The amounts would mix currencies. Set currency to the one to convert to, filter to one, or in a question add currency to dimensions.")
	}
	return strings.Clone(cmp.Or(currencies...)), nil
}

// blankUnreadable sets the metrics to null in rows that lie wholly before the plan's history, where 0 would be untrue.
func (a *asking) blankUnreadable(rows []Row) {
	for i, row := range rows {
		next := i*len(a.moved)/len(rows) + 1
		if a.before.empty() || (a.before.truncated && next < len(a.moved) && !a.moved[next].After(a.before.from)) {
			for _, o := range a.outputs {
				row[o.name] = nil
			}
		}
	}
}

func tooManyRows() error {
	return problem.New(http.StatusBadRequest, "too_many_rows",
		"The answer would have more than %d rows. Set a lower limit, or ask for a longer interval or a shorter range.", MaxRows)
}
