package bulk

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"peerlens/exports"
	"peerlens/internal/control/store"
	"peerlens/internal/core/outbound"
	"peerlens/internal/core/problem"
)

const (
	// partSize allows a file of 160 GB in S3's 10,000 parts. One part is in memory at a time.
	partSize = 16 << 20
	// slowestUpload, in bytes a second, sets an upload's time limit.
	slowestUpload = 256 << 10
	tryTimeout    = 15 * time.Second
	testObject    = ".peerlens-check"
	maxAnswer     = 1 << 20
)

// boundedAnswers cuts off the answers that the client holds whole, which are all but an object's contents.
type boundedAnswers struct{ http.RoundTripper }

func (b boundedAnswers) RoundTrip(r *http.Request) (*http.Response, error) {
	answer, err := b.RoundTripper.RoundTrip(r)
	if err == nil && (r.Method != http.MethodGet || r.URL.RawQuery != "") {
		answer.Body = http.MaxBytesReader(nil, answer.Body, maxAnswer)
	}
	return answer, err
}

func (s *Service) sealKey(destinationID string, k AccessKey) string {
	return s.keys.Seal(destinationID, k.AccessKeyID+" "+k.SecretAccessKey)
}

// client uses the tenant's key and nothing else: the server's own credentials are never looked for.
func (s *Service) client(at Location, k AccessKey) (*minio.Client, error) {
	u, err := url.Parse(at.Endpoint)
	if err != nil {
		return nil, err
	}
	client, err := minio.New(u.Host, &minio.Options{
		Creds: credentials.NewStaticV4(k.AccessKeyID, k.SecretAccessKey, ""), Secure: u.Scheme == "https",
		Region: at.Region, Transport: boundedAnswers{s.transport}, MaxRetries: 2,
	})
	if err != nil {
		return nil, problem.Invalid("endpoint is not the address of an S3 service.")
	}
	return client, nil
}

// clientOf uses the key that is stored with a destination.
func (s *Service) clientOf(ctx context.Context, destinationID string) (Destination, *minio.Client, error) {
	d, err := store.Find[Destination](ctx, s.db, "destination", `SELECT * FROM bulk_destinations WHERE id = $1`, destinationID)
	if err != nil {
		return d, nil, err
	}
	key, err := s.keys.Unseal(d.ID, d.Credentials)
	if err != nil {
		return d, nil, err
	}
	id, secret, _ := strings.Cut(key, " ")
	client, err := s.client(d.Location, AccessKey{id, secret})
	return d, client, err
}

// tryBucket writes a small object, and removes it if the key may. A table needs more, and d has no ID if it is new.
func (s *Service) tryBucket(ctx context.Context, d Destination, k AccessKey) error {
	if !keyPattern.MatchString(k.AccessKeyID) || !keyPattern.MatchString(k.SecretAccessKey) {
		return problem.Invalid("access_key_id and secret_access_key must each be 1 to 256 ASCII characters, without spaces.")
	}
	client, err := s.client(d.Location, k)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, tryTimeout)
	defer cancel()
	name := path.Join(d.Prefix, testObject)
	if d.Format == exports.Iceberg {
		err = s.tryTable(ctx, d, client)
	} else if err = put(ctx, client, d.Bucket, name, strings.NewReader("ok"), 2); err == nil {
		_ = client.RemoveObject(ctx, d.Bucket, name, minio.RemoveObjectOptions{})
	}
	if err != nil {
		return problem.New(http.StatusBadRequest, "destination_failed", "%s", problem.From(err).Detail)
	}
	return nil
}

// upload puts a file in the export's own folder, so no export touches another's, or else in its table's.
// S3 shows an object only once it is whole.
func (s *Service) upload(ctx context.Context, e Export, name string, body io.Reader, size int64) error {
	d, client, err := s.clientOf(ctx, e.DestinationID)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute+time.Duration(size/slowestUpload)*time.Second)
	defer cancel()
	if e.Format != exports.Iceberg {
		name = path.Join(e.CreatedAt.Time().Format("20060102T150405Z")+"-"+e.ID, name)
	}
	return put(ctx, client, d.Bucket, path.Join(d.Prefix, name), body, size)
}

var codePattern = regexp.MustCompile(`^[A-Za-z]{1,64}$`)

// wrongRegionCodes are S3's answers to a request that was signed for, or sent to, another region than the bucket's.
var wrongRegionCodes = []string{"AuthorizationHeaderMalformed", "PermanentRedirect", "InvalidRegion"}

func put(ctx context.Context, client *minio.Client, bucket, name string, body io.Reader, size int64) error {
	_, err := client.PutObject(ctx, bucket, name, body, size, minio.PutObjectOptions{
		ContentType: contentType(name), PartSize: partSize, NumThreads: 1, SendContentMd5: true,
	})
	return explain("a file", err)
}

// explain makes a problem of the client's error, which is a 5xx if trying again may help. Of the endpoint's answer
// it keeps only the status, the code and the region.
func explain(refused string, err error) error {
	answer, answered := errors.AsType[minio.ErrorResponse](err)
	_, tooLong := errors.AsType[*http.MaxBytesError](err)
	switch {
	case err == nil:
		return nil
	case tooLong:
		return problem.Unavailable(nil, "The bucket's endpoint gave an answer of more than %d MB.", maxAnswer>>20)
	case errors.Is(err, outbound.ErrNotAllowed):
		return problem.Invalid("endpoint cannot be used: %v.", outbound.ErrNotAllowed)
	case !answered:
		return problem.Unavailable(nil, "The bucket's endpoint could not be reached, has no valid certificate, or did not answer in time.")
	case !codePattern.MatchString(answer.Code):
		answer.Code = "without an S3 error code"
	}
	status := http.StatusBadRequest
	if answer.StatusCode >= http.StatusInternalServerError || answer.StatusCode < http.StatusMultipleChoices ||
		answer.StatusCode == http.StatusTooManyRequests || answer.Code == "RequestTimeout" {
		status = http.StatusServiceUnavailable
	}
	var advice string
	if status == http.StatusBadRequest && slices.Contains(wrongRegionCodes, answer.Code) && regionPattern.MatchString(answer.Region) {
		advice = " It says that its region is " + answer.Region + "."
	}
	return problem.New(status, "destination_failed", "The bucket refused %s: it answered %d %s.%s", refused, answer.StatusCode, answer.Code, advice)
}
