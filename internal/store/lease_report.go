package store

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// The label is not "job", which Prometheus sets itself.
var failedPasses = promauto.NewCounterVec(prometheus.CounterOpts{
	Name: "peerlens_job_failures_total", Help: "Passes of a background job that ended in an error.",
}, []string{"name"})
