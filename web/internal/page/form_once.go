package page

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"html"
	"maps"
	"net/http"
	"regexp"
	"time"

	"github.com/labstack/echo/v4"

	"peerlens/auth"
	"peerlens/internal/core/problem"
)

// Page gives every form that changes something these fields.
const (
	// UserField has the id of the user whom the page was for. A session can pass to another tenant while the page is open.
	UserField = "as_user"
	// onceField is new each time that a page is drawn, and fromField has the page's address.
	onceField, fromField = "once", "from_page"
)

// formTimeout bounds an action, which goes on when its browser has left.
const formTimeout = 2 * time.Minute

var postingForm = regexp.MustCompile(`<form [^>]*\bmethod="post"[^>]*>`)

// markForms adds those fields to a page.
func (r *Request) markForms(page []byte) []byte {
	from := r.Request().URL.RequestURI()
	if r.Request().Method != http.MethodGet {
		from = r.FormValue(fromField)
	}
	const hidden = `<input type="hidden" name="%s" value="%s">`
	fields := fmt.Sprintf(hidden+hidden+hidden, UserField, r.User.ID, onceField, rand.Text(), fromField, html.EscapeString(from))
	return postingForm.ReplaceAllFunc(page, func(form []byte) []byte { return append(bytes.Clone(form), fields...) })
}

// recording holds an answer back, so that it can be given again. A download passes through.
type recording struct {
	http.ResponseWriter
	status int
	body   bytes.Buffer
}

func (w *recording) passes() bool { return w.Header().Get(echo.HeaderContentDisposition) != "" }

func (w *recording) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *recording) WriteHeader(status int) {
	if w.status = status; w.passes() {
		w.ResponseWriter.WriteHeader(status)
	}
}

func (w *recording) Write(data []byte) (int, error) {
	if w.passes() {
		return w.ResponseWriter.Write(data)
	}
	return w.body.Write(data)
}

// recorded is the rest of an answer, besides its status.
type recorded struct {
	Header http.Header
	Body   string
}

// Once has a form that is sent again as it was, by a double click or a reload, get the first answer and change nothing.
// Signed out, that holds for a minute, so such a form ends with a redirect. Only its own page knows its onceField.
func Once(handle Handler) Handler {
	return func(r *Request) error {
		if r.Request().Method != http.MethodPost || r.FormValue(onceField) == "" {
			return handle(r)
		}
		// A second click makes the browser give up the first request, whose answer may hold the only copy of a secret.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Ctx), formTimeout)
		defer cancel()
		response, sent := r.Response(), fmt.Sprintf("%x", sha256.Sum256([]byte(r.Request().URL.RequestURI()+"\n"+r.Request().Form.Encode())))
		held := &recording{ResponseWriter: response.Writer}
		// An error is drawn after ctx has ended.
		defer func(ctx context.Context, request *http.Request) { r.Ctx = ctx; r.SetRequest(request) }(r.Ctx, r.Request())
		answer, err := r.Auth.Once(ctx, r.Principal, sent, "", func(ctx context.Context) (a auth.Answer, err error) {
			r.Ctx, response.Writer = ctx, held
			r.SetRequest(r.Request().WithContext(ctx))
			if err = handle(r); err == nil && !held.passes() {
				a.Status = held.status
				a.Body, err = json.Marshal(recorded{held.Header(), held.body.String()})
			}
			return a, err
		})
		if response.Writer = held.ResponseWriter; held.status != 0 && held.passes() {
			return err
		}
		var first recorded
		if response.Committed = false; err == nil && answer.Body != nil {
			err = json.Unmarshal(answer.Body, &first)
		}
		if err != nil && problem.From(err).Code == "answer_lost" || err == nil && answer.Body == nil {
			return problem.Conflict("answer_lost", "This form has been sent already, and has made its change.")
		} else if err != nil {
			return err
		}
		maps.Copy(response.Header(), first.Header)
		response.WriteHeader(answer.Status)
		_, err = response.Write([]byte(first.Body))
		return err
	}
}
