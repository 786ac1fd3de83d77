package elastic

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A fault is a failure of the source. Its text is ours, since a cluster's own messages can quote documents.
type fault struct {
	text string
	// transient means that another attempt may succeed, after at least wait.
	transient bool
	wait      time.Duration
	// general means that other indices would fail in the same way.
	general bool
}

func (f *fault) Error() string { return f.text }

var (
	errMissing  = &fault{text: "the source has no such index"}
	errLogin    = &fault{text: "the source answered 401: it needs a login, or refused this one", general: true}
	errTooLarge = &fault{text: fmt.Sprintf("a reply is over %d MB", maxReplyBytes>>20), transient: true}

	exceptionName = regexp.MustCompile(`^[a-z_]{1,50}_exception$`)
)

func partial(format string, args ...any) error {
	return &fault{text: "partial reply: " + fmt.Sprintf(format, args...), transient: true}
}

// connectionFault keeps only those of net/http's errors that cannot quote the reply.
func connectionFault(err error) error {
	var certificate *tls.CertificateVerificationError
	var network *net.OpError
	cause := "the connection broke, or the URL has the wrong scheme"
	switch {
	case errors.As(err, &certificate):
		return &fault{text: "the source is not trusted: " + certificate.Error(), general: true}
	case errors.As(err, &network):
		cause = network.Error()
	case os.IsTimeout(err):
		cause = "it took too long"
	}
	return &fault{text: "no answer from the source: " + cause, transient: true, general: true}
}

func statusFault(response *http.Response, body []byte) error {
	var reply struct{ Error struct{ Type string } }
	// A proxy's error page is not JSON, and then the status says it all.
	_ = json.Unmarshal(body, &reply)
	status, kind := response.StatusCode, reply.Error.Type
	switch {
	case status == http.StatusUnauthorized:
		return errLogin
	case status == http.StatusNotFound && kind == "index_not_found_exception":
		return errMissing
	case status == http.StatusNotFound && strings.HasSuffix(response.Request.URL.Path, scrollPath):
		return partial("the scroll expired")
	}
	f := &fault{text: fmt.Sprintf("the source answered %d", status), transient: status == http.StatusTooManyRequests || status >= 500}
	if exceptionName.MatchString(kind) {
		f.text += " (" + kind + ")"
	}
	if seconds, err := strconv.Atoi(response.Header.Get("Retry-After")); err == nil {
		f.wait = time.Duration(min(seconds, 600)) * time.Second
	}
	return f
}

// faultOf returns nil for an error that is not the source's.
func faultOf(err error) (f *fault) {
	errors.As(err, &f)
	return f
}
