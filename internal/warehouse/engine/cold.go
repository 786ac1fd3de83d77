package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"peerlens/internal/control/jobs"
	"peerlens/internal/warehouse/engine/bucket"
)

// Cold is the name of the engine's storage policy, and of its volume in the bucket. Without a bucket the policy has
// only the local disk, so that a table which has used it still opens.
const Cold = "cold"

// writersPatience is how long TidyBucket waits for the writes that are under way.
const writersPatience = 5 * time.Second

// ErrWriting says that TidyBucket cannot yet tell which objects are needless.
var ErrWriting = errors.New("the bucket is tidied once the engine has ended the writes that are under way")

// openBucket refuses a bucket that is not the folder's, and bears with one that does not answer.
func (e *Engine) openBucket(ctx context.Context) (err error) {
	if e.bucket, err = bucket.Open(e.opts.Bucket, e.opts.Dir); e.bucket == nil || err != nil {
		return err
	}
	if err = e.bucket.Check(ctx); errors.Is(err, bucket.ErrUnreachable) {
		e.opts.Log.Error("cold.unreachable", "error", err)
		return nil
	}
	return err
}

// openGateway comes before each start of a child. Another process may have moved months since this one opened.
func (e *Engine) openGateway() (err error) {
	if e.bucket == nil {
		return bucket.RequireUnused(e.opts.Dir)
	}
	if e.gateway == nil {
		e.gateway, err = e.bucket.Listen(loopback)
	}
	return err
}

func (e *Engine) closeGateway() error {
	if e.gateway == nil {
		return nil
	}
	return e.gateway.Close()
}

// needsBucket reports whether a start failed for want of an object of which there is no copy.
func needsBucket(failure error) bool {
	return failure != nil && strings.Contains(failure.Error(), "(S3_ERROR)")
}

// startPatiently is start, for as long as that needs a bucket which does not answer.
func (e *Engine) startPatiently(ctx context.Context) (*child, error) {
	for {
		c, err := e.start(ctx)
		if !needsBucket(err) {
			return c, err
		}
		e.opts.Log.Error("cold.awaited", "detail", "ClickHouse cannot open a cold part until the bucket answers.")
		if !jobs.Sleep(ctx, writersPatience) {
			return nil, err
		}
	}
}

// HasBucket reports whether this process was given a bucket.
func (e *Engine) HasBucket() bool { return e.bucket != nil }

// UsesBucket reports whether the engine may have objects in one.
func (e *Engine) UsesBucket() bool { return bucket.RequireUnused(e.opts.Dir) != nil }

// SyncPart makes a part that has just been moved, either way, outlast a power cut.
func (e *Engine) SyncPart(name string) error { return bucket.SyncParts(e.opts.Dir, name) }

// TidyBucket returns nil once nothing is left in the bucket, or in the local copies, of the parts that have been removed.
func (e *Engine) TidyBucket(ctx context.Context) error {
	if e.bucket == nil {
		return bucket.RequireUnused(e.opts.Dir)
	}
	return e.bucket.Tidy(ctx, e.awaitWriters)
}

// awaitWriters returns nil once all that may have been writing a part at the call has ended.
func (e *Engine) awaitWriters(ctx context.Context) error {
	began := time.Now()
	return jobs.Poll(ctx, 2*pollInterval, func() (bool, error) {
		addr, err := e.address()
		if err == nil {
			err = e.execute(ctx, addr, fmt.Sprintf(`SELECT throwIf(count() > 0) FROM (SELECT elapsed FROM system.merges UNION ALL SELECT elapsed FROM system.moves
				UNION ALL SELECT elapsed FROM system.processes WHERE query_kind != 'Select') WHERE elapsed >= %f`, time.Since(began).Seconds()))
		}
		if err != nil && time.Since(began) > writersPatience {
			return false, ErrWriting
		}
		return err == nil, nil
	})
}
