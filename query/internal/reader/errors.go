package reader

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"peerlens/internal/core/problem"
	"peerlens/internal/warehouse/writer"
)

// ClickHouse's error codes, from src/Common/ErrorCodes.cpp.
const (
	codeTooManyRows         = 158
	codeTimeoutExceeded     = 159
	codeTooSlow             = 160
	codeSetSizeLimit        = 191
	codeTooManyQueries      = 202
	codeSocketTimeout       = 209
	codeNetworkError        = 210
	codeAborted             = 236
	codeMemoryLimit         = 241
	codeAllConnectionsFail  = 279
	codeTooManyBytes        = 307
	codeQueryCancelled      = 394
	codeTooManyRowsOrBytes  = 396
	codeCannotScheduleTasks = 439
)

// bucketWait is what a caller should wait for cold storage.
const bucketWait = 30 * time.Second

// explain turns the driver's error into a problem that is safe to show and to log.
func explain(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return tooHeavy("time", ctx.Err())
	case ctx.Err() != nil:
		return problem.Unavailable(ctx.Err(), "The read was cancelled.")
	}
	exception, ok := errors.AsType[*clickhouse.Exception](err)
	if !ok {
		return unavailable(err)
	}
	if writer.BucketFailed(err) {
		p := problem.Unavailable(scrub(err), "This read needs older months, and the cold storage that holds them does not answer. Try again later, or ask for recent days.")
		p.RetryAfter = bucketWait
		return p
	}
	switch exception.Code {
	case codeTimeoutExceeded, codeTooSlow:
		return tooHeavy("time", scrub(err))
	case codeMemoryLimit:
		if strings.Contains(exception.Message, "(total)") { // the server's limit, not this statement's
			return unavailable(err)
		}
		return tooHeavy("memory", scrub(err))
	case codeTooManyRows, codeTooManyBytes, codeTooManyRowsOrBytes, codeSetSizeLimit:
		return tooHeavy("data", scrub(err))
	case codeTooManyQueries, codeSocketTimeout, codeNetworkError, codeAborted, codeAllConnectionsFail, codeQueryCancelled, codeCannotScheduleTasks:
		return unavailable(err)
	}
	if parts := writer.Suspects(err); len(parts) > 0 {
		return problem.Unavailable(writer.Blame(parts), "The warehouse cannot read one of its files.")
	}
	return scrub(err)
}

func unavailable(err error) error {
	return problem.Unavailable(scrub(err), "The warehouse cannot answer right now.")
}

func tooHeavy(resource string, cause error) error {
	p := problem.New(http.StatusUnprocessableEntity, "too_heavy",
		"The read was stopped because it needs more %s than one read may use. Ask for a shorter range, or fewer dimensions.", resource)
	p.Cause = cause
	return p
}

// scrub keeps an error's kind and drops its text, since URLs and exception messages quote bound values.
// Its result never wraps io.EOF, which would pass for the clean end of a stream.
func scrub(err error) error {
	if e, ok := errors.AsType[*clickhouse.Exception](err); ok {
		return fmt.Errorf("clickhouse: code %d %s", e.Code, e.CodeName)
	}
	if e, ok := errors.AsType[*clickhouse.HTTPError](err); ok {
		return fmt.Errorf("clickhouse: HTTP status %d", e.StatusCode)
	}
	if e, ok := errors.AsType[*net.OpError](err); ok {
		return errors.New("clickhouse: " + e.Error())
	}
	for _, known := range []error{io.EOF, io.ErrUnexpectedEOF, clickhouse.ErrAcquireConnTimeout} {
		if errors.Is(err, known) {
			return errors.New("clickhouse: " + known.Error())
		}
	}
	return errors.New("clickhouse: no connection, or an answer that cannot be read")
}
