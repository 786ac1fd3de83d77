package ingest_test

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"peerlens/internal/dev/apptest"
	"peerlens/internal/dev/apptest/browsertest"
	"peerlens/internal/dev/maintest"
	"peerlens/internal/dev/waittest"
)

func TestTrackerIsSmallAndOnBothListeners(t *testing.T) {
	maintest.Slow(t)
	t.Parallel()
	s := apptest.Start(t, func(s *apptest.Setup) { s.IngestListen = "127.0.0.1:0" })
	sent := s.Call(t, http.MethodGet, "/tracker.js", "", nil, "Accept-Encoding", "gzip").Expect(http.StatusOK)
	assert.Equal(t, "gzip", sent.Header.Get("Content-Encoding"))
	assert.Less(t, len(sent.Body), 4000)
	reply, err := http.Get(s.IngestURL + "/tracker.js")
	require.NoError(t, err)
	require.NoError(t, reply.Body.Close())
	assert.Equal(t, http.StatusOK, reply.StatusCode)
	s.Call(t, http.MethodPost, "/v1/events?key="+s.Tenant(t, "free").WriteKey, "", "[]").Problem(http.StatusUnauthorized, "unauthorized")
}

// shop is a partner's site. It reaches the product through a proxy that a test can make fail.
type shop struct {
	apptest.Tenant
	url string
	// fault, when set, answers each POST. The real route is next.
	fault atomic.Pointer[func(w http.ResponseWriter, r *http.Request, next http.Handler)]
	posts atomic.Int64
}

// newShop serves a page with the tracker. Its key lists origin or, with "", the shop itself.
func newShop(t *testing.T, s *apptest.Server, origin, options string) *shop {
	p := &shop{Tenant: s.Tenant(t, "free")}
	target, err := url.Parse(s.URL)
	require.NoError(t, err)
	next := httputil.NewSingleHostReverseProxy(target)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			defer p.posts.Add(1)
			if fault := p.fault.Load(); fault != nil {
				(*fault)(w, r, next)
				return
			}
		}
		next.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	site := httptest.NewUnstartedServer(nil)
	p.url = "http://" + site.Listener.Addr().String()
	key := newKey(t, p.Tenant, JSON{"role": "browser", "origins": []string{cmp.Or(origin, p.url)}})
	site.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `<!DOCTYPE html><script src="%s/tracker.js" data-key="%s" %s></script>`, proxy.URL, key.Secret, options)
	})
	site.Start()
	t.Cleanup(site.Close)
	return p
}

func (p *shop) fail(fault func(http.ResponseWriter, *http.Request, http.Handler)) {
	p.fault.Store(&fault)
}

func (p *shop) awaitPosts(t *testing.T, n int64) {
	waittest.Until(t, "the tracker has posted", func() bool { return p.posts.Load() >= n })
}

// open runs a script on a page in a new tab.
func open(browser context.Context, t *testing.T, address, script string) context.Context {
	tab, closeTab := chromedp.NewContext(browser)
	t.Cleanup(closeTab)
	require.NoError(t, chromedp.Do(tab, chromedp.Navigate(address)))
	run(tab, t, script)
	return tab
}

// run runs a script, and returns how many events are then in storage.
func run(tab context.Context, t *testing.T, script string) int {
	buffered, err := chromedp.Run(tab, chromedp.Evaluate[int](script+`; Object.keys(localStorage).filter((k) => k.startsWith("peerlens:event:")).length`))
	require.NoError(t, err)
	return buffered
}

func awaitEmpty(tab context.Context, t *testing.T) {
	waittest.Until(t, "the tracker holds no events", func() bool { return run(tab, t, "") == 0 })
}

func TestTrackerInChromium(t *testing.T) {
	maintest.Slow(t)
	t.Parallel()
	s := apptest.Shared(t)
	browser := browsertest.Start(t)
	require.NoError(t, chromedp.Do(browser, chromedp.Navigate("about:blank")))

	t.Run("a visit", func(t *testing.T) {
		p := newShop(t, s, "", "data-page-views")
		tab := open(browser, t, p.url+"/home?token=secret", `peerlens.identify("marker-user");
			peerlens.click(peerlens.search("Rome", {found: 3}), {position: 2}); history.pushState(null, "", "/offer?token=secret")`)
		awaitEmpty(tab, t)
		s.Drain(t)
		assert.Equal(t, []JSON{{"events": 4.0, "actors": 1.0, "sessions": 1.0, "ctr": 1.0}}, p.Rows(JSON{"metrics": []string{"events", "actors", "sessions", "ctr"}}))
		assert.NotContains(t, fmt.Sprint(p.Table("period=24h")), "secret")
		kept, err := chromedp.Run(tab, chromedp.Evaluate[string](`JSON.stringify([localStorage, sessionStorage, document.cookie])`))
		require.NoError(t, err)
		assert.NotContains(t, kept, "marker-user")
	})

	t.Run("variants are stable, fair and recorded once", func(t *testing.T) {
		p := newShop(t, s, "", "")
		p.Call(http.MethodPatch, "", JSON{"strict_mode": true}).Expect(http.StatusOK)
		tab := open(browser, t, p.url, "")
		ask := func(script string) []any {
			answer, err := chromedp.Run(tab, chromedp.Evaluate[[]any](script))
			require.NoError(t, err)
			return answer
		}
		const draw = `[..."abcdefghijklmnopqrst"].map((name) => peerlens.variant(name, ["old", "new"]))`
		first := ask(draw)
		assert.Subset(t, first, []any{"old", "new"})
		assert.Equal(t, first, ask(draw))
		awaitEmpty(tab, t)
		s.Drain(t)
		answer := p.Call(http.MethodPost, "/experiment", JSON{
			"exposure": JSON{"event_name": "experiment.exposed", "filters": []JSON{{"field": "attributes.experiment", "op": "eq", "value": "a"}}},
			"variant":  "attributes.variant", "control": first[0], "goal": JSON{"metric": "events"},
		}).JSON(http.StatusOK)
		assert.Equal(t, 1.0, answer["variants"].([]any)[0].(JSON)["actors"])
		assert.Equal(t, []JSON{{"events": 20.0}}, p.Rows(JSON{"metrics": []string{"events"}}))

		require.NoError(t, chromedp.Do(tab, chromedp.Reload()))
		assert.Equal(t, first, ask(`peerlens.identify("ann");`+draw), "signing in changes nothing")
		assert.Equal(t, ask(`localStorage.clear(); peerlens.consent([]); peerlens.consent();`+draw), ask(`peerlens.consent([]); peerlens.consent();`+draw),
			"an actor gets the same on every device")

		// These count who is in each of two experiments' smaller variants, and in both.
		counts := ask(`{ const counts = [0, 0, 0];
			for (let i = 0; i < 2000; i++) {
				peerlens.consent([]), peerlens.consent(), localStorage.clear(), peerlens.identify("user-" + i);
				const one = peerlens.variant("one", {old: "3", new: "1"}) == "new", two = peerlens.variant("two", ["old", "new"]) == "new";
				counts[0] += one, counts[1] += two, counts[2] += one && two;
			}
			peerlens.identify(null), peerlens.consent([]); counts }`)
		assert.InDeltaSlice(t, []any{500.0, 1000.0, 250.0}, counts, 55)
		assert.Equal(t, []any{"old", nil}, ask(`[peerlens.variant("one", {old: 0, new: 1}), localStorage.getItem("peerlens:variants")]`), "without consent")
	})

	t.Run("hash routes, the back button and a wrong clock, in strict mode", func(t *testing.T) {
		p := newShop(t, s, "", "data-page-views")
		p.Call(http.MethodPatch, "", JSON{"strict_mode": true}).Expect(http.StatusOK)
		tab := open(browser, t, p.url+"/app", "")
		awaitEmpty(tab, t)
		run(tab, t, `const right = Date.now; Date.now = () => right() + 72 * 36e5`)
		for _, script := range []string{
			`location.hash = "#/rooms?token=secret"`, `location.hash = "#/token=secret"`, `location.hash = "#reviews"`,
			`dispatchEvent(new PageTransitionEvent("pageshow", {persisted: true}))`,
		} {
			run(tab, t, script)
		}
		awaitEmpty(tab, t)
		assert.Equal(t, []string{`{"path":"/app"}	1`, `{"path":"/app"}	1`, `{"path":"/app"}	1`, `{"path":"/app#/rooms"}	1`},
			columns(t, p.Tenant, "attributes, abs(dateDiff('minute', occurred_at, now())) < 10"))
	})

	t.Run("a search, a sign-in and a purchase are one person's, from one campaign", func(t *testing.T) {
		p := newShop(t, s, "", "")
		awaitEmpty(open(browser, t, p.url+"/?utm_source=news%20letter&utm_medium=&utm_campaign=spring&utm_other=secret", `history.replaceState(null, "", "/");
			peerlens.search("Rome"); peerlens.identify("marker-user");
			peerlens.track("booking_funnel.purchase.completed", {value_minor: 500, currency: "EUR"})`), t)
		assert.Equal(t, []string{"booking_funnel.purchase.completed\t", `search.query.executed	{"utm_source":"news letter","utm_campaign":"spring"}`},
			columns(t, p.Tenant, "event_name, attributes"))
		var funnel struct{ Steps []struct{ Count int } }
		p.Call(http.MethodPost, "/funnel", JSON{"steps": []JSON{{"event_name": "search.query.executed"}, {"event_name": "booking_funnel.purchase.completed"}}}).
			Decode(http.StatusOK, &funnel)
		assert.Equal(t, []struct{ Count int }{{1}, {1}}, funnel.Steps)
		assert.Equal(t, []JSON{{"session.source": "news letter", "revenue_minor": 500.0, "currency": "EUR"}},
			p.Rows(JSON{"metrics": []string{"revenue_minor"}, "dimensions": []string{"session.source", "currency"}}))
	})

	t.Run("another site is a source, and the site itself is none", func(t *testing.T) {
		blog := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "<!DOCTYPE html>") }))
		defer blog.Close()
		for _, source := range []any{nil, "localhost"} {
			p := newShop(t, s, "", "data-page-views")
			first := p.url
			if source != nil {
				first = strings.Replace(blog.URL, "127.0.0.1", "localhost", 1)
			}
			tab := open(browser, t, first, "")
			_, err := chromedp.Run(tab, chromedp.Evaluate[bool](fmt.Sprintf(`setTimeout(() => location.href = %q), true`, p.url+"/next")))
			require.NoError(t, err)
			waittest.Until(t, "the next page is counted", func() bool {
				return strings.Contains(strings.Join(columns(t, p.Tenant, "attributes"), ""), "/next")
			})
			run(tab, t, `history.pushState(null, "", "/offer")`)
			awaitEmpty(tab, t)
			assert.Equal(t, []string{"0"}, columns(t, p.Tenant, "countIf(notEmpty(referrer) AND NOT startsWith(referrer, 'localhost'))"))
			assert.Equal(t, []JSON{{"session.source": source, "sessions": 1.0}}, p.Rows(JSON{"metrics": []string{"sessions"}, "dimensions": []string{"session.source"}}))
		}
	})

	t.Run("how long an anonymous id lasts", func(t *testing.T) {
		// age moves back the time in a stored item.
		const visits = `const age = (name, ms) => localStorage[name] &&= localStorage[name].replace(/:(\d{13})/, (_, at) => ":" + (at - ms));
			peerlens.track("a"); age("peerlens:session", 29 * 6e4); peerlens.track("a");
			age("peerlens:session", 31 * 6e4); age("peerlens:visitor", 394 * 864e5); peerlens.track("a");
			age("peerlens:session", 31 * 6e4); age("peerlens:visitor", 2 * 864e5); peerlens.track("a")`
		for options, want := range map[string]string{"": "3\t3", "data-remember": "3\t2"} {
			p := newShop(t, s, "", options)
			tab := open(browser, t, p.url, visits)
			awaitEmpty(tab, t)
			assert.Equal(t, []string{want}, columns(t, p.Tenant, "uniqExact(session_id), uniqExact(anonymous_hash)"), options)
			run(tab, t, `peerlens.consent([]); if (Object.keys(localStorage).some((k) => !k.startsWith("peerlens:event:"))) throw "kept"`)
		}
	})

	t.Run("an outage that loses answers, with two tabs and a reload", func(t *testing.T) {
		p := newShop(t, s, "", "")
		p.fail(func(_ http.ResponseWriter, r *http.Request, next http.Handler) {
			next.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		})
		first := open(browser, t, p.url, `peerlens.track("a")`)
		open(browser, t, p.url, `peerlens.track("b")`)
		p.awaitPosts(t, 2)
		require.NoError(t, chromedp.Do(first, chromedp.Navigate(p.url+"/next")))
		assert.Equal(t, 3, run(first, t, `peerlens.track("c")`))
		p.fault.Store(nil)
		awaitEmpty(first, t)
		assert.Equal(t, []string{"a", "b", "c"}, columns(t, p.Tenant, "event_name"))
		assert.Greater(t, counters(t, p.Tenant)["received"], 3)
	})

	t.Run("Retry-After, and a full buffer", func(t *testing.T) {
		p := newShop(t, s, "", "")
		var refusedAt, retriedAt atomic.Int64
		p.fail(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if !refusedAt.CompareAndSwap(0, time.Now().UnixMilli()) {
				retriedAt.CompareAndSwap(0, time.Now().UnixMilli())
				next.ServeHTTP(w, r)
				return
			}
			maps.Copy(w.Header(), http.Header{"Access-Control-Allow-Origin": {"*"}, "Access-Control-Expose-Headers": {"Retry-After"}, "Retry-After": {"3"}})
			w.WriteHeader(http.StatusServiceUnavailable)
		})
		awaitEmpty(open(browser, t, p.url, `for (let i = 1; i <= 510; i++) peerlens.track("a", {position: i})`), t)
		assert.GreaterOrEqual(t, retriedAt.Load()-refusedAt.Load(), int64(2900))
		assert.Equal(t, []string{"500\t11"}, columns(t, p.Tenant, "count(), min(position)"))
	})

	t.Run("closing the page", func(t *testing.T) {
		p := newShop(t, s, "", "")
		// With timers off, only the page's end can send.
		tab := open(browser, t, p.url, `for (let id = setTimeout(() => {}); id; id--) clearTimeout(id); window.setTimeout = () => 1; peerlens.track("a")`)
		require.NoError(t, chromedp.Cancel(tab))
		p.awaitPosts(t, 1)
		assert.Equal(t, 1, stored(t, p.Tenant))
		awaitEmpty(open(browser, t, p.url, ""), t)
		assert.Equal(t, 1, stored(t, p.Tenant))
	})

	t.Run("consent", func(t *testing.T) {
		p := newShop(t, s, "", `data-page-views data-purposes=""`)
		tab := open(browser, t, p.url, `peerlens.track("before"); if (localStorage.length) throw "stored"; peerlens.consent(["service_delivery"])`)
		awaitEmpty(tab, t)
		assert.Equal(t, []string{"compliance.consent.collected", "page.viewed"}, columns(t, p.Tenant, "event_name"))
		assert.Zero(t, p.Count())
		assert.Zero(t, run(tab, t, `peerlens.consent(["service_delivery"])`), "the same choice is not sent again")

		run(tab, t, `peerlens.consent(["service_delivery", "partner_facing_analytics"]); peerlens.track("counted")`)
		awaitEmpty(tab, t)
		waittest.Until(t, "the visitor counts", func() bool { return p.Count() == 1 })
		run(tab, t, `peerlens.track("unsent"); peerlens.consent([]); peerlens.consent([])`)
		awaitEmpty(tab, t)
		run(tab, t, `if (localStorage.length) throw "kept"`)
		waittest.Until(t, "the refusal binds earlier events", func() bool { return p.Count() == 0 })
		assert.Len(t, p.Call(http.MethodGet, "/consents", nil).JSON(http.StatusOK)["consents"], 3)
		assert.NotContains(t, columns(t, p.Tenant, "event_name"), "unsent")
	})

	t.Run("an origin that the key does not list", func(t *testing.T) {
		p := newShop(t, s, "https://shop.example", "")
		awaitEmpty(open(browser, t, p.url, `peerlens.track("a")`), t)
		p.awaitPosts(t, 1)
		assert.Zero(t, stored(t, p.Tenant))
	})
}
