package writer

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
)

const (
	codeS3 = 499
	// codeUnfinished is that of a mutation which has failed. The cause is in the message.
	codeUnfinished = 341
)

// brokenConnection are the codes of a connection that broke or timed out.
var brokenConnection = []int32{209, 210, 1000}

// fromBucket returns the message of an error that came from an S3 disk, or "".
func fromBucket(err error) string {
	e, ok := errors.AsType[*clickhouse.Exception](err)
	if ok && (e.Code == codeS3 || e.Code == codeUnfinished && strings.Contains(e.Message, "S3_ERROR") ||
		slices.Contains(brokenConnection, e.Code) && strings.Contains(e.Message, "of type s3")) {
		return e.Message
	}
	return ""
}

// ObjectMissing reports whether an error says that the bucket lacks an object.
func ObjectMissing(err error) bool { return strings.Contains(fromBucket(err), "key does not exist") }

// BucketFailed reports whether an error says that ClickHouse got no answer from the bucket, or a refusal. No part is to blame.
func BucketFailed(err error) bool { return fromBucket(err) != "" && !ObjectMissing(err) }

// Brief returns an error's text without what ClickHouse adds about the part and the query.
func Brief(err error) string {
	text := cmp.Or(fromBucket(err), err.Error())
	for _, rest := range []string{" (version ", " This error happened for", ", bucket ", "\n"} {
		text, _, _ = strings.Cut(text, rest)
	}
	return text
}
