package ingest

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

var (
	receivedBatches = promauto.NewCounter(prometheus.CounterOpts{
		Name: "peerlens_batches_received_total", Help: "Batches begun.",
	})
	validatedBatches = promauto.NewCounter(prometheus.CounterOpts{
		Name: "peerlens_batches_validated_total", Help: "Batches read to their end and handed over to be stored.",
	})
	acceptedEvents = promauto.NewCounter(prometheus.CounterOpts{
		Name: "peerlens_events_accepted_total", Help: "Events acknowledged, repeats included.",
	})
	rejectedEvents = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "peerlens_events_rejected_total", Help: "Events rejected, by reason.",
	}, []string{"code"})
)

func (b *Batch) reportReceived(ctx context.Context) {
	receivedBatches.Inc()
	b.pipeline.Log.DebugContext(ctx, "tracking.batch.received", "tenant", b.project.TenantID, "project", b.project.ID)
}

func (b *Batch) reportValidated(ctx context.Context) {
	validatedBatches.Inc()
	var rejected int64
	for _, n := range b.rejected {
		rejected += n
	}
	b.pipeline.Log.DebugContext(ctx, "tracking.batch.validated", "tenant", b.project.TenantID, "project", b.project.ID,
		"accepted", len(b.events), "rejected", rejected)
}

// reportCommitted logs a line for each code and not for each event, so a bad batch cannot flood the log.
func (b *Batch) reportCommitted(ctx context.Context) {
	acceptedEvents.Add(float64(len(b.events)))
	byCode := map[string]int64{}
	for reason, n := range b.rejected {
		byCode[reason.Code] += n
	}
	for code, n := range byCode {
		rejectedEvents.WithLabelValues(code).Add(float64(n))
		b.pipeline.Log.InfoContext(ctx, "tracking.event.dropped", "tenant", b.project.TenantID, "project", b.project.ID, "code", code, "count", n)
	}
}
