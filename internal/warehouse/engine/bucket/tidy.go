package bucket

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"
)

const requestsAtOnce = 8

// Tidy returns nil once the bucket and the copies hold nothing that the engine had given up before the call.
//
// The engine writes an object before the file that names it. So nothing is deleted until settled has returned, which
// must wait for the end of each write that began before it was called.
func (b *Bucket) Tidy(ctx context.Context, settled func(context.Context) error) error {
	if !used(b.dir) {
		return nil
	}
	lock := flock.New(b.path(lockFile))
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if err := b.Check(ctx); err != nil {
		return err
	}
	named, err := b.named()
	if err == nil {
		err = b.keepCopies(ctx, named)
	}
	if err != nil {
		return err
	}
	strays, err := b.listOwn(ctx)
	if err != nil {
		return explain(err)
	}
	uploads, err := os.ReadDir(b.path(uploadsFolder))
	if err != nil {
		return err
	}
	spare := func() {
		strays = slices.DeleteFunc(strays, func(o minio.ObjectInfo) bool { return named[strings.TrimPrefix(o.Key, b.root+objects)] != "" })
	}
	if spare(); len(strays)+len(uploads) == 0 && len(named) > 0 {
		return nil
	}
	// A walk can miss a part that is renamed under it, but not both times.
	for range 2 {
		if err := settled(ctx); err != nil {
			return err
		}
		if named, err = b.named(); err != nil {
			return err
		}
		spare()
	}
	if err := b.renew(ctx); err != nil {
		return err
	}
	if err := b.remove(ctx, strays); err != nil {
		return explain(err)
	}
	if err := b.abort(ctx, uploads); err != nil || len(named) > 0 {
		return err
	}
	return b.release(ctx)
}

// listOwn lists the objects that the engine can have written, and so leaves out what someone else has put among them.
func (b *Bucket) listOwn(ctx context.Context) ([]minio.ObjectInfo, error) {
	found, err := b.list(ctx, b.root+objects)
	return slices.DeleteFunc(found, func(o minio.ObjectInfo) bool {
		return !objectName.MatchString(strings.TrimPrefix(o.Key, b.root+objects))
	}), err
}

// list includes the versions that a bucket keeps of deleted objects, if it does.
func (b *Bucket) list(ctx context.Context, prefix string) (found []minio.ObjectInfo, err error) {
	versioning, err := b.client.GetBucketVersioning(ctx, b.name)
	if err != nil && minio.ToErrorResponse(err).StatusCode != http.StatusNotImplemented {
		return nil, err
	}
	for object := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: prefix, Recursive: true, WithVersions: versioning.Status != ""}) {
		if object.Err != nil {
			return nil, object.Err
		}
		found = append(found, object)
	}
	return found, ctx.Err()
}

func (b *Bucket) remove(ctx context.Context, strays []minio.ObjectInfo) error {
	return eachAtOnce(ctx, strays, func(ctx context.Context, o minio.ObjectInfo) error {
		return b.client.RemoveObject(ctx, b.name, o.Key, minio.RemoveObjectOptions{VersionID: o.VersionID})
	})
}

// abort deletes the pieces of those of some uploads that were never completed.
func (b *Bucket) abort(ctx context.Context, uploads []fs.DirEntry) error {
	return eachAtOnce(ctx, uploads, func(ctx context.Context, upload fs.DirEntry) error {
		if err := b.client.RemoveIncompleteUpload(ctx, b.name, b.root+objects+unflat(upload.Name())); err != nil {
			return explain(err)
		}
		return os.Remove(b.path(uploadsFolder, upload.Name()))
	})
}

// release lets the folder do without the bucket, unless a write has begun meanwhile.
func (b *Bucket) release(ctx context.Context) error {
	if err := os.Remove(b.path(usedFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	left, err := b.listOwn(ctx)
	if err != nil || len(left) > 0 {
		return errors.Join(explain(err), touch(b.path(usedFile)))
	}
	return nil
}

func eachAtOnce[T any](ctx context.Context, all []T, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(requestsAtOnce)
	for _, one := range all {
		group.Go(func() error { return do(ctx, one) })
	}
	return group.Wait()
}
