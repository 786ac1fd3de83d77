// Package bucket stands between the built-in engine and the operator's S3 bucket.
//
// The engine's S3 disk keeps a small local file for each file of a part, which names the object that has its content.
// Left to itself, the engine does not start while the bucket is down, takes a wrong bucket for lost parts, and forgets
// the objects that it was writing or deleting when it crashed. So it talks to a Gateway on loopback, which holds the
// key and keeps copies of the parts' index files, and Tidy deletes the objects that no local file names.
package bucket

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"
)

// DiskFolder is the engine's disk, in the engine's folder.
const DiskFolder = "cold"

// What this package keeps in the engine's folder.
const (
	// idFile names the installation's own folder in the bucket, so that a restored one shares nothing with it.
	idFile = "bucket/id"
	// usedFile exists while the bucket may hold objects.
	usedFile      = "bucket/used"
	lockFile      = "bucket/lock"
	copiesFolder  = "bucket/copies"
	uploadsFolder = "bucket/uploads"
)

// The installation's folder in the bucket has a marker, and the engine's objects.
const (
	marker  = "peerlens"
	objects = "objects/"
)

const (
	checkTimeout  = 5 * time.Second
	answerTimeout = 10 * time.Second
)

// Options say where the bucket is. The tags make them flags.
type Options struct {
	ColdBucket string `placeholder:"URL" help:"An S3 bucket for the built-in engine's old months, as http(s)://host/bucket or http(s)://host/bucket/prefix."`
	ColdRegion string `placeholder:"NAME" help:"The bucket's region; us-east-1 by default."`
	ColdKeyID  string `name:"cold-key-id" placeholder:"ID" help:"The id of the bucket's access key."`
	ColdSecret string `placeholder:"SECRET" help:"The key's secret. Give it as the variable, which other users cannot see."`
}

// ErrUnreachable says that the bucket gave no answer, as against one that was a refusal.
var ErrUnreachable = errors.New("the bucket does not answer")

var (
	plainPrefix = regexp.MustCompile(`^([\w-][\w.-]*(/|$))*$`)
	plainRegion = regexp.MustCompile(`^[\w-]*$`)
	plainKey    = regexp.MustCompile(`^[!-~]+$`)
)

// Bucket is one engine's part of a bucket.
type Bucket struct {
	options   Options
	dir       string
	endpoint  *url.URL
	name      string
	root      string
	transport *http.Transport
	client    *minio.Client
}

// Open checks the options against the engine's folder, and sends nothing. Without options it returns nil.
func Open(o Options, dir string) (*Bucket, error) {
	if o == (Options{}) {
		return nil, RequireUnused(dir)
	}
	u, err := url.Parse(o.ColdBucket)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, errors.New("--cold-bucket must look like https://s3.eu-west-1.amazonaws.com/BUCKET/PREFIX, with no key in it")
	}
	name, prefix, _ := strings.Cut(strings.Trim(u.Path, "/"), "/")
	switch {
	case s3utils.CheckValidBucketName(name) != nil:
		return nil, errors.New("--cold-bucket needs the bucket's name after the host, as in https://s3.eu-west-1.amazonaws.com/BUCKET")
	case !plainPrefix.MatchString(prefix):
		return nil, errors.New("the prefix in --cold-bucket can hold only letters, digits and / _ - .")
	case !plainRegion.MatchString(o.ColdRegion):
		return nil, errors.New("--cold-region must be a name such as eu-west-1")
	case !plainKey.MatchString(o.ColdKeyID) || !plainKey.MatchString(o.ColdSecret):
		return nil, errors.New("--cold-bucket needs --cold-key-id and --cold-secret, without spaces or line ends")
	}
	o.ColdRegion = cmp.Or(o.ColdRegion, "us-east-1")
	b := &Bucket{options: o, dir: dir, endpoint: &url.URL{Scheme: u.Scheme, Host: u.Host}, name: name}
	if b.transport, err = minio.DefaultTransport(u.Scheme == "https"); err != nil {
		return nil, err
	}
	b.transport.ResponseHeaderTimeout = answerTimeout
	if b.client, err = minio.New(u.Host, &minio.Options{
		Creds: credentials.NewStaticV4(o.ColdKeyID, o.ColdSecret, ""), Secure: u.Scheme == "https", Region: o.ColdRegion,
		BucketLookup: minio.BucketLookupPath, Transport: b.transport, MaxRetries: 2,
	}); err != nil {
		return nil, fmt.Errorf("--cold-bucket: %w", err)
	}
	b.client.SetS3EnableDualstack(false)
	if err := b.requireDisk(); err != nil {
		return nil, err
	}
	id, err := b.id()
	b.root = path.Join(prefix, id) + "/"
	return b, err
}

func (b *Bucket) path(names ...string) string { return filepath.Join(b.dir, filepath.Join(names...)) }

// id makes one if there is none. Of two processes that try at once, one link fails.
func (b *Bucket) id() (string, error) {
	id, err := os.ReadFile(b.path(idFile))
	if !errors.Is(err, fs.ErrNotExist) {
		return string(id), err
	}
	if err := errors.Join(os.MkdirAll(b.path(copiesFolder), 0o700), os.MkdirAll(b.path(uploadsFolder), 0o700)); err != nil {
		return "", err
	}
	made := strings.ToLower(rand.Text())
	draft := b.path(idFile + "." + made)
	if err := errors.Join(os.WriteFile(draft, []byte(made), 0o600), syncFile(draft)); err != nil {
		return "", err
	}
	if err := os.Link(draft, b.path(idFile)); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	if err := errors.Join(os.Remove(draft), syncFile(filepath.Dir(draft)), syncFile(b.dir)); err != nil {
		return "", err
	}
	return b.id()
}

func syncFile(name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// used reports whether an engine's folder may have objects in a bucket.
func used(dir string) bool {
	parts, _ := filepath.Glob(filepath.Join(globEscapes.Replace(dir), DiskFolder, "store", "*", "*", "*_*"))
	_, err := os.Stat(filepath.Join(dir, usedFile))
	return len(parts) > 0 || !errors.Is(err, fs.ErrNotExist)
}

var globEscapes = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)

// RequireUnused refuses a folder that needs a bucket. The engine would open its tables without the cold months.
func RequireUnused(dir string) error {
	if used(dir) {
		return errors.New("some months are in a bucket, so every server and command needs --cold-bucket, --cold-key-id and --cold-secret; " +
			"to do without the bucket, first run 'peerlens cold recall main' with them")
	}
	return nil
}

// Check returns nil if the bucket answers and is the one that has the engine's objects. Until there are some, any will do.
func (b *Bucket) Check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	body, _, _, err := minio.Core{Client: b.client}.GetObject(ctx, b.name, b.root+marker, minio.GetObjectOptions{})
	switch {
	case err == nil:
		return body.Close()
	case minio.ToErrorResponse(err).Code != minio.NoSuchKey:
		return explain(err)
	case used(b.dir):
		return fmt.Errorf("the bucket %s has no object %s, so it is not the one that holds this installation's cold months", b.name, b.root+marker)
	}
	return explain(b.claim(ctx))
}

// claim leaves the marker, once the key has proved that it may do all that an erasure will need.
func (b *Bucket) claim(ctx context.Context) error {
	put := func(name string) error {
		const text = "This folder belongs to an installation of Peerlens. Change nothing in it.\n"
		_, err := b.client.PutObject(ctx, b.name, name, strings.NewReader(text), int64(len(text)), minio.PutObjectOptions{SendContentMd5: true})
		return err
	}
	trial := b.root + "trial/"
	if err := put(trial + marker); err != nil {
		return err
	}
	left, err := b.list(ctx, trial)
	if err == nil {
		err = b.remove(ctx, left)
	}
	if err != nil {
		return err
	}
	return put(b.root + marker)
}

// explain keeps only the status and the code of an answer, whose text can quote the request.
func explain(err error) error {
	answer, answered := errors.AsType[minio.ErrorResponse](err)
	switch {
	case err == nil:
		return nil
	case !answered:
		if request, ok := errors.AsType[*url.Error](err); ok {
			err = request.Err
		}
		return fmt.Errorf("%w: %v", ErrUnreachable, err) //nolint:errorlint // a cause that is a net.Error would pass for ClickHouse's
	case answer.StatusCode >= http.StatusInternalServerError || answer.StatusCode == http.StatusTooManyRequests:
		return fmt.Errorf("%w: %d %s", ErrUnreachable, answer.StatusCode, answer.Code)
	}
	return fmt.Errorf("the bucket refuses with %d %s; check its name, its region, the key and the key's rights", answer.StatusCode, answer.Code)
}
