package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"peerlens/query"
)

// show gets a whole page, or the answer to an API question.
func (p *product) show(ctx context.Context, v view) error {
	if v.page == "" {
		path, body := v.cards[0].request(v)
		return p.post(ctx, v.tenant, path, p.credential(v), body, nil)
	}
	_, err := p.page(ctx, v)
	return err
}

// page fails unless the page has its numbers, which it does as soon as its last byte has come.
func (p *product) page(ctx context.Context, v view) (string, error) {
	params, first := url.Values{"period": {v.period()}, "tz": {v.zone}}, v.cards[0]
	if v.field == byQuery && first.onFirstStep {
		params["field1"], params["value1"] = []string{v.field}, []string{v.value}
	} else if v.field != "" {
		params.Set("filter", v.field+":"+v.value)
	}
	if first.retention != nil {
		_, interval := v.cohortDays()
		params.Set("interval", interval)
	}
	if v.scoped {
		params.Set("token", p.credential(v))
	}
	var page strings.Builder
	address := "http://" + p.address + strings.Replace(v.page, "PROJECT", p.tenants[v.tenant].ProjectID, 1) + params.Encode()
	err := call(ctx, p.client, http.MethodGet, address, http.Header{"Cookie": {p.cookies[v.tenant]}}, nil, &page)
	if err == nil && strings.Contains(page.String(), "Not available") {
		return "", fmt.Errorf("a number is withheld on the page %s", v)
	}
	return page.String(), err
}

// matchCards leaves the baseline no card that a page lacks, and fails if a page has one that the baseline lacks.
func (p *product) matchCards(ctx context.Context) error {
	for _, k := range kinds {
		if !k.listed {
			continue
		}
		page, err := p.page(ctx, view{kind: k, tenant: plainTenant, days: 90, zone: firstZone})
		if err != nil {
			return err
		}
		_, calls, _ := strings.Cut(page, `class="api-calls"`)
		k.cards = slices.DeleteFunc(k.cards, func(c card) bool { return !strings.Contains(calls, "<figcaption>"+c.title+" <") })
		if asked := strings.Count(calls, "/query"); asked != len(k.cards) {
			return fmt.Errorf("the page %s asks %d questions, and cards.go has statements for %d of them", k.name, asked, len(k.cards))
		}
	}
	return nil
}

func (p *product) credential(v view) string {
	if v.scoped {
		return p.tokens[slice{v.tenant, v.shop}]
	}
	return p.tenants[v.tenant].ReadKey
}

// request is the API's question for a card.
func (c card) request(v view) (path string, body any) {
	during := query.Range{Period: v.period(), Timezone: v.zone}
	if !v.to.IsZero() {
		during.Period, during.From, during.To = "", v.to.Add(-time.Duration(v.days)*day).Format(time.RFC3339), v.to.Format(time.RFC3339)
	}
	var filters, first []query.Filter
	if v.field != "" && !c.whole {
		filters = []query.Filter{{Field: v.field, Op: "eq", Value: v.value}}
		if v.field == byAttribute {
			filters[0].Value = json.Number(v.value)
		} else if v.field == byQuery && c.onFirstStep {
			filters, first = nil, filters
		}
	}
	switch {
	case c.funnel != nil:
		q := *c.funnel
		q.Range, q.Filters, q.Steps = during, filters, slices.Clone(q.Steps)
		q.Steps[0].Filters = first
		return "/funnel", q
	case c.retention != nil:
		q := *c.retention
		q.Range, q.Filters, q.Start.Filters = during, filters, first
		_, q.Interval = v.cohortDays()
		return "/retention", q
	case c.paths != nil:
		q := *c.paths
		q.Range, q.Filters, q.Limit = during, filters, c.question.Limit
		return "/paths", q
	case c.experiment != nil:
		q := *c.experiment
		q.Range, q.Exposure.Filters = during, filters
		return "/experiment", q
	case c.explain != nil:
		q := *c.explain
		q.Range, q.Filters, q.Limit = during, filters, query.MaxDrivers
		return "/explain", q
	}
	q := c.question
	q.Range, q.Filters = during, append(filters, q.Filters...)
	return "/query", q
}

// post sends JSON to one of a project's paths, and decodes the answer unless that is nil.
func (p *product) post(ctx context.Context, tenant int, path, key string, body, answer any) error {
	text, err := json.Marshal(body)
	if err != nil {
		return err
	}
	var reply bytes.Buffer
	if err := p.call(ctx, http.MethodPost, "/v1/projects/"+p.tenants[tenant].ProjectID+path, key, text, &reply); err != nil || answer == nil {
		return err
	}
	return json.Unmarshal(reply.Bytes(), answer)
}

func (p *product) answer(ctx context.Context, v view, c card) (table, error) {
	if c.question.Limit > 0 {
		c.question.Limit = query.MaxRows
	}
	var answer struct {
		Rows, Previous []query.Row
		Steps          steps
		Trend          []struct {
			Time  time.Time
			Steps steps
		}
		Cohorts cohorts
		Groups  []struct {
			Value   string
			Cohorts cohorts
		}
		Variants []query.VariantResult
		Paths    []query.Path
		Drivers  []query.Driver
	}
	path, body := c.request(v)
	if err := p.post(ctx, v.tenant, path, p.credential(v), body, &answer); err != nil {
		return nil, err
	}
	rows := table{}
	if len(answer.Trend) == 0 {
		answer.Steps.addTo(rows)
	}
	for _, bucket := range answer.Trend {
		if bucket.Steps[0].Count > 0 {
			bucket.Steps.addTo(rows, bucket.Time.Format(time.DateOnly))
		}
	}
	if len(answer.Groups) == 0 {
		answer.Cohorts.addTo(rows)
	}
	for _, group := range answer.Groups {
		group.Cohorts.addTo(rows, group.Value)
	}
	for _, v := range answer.Variants {
		rows.add([]string{fmt.Sprint(v.Variant)}, float64(v.Actors), float64(v.Converted))
	}
	for _, path := range answer.Paths {
		rows.add([]string{">" + strings.Join(path.Events, ">")}, float64(path.Count))
	}
	for _, d := range answer.Drivers {
		if value, ok := d.Value.(string); ok && d.Now != nil && d.Before != nil {
			rows.add([]string{value}, *d.Now, *d.Before)
		}
	}
	for period, answered := range [][]query.Row{answer.Rows, answer.Previous} {
		for _, row := range answered {
			rows.addRow(c.question, period, row)
		}
	}
	return rows, nil
}

// steps and cohorts are the counts of a funnel and of a retention table.
type (
	steps   []struct{ Count float64 }
	cohorts []struct{ Counts []float64 }
)

func (s steps) addTo(t table, key ...string) {
	if len(s) > 0 {
		t.add(key, s[0].Count, s[1].Count, s[2].Count)
	}
}

func (c cohorts) addTo(t table, key ...string) {
	for i, cohort := range c {
		for n, count := range cohort.Counts {
			t.add(append(key, strconv.Itoa(i), strconv.Itoa(n)), count)
		}
	}
}

// addRow adds a row of the API's under the key that the baseline's statement gives it.
func (t table) addRow(q query.Question, period int, row query.Row) {
	var key []string
	if q.Compare {
		key = append(key, strconv.Itoa(period))
	}
	if q.Interval != "" {
		date, _, _ := strings.Cut(fmt.Sprint(row["time"]), "T")
		key = append(key, date)
	}
	for _, name := range q.Dimensions {
		text, isText := row[name].(string)
		if !isText && row[name] != nil {
			encoded, _ := json.Marshal(row[name]) // it has just been decoded
			text = string(encoded)
		}
		key = append(key, text)
	}
	numbers := make([]float64, len(q.Metrics))
	for i, name := range q.Metrics {
		var measured bool
		if numbers[i], measured = row[name].(float64); !measured {
			numbers[i] = math.NaN()
		}
	}
	t.add(key, numbers...)
}

func (p *product) pull(ctx context.Context, format string) error {
	big := p.tenants[bigTenant]
	return p.call(ctx, http.MethodGet, "/v1/projects/"+big.ProjectID+"/analytics?period=7d&format="+format, big.AdminKey, nil, io.Discard)
}
