package bucket

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/minio/minio-go/v7/pkg/signer"
)

// verdictLife is how long one Check stands for the next.
const verdictLife = 2 * time.Second

// objectName matches the engine's names for its objects.
var objectName = regexp.MustCompile(`^[a-z]{3}/[a-z]{29}$`)

var signedBy = regexp.MustCompile(`Credential=(\w+)/`)

// Gateway passes the engine's requests on to the bucket. Whatever goes wrong there, the engine gets a 503, which it
// does not take for damage. The exception is an object that is missing from the right bucket.
type Gateway struct {
	// URL is the endpoint of the engine's disk, and KeyID its login.
	URL, KeyID string

	bucket *Bucket
	server *http.Server

	mu      sync.Mutex
	checked time.Time
	verdict error
	renewed time.Time
}

// Listen starts a gateway on a free port of an address.
func (b *Bucket) Listen(host string) (*Gateway, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
	if err != nil {
		return nil, err
	}
	g := &Gateway{URL: "http://" + listener.Addr().String() + gatewayPath, KeyID: rand.Text(), bucket: b}
	g.server = &http.Server{Handler: g, ReadHeaderTimeout: answerTimeout, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = g.server.Serve(listener) }() // it ends at Close
	return g, nil
}

const gatewayPath = "/" + DiskFolder + "/" + objects

// Close ends the gateway's connections.
func (g *Gateway) Close() error {
	defer g.bucket.transport.CloseIdleConnections()
	return g.server.Close()
}

// check is Bucket.Check as it was at some moment after since. So requests to a bucket that hangs share one wait.
func (g *Gateway) check(since time.Time) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.checked.Before(since) {
		g.verdict = g.bucket.Check(context.Background())
		g.checked = time.Now()
	}
	return g.verdict
}

// renew comes before each change to an object. Changes that follow closely share one.
func (g *Gateway) renew() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if time.Since(g.renewed) > verdictLife {
		g.verdict = g.bucket.renew(context.Background())
		g.checked, g.renewed = time.Now(), time.Now()
	}
	return g.verdict
}

// ServeHTTP implements http.Handler.
func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	login := signedBy.FindStringSubmatch(r.Header.Get("Authorization"))
	name, _ := strings.CutPrefix(r.URL.Path, gatewayPath)
	if login == nil || subtle.ConstantTimeCompare([]byte(login[1]), []byte(g.KeyID)) != 1 || !objectName.MatchString(name) ||
		r.Header.Get("X-Amz-Copy-Source") != "" {
		http.Error(w, "This address is only for the engine's own objects.", http.StatusForbidden)
		return
	}
	if r.Method == http.MethodGet {
		if content, ok := g.bucket.readCopy(name); ok {
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
			return
		}
	}
	began := time.Now()
	err := g.check(began.Add(-verdictLife))
	if err == nil && r.Method != http.MethodGet && r.Method != http.MethodHead {
		err = g.renew()
	}
	if err == nil && (r.Method == http.MethodPut || r.Method == http.MethodPost) {
		err = g.bucket.noteWrite(name, r.URL.Query().Has("uploads"))
	}
	if err != nil {
		unavailable(w, r, err)
		return
	}
	(&httputil.ReverseProxy{
		Transport: g.bucket.transport, ErrorLog: g.server.ErrorLog, ModifyResponse: g.vet,
		Rewrite: func(p *httputil.ProxyRequest) { p.Out = g.bucket.sign(p.Out, name) },
		// A new verdict spares the engine's next try the same wait.
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			unavailable(w, r, cmp.Or(g.check(began), err))
		},
	}).ServeHTTP(w, r)
}

// sign turns a request of the engine's into one for the bucket.
func (b *Bucket) sign(r *http.Request, name string) *http.Request {
	r.URL.Scheme, r.URL.Host, r.Host = b.endpoint.Scheme, b.endpoint.Host, b.endpoint.Host
	r.URL.Path, r.URL.RawPath = "/"+b.name+"/"+b.root+objects+name, ""
	for header := range r.Header {
		if !strings.HasPrefix(header, "Content-") && !strings.HasPrefix(header, "X-Amz-") && header != "Range" {
			r.Header.Del(header)
		}
	}
	return signer.SignV4(*r, b.options.ColdKeyID, b.options.ColdSecret, "", b.options.ColdRegion)
}

func (g *Gateway) vet(answer *http.Response) error {
	switch {
	case answer.StatusCode < http.StatusMultipleChoices:
		return nil
	case answer.StatusCode == http.StatusNotFound:
		return g.check(time.Now())
	}
	return fmt.Errorf("the bucket answers %d", answer.StatusCode)
}

func unavailable(w http.ResponseWriter, r *http.Request, cause error) {
	// The engine reads no answer until it has sent all.
	_, _ = io.Copy(io.Discard, r.Body)
	w.Header().Set("Content-Type", "application/xml")
	w.WriteHeader(http.StatusServiceUnavailable)
	_ = xml.NewEncoder(w).Encode(struct {
		XMLName       xml.Name `xml:"Error"`
		Code, Message string
	}{Code: "ServiceUnavailable", Message: cause.Error()})
}

// noteWrite comes before anything is sent. The pieces of a large upload are in no listing until it is complete.
func (b *Bucket) noteWrite(name string, inPieces bool) error {
	err := touch(b.path(usedFile))
	if inPieces {
		err = errors.Join(err, touch(b.path(uploadsFolder, flat(name))))
	}
	return err
}

func touch(name string) error {
	if _, err := os.Stat(name); err == nil {
		return nil
	}
	return errors.Join(os.WriteFile(name, nil, 0o600), syncFile(filepath.Dir(name)))
}

// flat makes a file's name of an object's.
func flat(name string) string { return strings.Replace(name, "/", "-", 1) }

func unflat(file string) string { return strings.Replace(file, "-", "/", 1) }
