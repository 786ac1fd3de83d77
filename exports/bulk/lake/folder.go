package lake

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"iter"
	"net/http"
	"path"
	"strings"

	"github.com/minio/minio-go/v7"

	"peerlens/internal/core/problem"
)

const (
	// These bound what a bucket can make the server hold. A table has a few files for each day.
	maxObjects       = 200_000
	maxNameBytes     = 64 << 20
	maxMetadataBytes = 16 << 20
	// pageObjects keeps a page of a list under a megabyte, even with the longest names.
	pageObjects     = 250
	signatureHeader = "X-Amz-Meta-Peerlens-Signature"
)

// Folder is a table's place in a bucket.
type Folder struct {
	Client         *minio.Client
	Bucket, Prefix string
	// Key signs each file of metadata. The bucket is the tenant's, so only what bears the signature is ever parsed.
	Key []byte
	// Explain makes a problem of the client's error, given what the bucket may have refused.
	Explain func(refused string, err error) error
}

// Object is a file in a folder, or one version of it.
type Object struct {
	name, version string
	// marker says that the version only records a deletion.
	marker bool
}

// URL returns what Iceberg calls a file's location, or for "" the table's.
func (f Folder) URL(name string) string { return "s3://" + path.Join(f.Bucket, f.Prefix, name) }

func (f Folder) nameOf(location string) string { return strings.TrimPrefix(location, f.URL("")+"/") }

func (f Folder) key(name string) string { return strings.TrimPrefix(f.Prefix+"/"+name, "/") }

func (f Folder) sign(name string, text []byte) string {
	mac := hmac.New(sha256.New, f.Key)
	mac.Write([]byte(f.URL(name) + "\n"))
	mac.Write(text)
	return hex.EncodeToString(mac.Sum(nil))
}

func answered(err error, status int) bool {
	answer, ok := errors.AsType[minio.ErrorResponse](err)
	return ok && answer.StatusCode == status
}

func (f Folder) objects(ctx context.Context, start string, versions bool) iter.Seq[minio.ObjectInfo] {
	return f.Client.ListObjectsIter(ctx, f.Bucket, minio.ListObjectsOptions{Prefix: f.key(start), Recursive: true, WithVersions: versions, MaxKeys: pageObjects})
}

// list gives the objects whose names begin with start, or all of their versions.
func (f Folder) list(ctx context.Context, start string, versions bool, each func(Object)) error {
	seen, size := 0, 0
	for o := range f.objects(ctx, start, versions) {
		switch seen, size = seen+1, size+len(o.Key)+len(o.VersionID); {
		case versions && answered(o.Err, http.StatusNotImplemented):
			return f.list(ctx, start, false, each)
		case o.Err != nil:
			return f.Explain("to list its files", o.Err)
		case seen > maxObjects || size > maxNameBytes:
			return problem.Conflict("destination_failed", "The table's folder holds more than %d files, or %d MB of their names.", maxObjects, maxNameBytes>>20)
		}
		each(Object{strings.TrimPrefix(o.Key, f.key("")), o.VersionID, o.IsDeleteMarker})
	}
	// The client ends a list quietly when time is up.
	return f.Explain("to list its files", ctx.Err())
}

func (f Folder) read(ctx context.Context, name string) ([]byte, error) {
	body, _, header, err := minio.Core{Client: f.Client}.GetObject(ctx, f.Bucket, f.key(name), minio.GetObjectOptions{})
	if answered(err, http.StatusNotFound) {
		// Another server may just have replaced it.
		return nil, problem.Unavailable(nil, "The table's file %s is missing. Empty the folder to have the table made again.", name)
	} else if err != nil {
		return nil, f.Explain("to give a file", err)
	}
	defer func() { _ = body.Close() }()
	text, err := io.ReadAll(io.LimitReader(body, maxMetadataBytes))
	if err != nil {
		return nil, f.Explain("to give a file", err)
	}
	if !hmac.Equal([]byte(header.Get(signatureHeader)), []byte(f.sign(name, text))) {
		return nil, problem.Conflict("destination_failed", "The file %s was written by another program, or for another project. The table needs a folder of its own.", name)
	}
	return text, nil
}

// A condition must hold for a write to take place.
type condition func(*minio.PutObjectOptions)

func always(*minio.PutObjectOptions) {}

func ifAbsent(o *minio.PutObjectOptions) { o.SetMatchETagExcept("*") }

func ifStill(etag string) condition {
	return func(o *minio.PutObjectOptions) { o.SetMatchETag(etag) }
}

// write fails with ErrOvertaken if the condition does not hold.
func (f Folder) write(ctx context.Context, name string, text []byte, c condition) error {
	options := minio.PutObjectOptions{UserMetadata: map[string]string{signatureHeader: f.sign(name, text)}, SendContentMd5: true, DisableMultipart: true}
	c(&options)
	_, err := f.Client.PutObject(ctx, f.Bucket, f.key(name), bytes.NewReader(text), int64(len(text)), options)
	// S3 answers 409 to the later of two conditional writes that overlap.
	if answered(err, http.StatusPreconditionFailed) || minio.ToErrorResponse(err).Code == "ConditionalRequestConflict" {
		return ErrOvertaken
	}
	return f.Explain("a file", err)
}
