package app_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"peerlens/internal/control/store"
	"peerlens/internal/dev/apptest"
	"peerlens/internal/dev/apptest/browsertest"
)

// sending is one POST that reached the installation, and what it did there.
type sending struct {
	status int
	// rows are those that it added, changed or removed, and entries the actions that it wrote to the audit log.
	rows, entries []string
	download      bool
}

// slowLine is a proxy between the browser and a world. It loses the first answer to a form, as a browser does when its
// reader clicks again before that has come. It passes one request at a time, so that each change has one cause.
type slowLine struct {
	w         *world
	transport *http.Transport
	mu        sync.Mutex
	sent      []sending
	// answered is closed once the form's first sending has been answered.
	answered chan struct{}
}

func (l *slowLine) RoundTrip(r *http.Request) (*http.Response, error) {
	response, first, err := l.pass(r.WithContext(context.WithoutCancel(r.Context())))
	if first {
		<-r.Context().Done()
		return nil, r.Context().Err()
	}
	return response, err
}

func (l *slowLine) pass(r *http.Request) (response *http.Response, first bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var rows, entries []string
	if r.Method == http.MethodPost {
		rows, entries = l.w.lasting()
	}
	if response, err = l.transport.RoundTrip(r); err != nil {
		return nil, false, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	response.Body = io.NopCloser(bytes.NewReader(body))
	if r.Method != http.MethodPost {
		return response, false, err
	}
	rowsAfter, entriesAfter := l.w.lasting()
	l.sent = append(l.sent, sending{
		status: response.StatusCode, download: response.Header.Get("Content-Disposition") != "",
		rows: append(without(rowsAfter, rows), without(rows, rowsAfter)...), entries: without(entriesAfter, entries),
	})
	if first = len(l.sent) == 1; first {
		close(l.answered)
	}
	return response, first, err
}

// lasting returns the state less the outbox, which is being sent, and the audit log less its notes of repeats.
func (w *world) lasting() (rows, entries []string) {
	entries, err := store.All[string](w.t.Context(), w.DB, `SELECT action || ' ' || outcome || ' ' || chain || ' ' || CAST(seq AS TEXT)
		FROM audit_entries WHERE action <> 'call.repeat' AND action NOT LIKE 'mail.%'`)
	require.NoError(w.t, err)
	return slices.DeleteFunc(w.state(), func(row string) bool { return strings.HasPrefix(row, "mails,") }), entries
}

func (l *slowLine) sendings() []sending {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.sent)
}

// reader is someone impatient, with a real Chromium behind a slowLine.
type reader struct {
	*slowLine
	tab    context.Context
	origin string
}

func newReader(t *testing.T, w *world) reader {
	target, err := url.Parse(w.URL)
	require.NoError(t, err)
	line, mux := &slowLine{w: w, transport: apptest.NewTransport()}, http.NewServeMux()
	mux.Handle("/", &httputil.ReverseProxy{Transport: line, ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Host = r.In.Host
	}})
	mux.HandleFunc("/line/open", func(w http.ResponseWriter, r *http.Request) {
		line.mu.Lock()
		defer line.mu.Unlock()
		line.sent, line.answered = nil, make(chan struct{})
		for _, cookie := range r.Cookies() {
			http.SetCookie(w, &http.Cookie{Name: cookie.Name, Path: "/", MaxAge: -1})
		}
		http.SetCookie(w, &http.Cookie{Name: "peerlens_session", Value: r.FormValue("session"), Path: "/"})
		http.Redirect(w, r, r.FormValue("page"), http.StatusSeeOther)
	})
	mux.HandleFunc("/line/answered", func(_ http.ResponseWriter, r *http.Request) {
		line.mu.Lock()
		answered := line.answered
		line.mu.Unlock()
		select {
		case <-answered:
		case <-r.Context().Done():
		}
	})
	front := httptest.NewServer(mux)
	t.Cleanup(front.Close)
	t.Cleanup(line.transport.CloseIdleConnections)
	tab := browsertest.StartFor(t, 20*time.Minute)
	_, err = chromedp.Call(tab, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: browser.SetDownloadBehaviorBehaviorDeny})
	require.NoError(t, err)
	return reader{line, tab, front.URL}
}

// open shows a page to the holder of a session, who has no other cookie.
func (r reader) open(t *testing.T, session, page string) {
	require.NoError(t, chromedp.Do(r.tab, chromedp.Navigate(r.origin+"/line/open?"+url.Values{"session": {session}, "page": {page}}.Encode())))
}

// fillScript finds the form that posts to a path and can take the values, and types them in. A value picks a button or
// a hidden field's form, if the page has one with it. It leaves the button in window.pressed, or returns what is wrong.
const fillScript = `((path, typed) => {
	const has = (c) => typed[c.name]?.includes(c.value) ? 1 : 0;
	const fit = (b) => has(b) + [...b.form.elements].filter((c) => c.type === "hidden" ? has(c) : c.type !== "submit" && c.name in typed).length;
	const [button] = [...document.querySelectorAll("button, input[type=submit]")].filter((b) => b.type === "submit" && b.form &&
		(b.getAttribute("formmethod") ?? b.form.getAttribute("method")) === "post" &&
		new URL(b.getAttribute("formaction") ?? b.form.getAttribute("action"), location).pathname === path).sort((a, b) => fit(b) - fit(a));
	if (!button) return "it has no such form";
	for (const c of button.form.elements) {
		if (!(c.name in typed) || ["hidden", "submit"].includes(c.type)) continue;
		if (["checkbox", "radio"].includes(c.type)) c.checked = has(c);
		else c.value = typed[c.name][0];
	}
	window.pressed = button;
	return [...button.form.elements].filter((c) => !c.checkValidity()).map((c) => c.name + ": " + c.validationMessage).join(" ");
})(%q, %s)`

// fill returns "" once the page's form is ready to be sent, and otherwise why it is not.
func (r reader) fill(t *testing.T, action string, typed url.Values) string {
	values, err := json.Marshal(typed)
	require.NoError(t, err)
	wrong, err := chromedp.Run(r.tab, chromedp.Evaluate[string](fmt.Sprintf(fillScript, action, values)))
	require.NoError(t, err)
	return wrong
}

// doubleClick presses the button, and again once the installation has acted on that.
var doubleClick = chromedp.Evaluate[chromedp.Void](`
	window.confirm = () => true;
	fetch("/line/answered").then(() => pressed.click());
	pressed.click()`)

// sight is what a page tells its reader. Code may be a secret that is shown once.
type sight struct {
	Status                       int
	Path, Heading, Refusal, Code string
}

func (r reader) see(t *testing.T) sight {
	seen, err := chromedp.Run(r.tab, chromedp.Evaluate[sight](`{
		const text = (selector) => document.querySelector(selector)?.textContent.trim();
		const [{responseStatus}] = performance.getEntriesByType("navigation");
		({Status: responseStatus, Path: location.pathname,
			Heading: text("h1"), Refusal: text("[role=alert], [aria-invalid=true]"), Code: text(".code code")})
	}`))
	require.NoError(t, err)
	return seen
}
