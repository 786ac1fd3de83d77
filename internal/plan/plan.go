// Package plan says what each plan includes. The operator's configuration can change any of it.
package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"peerlens/internal/event"
	"peerlens/internal/problem"
)

// Feature is something that only some plans include.
type Feature string

// The features.
const (
	Webhooks           Feature = "webhooks"
	Benchmarks         Feature = "benchmarks"
	Parquet            Feature = "parquet"
	BulkExports        Feature = "bulk_exports"
	DedicatedPlacement Feature = "dedicated_placement"
)

var allFeatures = []Feature{Webhooks, Benchmarks, Parquet, BulkExports, DedicatedPlacement}

// Plan is what a tenant may do.
type Plan struct {
	Name string `json:"name" yaml:"-"`
	// The readable history is HistoryMonths plus HistoryDays.
	HistoryDays     int       `json:"history_days" yaml:"history_days"`
	HistoryMonths   int       `json:"history_months" yaml:"history_months"`
	EventsPerMonth  int64     `json:"events_per_month" yaml:"events_per_month"`
	EventsPerSecond int       `json:"events_per_second" yaml:"events_per_second"`
	Features        []Feature `json:"features" yaml:"features"`
}

// Oldest returns the start of the history that is readable at now.
func (p Plan) Oldest(now time.Time) time.Time {
	return event.MonthsBefore(now, p.HistoryMonths).AddDate(0, 0, -p.HistoryDays)
}

// Require returns a 403 unless the plan includes f.
func (p Plan) Require(f Feature) error {
	if slices.Contains(p.Features, f) {
		return nil
	}
	return problem.Forbidden("plan_required", "The %s plan does not include %s.", p.Name, strings.ReplaceAll(string(f), "_", " "))
}

// Validate checks a plan that the operator has configured.
func (p Plan) Validate() error {
	if p.HistoryDays < 0 || p.HistoryMonths < 0 || p.HistoryDays+p.HistoryMonths == 0 {
		return errors.New("history_days or history_months must be above 0")
	}
	if p.EventsPerMonth <= 0 || p.EventsPerSecond <= 0 {
		return errors.New("events_per_month and events_per_second must be above 0")
	}
	for _, f := range p.Features {
		if !slices.Contains(allFeatures, f) {
			return fmt.Errorf("there is no feature %q; the features are %v", f, allFeatures)
		}
	}
	return nil
}

// Catalog is the operator's plans, by name.
type Catalog map[string]Plan

// Defaults returns the plans of an operator who has configured none.
func Defaults() Catalog {
	return Catalog{
		"free":    {Name: "free", HistoryDays: 30, EventsPerMonth: 100_000, EventsPerSecond: 1_000, Features: []Feature{}},
		"starter": {Name: "starter", HistoryDays: 90, EventsPerMonth: 2_000_000, EventsPerSecond: 5_000, Features: []Feature{Webhooks}},
		"professional": {
			Name: "professional", HistoryMonths: 13, EventsPerMonth: 20_000_000, EventsPerSecond: 25_000,
			Features: []Feature{Webhooks, Benchmarks},
		},
		"enterprise": {
			Name: "enterprise", HistoryMonths: 25, EventsPerMonth: 200_000_000, EventsPerSecond: 1_000_000,
			Features: slices.Clone(allFeatures),
		},
	}
}

// Find returns the named plan, or a 400 that lists the plans.
func (c Catalog) Find(name string) (Plan, error) {
	if p, ok := c[name]; ok {
		return p, nil
	}
	return Plan{}, problem.Invalid("There is no plan %q; the plans are %s.", name, strings.Join(slices.Sorted(maps.Keys(c)), ", "))
}
