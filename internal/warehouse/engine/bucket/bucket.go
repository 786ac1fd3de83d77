// Package bucket stands between the built-in engine and the operator's S3 bucket.
//
// The engine's S3 disk keeps a small local file for each file of a part, which names the object that has its content.
// Left to itself, the engine does not start while the bucket is down, takes a wrong bucket for lost parts, and forgets
// the objects that it was writing or deleting when it crashed. So it talks to a Gateway on loopback, which holds the
// key and keeps copies of the parts' index files, and Tidy deletes the objects that no local file names.
package bucket

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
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
	// marksFolder has an empty file for each text that this folder has lately given the marker.
	marksFolder = "bucket/marks"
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
	prefix    string
	root      string
	transport *http.Transport
	client    *minio.Client
}

// Open checks the options against the engine's folder, and sends nothing. Without options it returns nil.
func Open(o Options, dir string) (*Bucket, error) {
	if o == (Options{}) {
		return nil, RequireUnused(dir)
	}
	b, err := connect(o, dir)
	if err != nil {
		return nil, err
	}
	return b, b.identify(false)
}

// connect returns a bucket that has yet to be identified.
func connect(o Options, dir string) (*Bucket, error) {
	u, err := url.Parse(o.ColdBucket)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, errors.New("--cold-bucket must look like https://s3.eu-west-1.amazonaws.com/BUCKET/PREFIX, with no key in it")
	}
	name, prefix, _ := strings.Cut(strings.Trim(u.Path, "/"), "/")
	switch {
	case s3utils.CheckValidBucketName(name) != nil:
		return nil, errors.New("--cold-bucket needs the bucket's name after the host, as in https://s3.eu-west-1.amazonaws.com/BUCKET")
	case !plainPrefix.MatchString(prefix):
		return nil, errors.New("the prefix in --cold-bucket can hold only letters, digits and . / _ -")
	case !plainRegion.MatchString(o.ColdRegion):
		return nil, errors.New("--cold-region must be a name such as eu-west-1")
	case !plainKey.MatchString(o.ColdKeyID) || !plainKey.MatchString(o.ColdSecret):
		return nil, errors.New("--cold-bucket needs --cold-key-id and --cold-secret, without spaces or line ends")
	}
	o.ColdRegion = cmp.Or(o.ColdRegion, "us-east-1")
	b := &Bucket{options: o, dir: dir, endpoint: &url.URL{Scheme: u.Scheme, Host: u.Host}, name: name, prefix: prefix}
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
	return b, b.requireDisk()
}

func (b *Bucket) path(names ...string) string { return filepath.Join(b.dir, filepath.Join(names...)) }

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
