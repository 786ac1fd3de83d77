package main

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"
)

// extras are what only the product is measured on.
type extras struct {
	ingestMemory, queryMemory, idleMemory memory
	rollups, startUp                      time.Duration
	singleAcks, queryable                 timings
	// quiet and flooded are a small tenant's dashboard, alone and while the big one sends and asks all that it can.
	quiet, flooded timings
}

func (x *extras) measure(ctx context.Context, p *product) (err error) {
	if x.quiet, err = repeat(15, func() error { return p.smallDashboard(ctx) }); err != nil {
		return err
	}
	// These events are of the last half hour, like live traffic.
	live := newGenerator(p.settings, 3)
	live.now, live.step = time.Now().Add(-30*time.Minute), time.Millisecond
	one := func() error { return p.send(ctx, live.batch(smallTenant+1, 1)) }
	if x.singleAcks, err = repeat(300, one); err != nil {
		return err
	}
	if x.queryable, err = repeat(15, func() error { return errors.Join(one(), p.drain(ctx)) }); err != nil {
		return err
	}
	if err := x.measureFlooded(ctx, p, live); err != nil {
		return err
	}
	if err := errors.Join(p.drain(ctx), p.await(ctx, rollupsBehind), p.stop()); err != nil {
		return err
	}
	start := time.Now()
	if err := p.start(ctx); err != nil {
		return err
	}
	x.startUp = time.Since(start)
	time.Sleep(10 * time.Second)
	x.idleMemory, err = p.memory()
	return err
}

func (p *product) smallDashboard(ctx context.Context) error {
	for _, question := range groups[0].questions {
		if _, err := p.askAs(ctx, smallTenant, question); err != nil {
			return err
		}
	}
	return nil
}

func (x *extras) measureFlooded(ctx context.Context, p *product, live *generator) error {
	var batches []batch
	for range min(p.events, roundEvents) / batchEvents {
		batches = append(batches, live.batch(bigTenant, batchEvents))
	}
	flooding, stop := context.WithCancel(ctx)
	defer stop()
	var others errgroup.Group
	untilStopped := func(work func() error) {
		others.Go(func() (err error) {
			for err == nil {
				err = work()
			}
			if flooding.Err() != nil {
				return nil //nolint:nilerr // the error is that of being stopped
			}
			return err
		})
	}
	untilStopped(func() error {
		_, err := flood(flooding, p, batches)
		return err
	})
	for range 4 {
		untilStopped(func() error {
			_, err := p.ask(flooding, "funnel")
			return errors.Join(err, pause(flooding, 400*time.Millisecond)) // which keeps the four within the tenant's rate
		})
	}
	err := pause(ctx, time.Second)
	if err == nil {
		x.flooded, err = repeat(15, func() error { return p.smallDashboard(ctx) })
	}
	stop()
	return errors.Join(err, others.Wait())
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
