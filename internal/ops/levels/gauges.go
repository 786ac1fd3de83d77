package levels

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"peerlens/internal/control/store"
)

// scrapeTimeout stays under the 10 s that Prometheus waits by default.
const scrapeTimeout = 6 * time.Second

var (
	alertGauge    = prometheus.NewDesc("peerlens_platform_level_alert", "Whether the platform's service level has this alert open.", []string{"level", "alert"}, nil)
	measuredGauge = prometheus.NewDesc("peerlens_platform_level_measurements", "The level's measurements in the window, at the last check.", []string{"level", "window"}, nil)
	burnGauge     = prometheus.NewDesc("peerlens_platform_level_burn_rate", "How fast those used the error budget. Over 30d it is the share used.", []string{"level", "window"}, nil)
	checkGauge    = prometheus.NewDesc("peerlens_platform_level_last_check_timestamp_seconds", "When the levels were last checked, or 0 until they are set up.", nil, nil)
)

// checked is the windows of each level, as the last check found them.
type checked = store.JSON[map[string][]Window]

// Gauges returns what the last check found. It is read from the control database, so every server gives the same.
func (s *Service) Gauges() prometheus.Collector { return gauges{s} }

type gauges struct{ *Service }

// Describe names nothing, since what a scrape holds depends on what can be read.
func (gauges) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (g gauges) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	last, err := store.Get[struct {
		CheckedAt store.Time
		Readings  checked
	}](ctx, g.db, `SELECT coalesce(max(checked_at), 0) AS checked_at, coalesce(max(readings), '{}') AS readings FROM level_source`)
	var open []Alert
	if err == nil {
		open, err = openAlerts(ctx, g.db)
	}
	if err != nil {
		g.log.Warn("metrics.unread", "error", err)
		return
	}
	set := func(d *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, value, labels...)
	}
	set(checkGauge, float64(last.CheckedAt.Time().Unix()))
	setAlert := func(level string, kind AlertKind) {
		var on float64
		if slices.ContainsFunc(open, func(a Alert) bool { return a.Level == level && a.Kind == kind }) {
			on = 1
		}
		set(alertGauge, on, level, string(kind))
	}
	setAlert("", AlertRefusing)
	for _, d := range catalogue {
		for _, kind := range levelAlerts {
			setAlert(d.ID, kind)
		}
		found := make([]Window, len(windows))
		copy(found, last.Readings.V[d.ID])
		for i, w := range windows {
			if set(measuredGauge, float64(found[i].Measured), d.ID, w.name); found[i].BurnRate != nil {
				set(burnGauge, *found[i].BurnRate, d.ID, w.name)
			}
		}
	}
}
