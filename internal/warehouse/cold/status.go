package cold

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"peerlens/internal/control/store"
)

// Month is what one replica holds of a month that has cold parts, in all retention classes.
type Month struct {
	Month      string `json:"month"`
	ColdEvents uint64 `json:"cold_events"`
	ColdBytes  uint64 `json:"cold_bytes"`
	// LocalEvents came late, and have yet to move.
	LocalEvents uint64 `json:"local_events"`
}

// Status is what was last seen of a placement's cold storage.
type Status struct {
	Placement string `json:"placement"`
	// Policy and Volume are empty on the built-in engine.
	Policy   string              `json:"policy"`
	Volume   string              `json:"volume"`
	Recalled bool                `json:"recalled"`
	Months   store.JSON[[]Month] `json:"months"`
	// Outage says why the months cannot be read, and Failure why the last try at moving some failed.
	Outage  string `json:"outage"`
	Failure string `json:"failure"`
}

// Statuses returns that of each placement, the oldest first.
func Statuses(ctx context.Context, q store.Querier) ([]Status, error) {
	return store.All[Status](ctx, q, `SELECT p.name AS placement, s.cold_policy AS policy, s.cold_volume AS volume, s.cold_recalled AS recalled,
		p.cold_months AS months, p.cold_outage AS outage, p.cold_failure AS failure
		FROM placements p JOIN placements s ON s.name = p.server WHERE p.ready ORDER BY p.created_at, p.name`)
}

// record stores the months of the first replica.
func (p Parts) record(ctx context.Context, db *store.DB) error {
	months := []Month{}
	for _, part := range p.all {
		if part.Replica > 0 {
			break
		}
		if name := fmt.Sprintf("%d-%02d", part.Number/100, part.Number%100); len(months) == 0 || months[len(months)-1].Month != name {
			months = append(months, Month{Month: name})
		}
		if m := &months[len(months)-1]; part.Cold {
			m.ColdEvents, m.ColdBytes = m.ColdEvents+part.Rows, m.ColdBytes+part.Bytes
		} else {
			m.LocalEvents += part.Rows
		}
	}
	months = slices.DeleteFunc(months, func(m Month) bool { return m.ColdBytes == 0 })
	_, err := db.Exec(ctx, `UPDATE placements SET cold_months = $2 WHERE name = $1 AND cold_months <> $2`, p.site.Placement, store.JSON[[]Month]{V: months})
	return err
}

// forget clears what was seen of a placement that no longer has cold storage.
func forget(ctx context.Context, db *store.DB, placement string) error {
	const seen = ` WHERE name = $1 AND cold_months || cold_outage || cold_failure <> '[]'`
	stale, err := store.Get[bool](ctx, db, `SELECT EXISTS (SELECT 1 FROM placements`+seen+`)`, placement)
	if stale {
		_, err = db.Exec(ctx, `UPDATE placements SET cold_months = '[]', cold_outage = '', cold_failure = ''`+seen, placement)
	}
	return err
}

const scrapeTimeout = 3 * time.Second

var (
	bytesGauge   = prometheus.NewDesc("peerlens_cold_bytes", "Bytes of events in cold storage.", []string{"placement"}, nil)
	downGauge    = prometheus.NewDesc("peerlens_cold_down", "Whether the placement's cold months cannot be read.", []string{"placement"}, nil)
	failingGauge = prometheus.NewDesc("peerlens_cold_move_failing", "Whether the last try at moving months failed.", []string{"placement"}, nil)
)

// Gauges returns Statuses as metrics, which are absent while the control database cannot be read.
func Gauges(db *store.DB) prometheus.Collector {
	return prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
		defer cancel()
		statuses, _ := Statuses(ctx, db) // peerlens_control_up tells
		for _, s := range statuses {
			var bytes uint64
			for _, m := range s.Months.V {
				bytes += m.ColdBytes
			}
			for gauge, value := range map[*prometheus.Desc]float64{
				bytesGauge: float64(bytes), downGauge: float64(min(1, len(s.Outage))), failingGauge: float64(min(1, len(s.Failure))),
			} {
				out <- prometheus.MustNewConstMetric(gauge, prometheus.GaugeValue, value, s.Placement)
			}
		}
	})
}
