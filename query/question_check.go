package query

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"peerlens/internal/core/event"
	"peerlens/internal/core/problem"
)

const (
	maxMetrics    = 32
	maxDimensions = 8
)

var currencyCode = regexp.MustCompile(`^[A-Z]{3}$`)

// checked is a Question whose every name is in a catalogue.
type checked struct {
	outputs []output
	// metrics are those of all outputs.
	metrics    []metric
	dimensions []field
	filters    []condition
	interval   interval
	limit      int
	compare    bool
	// minActors, if not 0, is the fewest actors that a metric's population needs in order to be shown.
	minActors int
	// minTenants is likewise the fewest tenants.
	minTenants int
	thresholds []threshold
	// convertTo, if set, is the currency that revenue is converted to.
	convertTo string
}

// check returns the question's parts, as far as they are valid.
func (q Question) check() (c checked, err error) {
	outputs, err := q.checkOutputs()
	if err != nil {
		return c, err
	}
	c.setOutputs(outputs)
	if len(q.Dimensions) > maxDimensions {
		return c, problem.Invalid("dimensions may name at most %d fields.", maxDimensions)
	}
	if c.dimensions, err = findEach("dimensions", q.Dimensions, findField); err != nil {
		return c, err
	}
	if c.filters, err = checkFilters("filters", q.Filters); err != nil {
		return c, err
	}
	if c.thresholds, err = q.checkHaving(); err != nil {
		return c, err
	}
	if c.interval, err = checkInterval(q.Interval); err != nil {
		return c, err
	}
	currency, err := checkCurrency(q.Currency)
	switch {
	case err != nil:
		return c, err
	case q.Limit < 0 || q.Limit > MaxRows:
		return c, problem.Invalid("limit must be from 1 to %d.", MaxRows)
	case q.Purpose != "" && !slices.Contains(event.AllPurposes, q.Purpose):
		return c, problem.Invalid("purpose must be one of %v.", event.AllPurposes)
	case q.Purpose == event.PartnerBilling:
		return c, problem.Forbidden("purpose_not_allowed", "The purpose %s reads usage, and sees no behaviour.", q.Purpose)
	}
	if slices.ContainsFunc(c.metrics, isMoney) {
		c.convertTo = currency
	}
	c.limit, c.compare = q.Limit, q.Compare
	return c, nil
}

func checkCurrency(code string) (string, error) {
	if code = strings.ToUpper(code); code != "" && !currencyCode.MatchString(code) {
		return "", problem.Invalid("currency must be an ISO 4217 code, such as EUR.")
	}
	return code, nil
}

func findEach[T any](list string, names []string, find func(at, name string) (T, error)) ([]T, error) {
	var found []T
	for i, name := range names {
		item, err := find(fmt.Sprintf("%s[%d]", list, i), name)
		if err != nil {
			return nil, err
		}
		if slices.Contains(names[:i], name) {
			return nil, problem.Invalid("%s names %s twice.", list, name)
		}
		found = append(found, item)
	}
	return found, nil
}

// fields returns the fields that the question reads.
func (c checked) fields() []field {
	fields := slices.Concat(c.dimensions, fieldsOf(c.filters))
	for _, m := range c.metrics {
		if fields = append(fields, fieldsOf(m.filters)...); m.field != nil {
			fields = append(fields, *m.field)
		}
		if isMoney(m) {
			fields = append(fields, field{policyNames: []string{"currency"}})
		}
	}
	return fields
}

// shape describes the question for the audit log.
func (c checked) shape() map[string]any {
	metrics, dimensions, filters := []string{}, []string{}, c.filters
	for _, m := range c.metrics {
		metrics, filters = append(metrics, m.auditName()), slices.Concat(filters, m.filters)
	}
	for _, d := range c.dimensions {
		dimensions = append(dimensions, d.auditName())
	}
	return map[string]any{
		"metrics": metrics, "dimensions": dimensions, "filters": shapeOf(filters),
		"interval": c.interval, "limit": c.limit, "compare": c.compare,
	}
}

// needsOneCurrency reports whether the answer has revenue that no dimension gives a currency.
func (c checked) needsOneCurrency() bool {
	return c.convertTo != "" || slices.ContainsFunc(c.metrics, isMoney) &&
		!slices.ContainsFunc(c.dimensions, func(d field) bool { return d.column == "currency" })
}

// permit refuses the question unless the scope may read all that it reads, and sets minActors.
func (c *checked) permit(sc *scope) (err error) {
	fields := c.fields()
	inherited := slices.ContainsFunc(append(fieldsOf(sc.fixed), fields...), func(f field) bool { return f.inherited })
	// query_id only links events and is never shown, so its class does not matter.
	if slices.ContainsFunc(c.metrics, func(m metric) bool { return m.isRate() || m.inherits() && inherited }) {
		if err := sc.permitPurpose("query_id"); err != nil {
			return err
		}
	}
	c.minActors, err = sc.permitAggregates(fields)
	return err
}
