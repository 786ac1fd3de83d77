// Package app wires an installation together. Commands and tests open one and use its parts.
package app

import (
	"context"
	"errors"
	"slices"
	"sync"

	"peerlens/exports"
	"peerlens/exports/bulk"
	"peerlens/exports/webhook"
	"peerlens/ingest"
	"peerlens/internal/billing"
	"peerlens/internal/buffer"
	"peerlens/internal/engine"
	"peerlens/internal/erasure"
	"peerlens/internal/fleet"
	"peerlens/internal/health"
	"peerlens/internal/levels"
	"peerlens/internal/lifecycle"
	"peerlens/internal/payments"
	"peerlens/internal/problem"
	"peerlens/internal/registry"
	"peerlens/internal/rewrite"
	"peerlens/query"
)

// App is an open installation: both stores, the running pipeline, and the query layer.
// Several processes may have the same one open.
type App struct {
	*Control
	// Engine is nil with --clickhouse, and once the placement main has been removed.
	Engine    *engine.Engine
	Fleet     *fleet.Fleet
	Pipeline  *ingest.Pipeline
	Query     *query.Service
	Exports   *exports.Service
	Registry  *registry.Service
	Health    *health.Service
	Levels    *levels.Recorder
	Rewrite   *rewrite.Service
	Webhook   *webhook.Service
	Bulk      *bulk.Service
	Erasure   *erasure.Service
	Lifecycle *lifecycle.Service
	Billing   *billing.Service
	Payments  *payments.Service
	// Buffer is nil without Kafka.
	Buffer *buffer.Buffer

	closers []func() error
}

// Open opens the installation. ctx bounds only the opening.
func Open(ctx context.Context, o Options) (*App, error) {
	control, err := OpenControl(ctx, o)
	if err != nil {
		return nil, err
	}
	a := newApp(control)
	if err := a.open(ctx); err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return a, nil
}

func newApp(control *Control) *App {
	return &App{Control: control, closers: []func() error{control.Close}}
}

func (a *App) open(ctx context.Context) error {
	if err := a.openFleet(ctx); err != nil {
		return err
	}
	return a.start(ctx)
}

// start makes the services, and runs the pipeline.
func (a *App) start(ctx context.Context) error {
	a.Query = query.New(query.Config{DB: a.DB, Audit: a.Audit, Plans: a.Plans, Policies: a.Policies, Fleet: a.Fleet, Log: a.Log})
	a.closers = append(a.closers, a.Query.Close)
	if err := a.openBuffer(); err != nil {
		return err
	}
	if err := a.proveMain(ctx); err != nil {
		return err
	}
	a.Exports = exports.New(a.DB, a.Query, a.Keys)
	a.Pipeline = ingest.NewPipeline(a.Fleet, a.Policies)
	a.startLevels()
	a.Pipeline.UseBuffer(a.Buffer)
	a.Health = a.newHealth()
	a.Rewrite = a.newRewrite()
	a.Webhook = a.newWebhook()
	a.Bulk = a.newBulk()
	a.Registry = a.newRegistry()
	a.Erasure = a.newErasure()
	a.Billing = a.newBilling()
	a.Lifecycle = a.newLifecycle()
	a.Payments = a.newPayments()
	a.Go(a.Pipeline.Run)
	return nil
}

// Go runs work in the background. Close ends its context and waits for it.
func (a *App) Go(work func(context.Context)) {
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	a.closers = append(a.closers, func() error {
		stop()
		running.Wait()
		return nil
	})
}

// Ready reports whether events can be taken and, unless Kafka takes them, queried.
func (a *App) Ready(ctx context.Context) error {
	if err := a.DB.Ping(ctx); err != nil {
		return problem.Unavailable(err, "The control database cannot be written: it is down or locked, or its disk is full.")
	}
	if err := a.checkFolder(ctx); err != nil {
		return err
	}
	if a.Buffer != nil && a.Buffer.TakesAny() {
		return nil
	}
	if err := a.warehouseReady(ctx); err != nil {
		return problem.Unavailable(err, "The warehouse does not answer.")
	}
	return nil
}

// Close stops everything, in the reverse of the order in which it started.
func (a *App) Close() (err error) {
	for _, closer := range slices.Backward(a.closers) {
		err = errors.Join(err, closer())
	}
	a.closers = nil
	return err
}
