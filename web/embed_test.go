package web_test

import (
	"html"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"

	"peerlens/auth"
	"peerlens/internal/dev/apptest"
	"peerlens/internal/dev/apptest/browsertest"
	"peerlens/internal/dev/maintest"
)

// embedPath gives two shops searches, and returns the address of the north one's dashboard.
func embedPath(n apptest.Tenant) string {
	var events []object
	for i, query := range []string{"rome", "rome", "rome", "<script>oslo", "southern secret"} {
		e := search(time.Now().Add(-time.Duration(i+1)*30*time.Hour), "a", object{"query": query, "found": 3 - min(i, 3)})
		e["attributes"] = object{"shop": []string{"north", "south"}[i/4]}
		events = append(events, e)
	}
	n.Send(events...)
	minted := n.Call(http.MethodPost, "/tokens", `{"filters":[{"field":"attributes.shop","op":"eq","value":"north"}]}`)
	return "/embed?token=" + minted.JSON(http.StatusCreated)["token"].(string)
}

func TestTheEmbeddedDashboardShowsItsSliceOnly(t *testing.T) {
	t.Parallel()
	s := apptest.Start(t)
	n := s.Tenant(t, "professional")
	path, owner := embedPath(n), signIn(t, n, auth.RoleOwner)

	shown := newVisitor(t, s).get(path)
	assert.Contains(t, shown.text(), "Searches 4")
	assert.NotContains(t, shown.body, "southern")
	assert.Contains(t, shown.header.Get("Content-Security-Policy"), "frame-ancestors *")
	assert.Contains(t, owner.get(path+"&filter=attributes.shop:south").text(), "No searches in this range")

	for _, token := range []string{"", n.ReadKey} {
		assert.Equal(t, http.StatusUnauthorized, owner.get("/embed?token="+token).status)
	}
	s.Clock.Advance(2 * time.Hour)
	assert.Contains(t, owner.get(path).text(), "has expired")
}

func TestBrowserEmbedsADashboardAndReadsTheReference(t *testing.T) {
	maintest.Slow(t)
	t.Parallel()
	s := apptest.Shared(t)
	path := embedPath(s.Tenant(t, "professional"))
	partner := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(`<!doctype html><iframe src="` + html.EscapeString(s.URL+path) + `"></iframe>`))
	}))
	defer partner.Close()
	b := browser{t, browsertest.Start(t)}
	b.do(chromedp.Navigate(partner.URL), chromedp.WaitReady(chromedp.Search(".stat-value")))

	b.do(chromedp.Navigate(s.URL + path))
	b.check("embed")
	b.follow(`.bar[href*="rome"]`)
	assert.Equal(t, "3", b.text(".stat[aria-current] .stat-value"))

	b.do(chromedp.Navigate(s.URL+"/docs"), chromedp.Click(chromedp.CSS("#questions summary")))
	assert.Contains(t, b.text("#questions"), "/v1/projects/{project}/query")
	b.check("reference")
}

var embeddedLinks = regexp.MustCompile(`<(?:a|form) [^>]*(?:href|action)="([^"]*)"`)

func TestEveryAnalyticsPageCanBeEmbedded(t *testing.T) {
	t.Parallel()
	s := apptest.Shared(t)
	n, empty := s.Tenant(t, "professional"), s.Tenant(t, "professional")
	embedPath(n)
	mint := func(n apptest.Tenant, body string) string {
		return n.Staff("POST", "/tokens", body).JSON(201)["token"].(string)
	}
	sliced := mint(n, `{"filters":[{"field":"attributes.shop","op":"eq","value":"north"}],"frame_origins":["HTTPS://Portal.example:443/"]}`)
	v := newVisitor(t, s)
	for _, token := range []string{sliced, mint(n, `{"benchmarks":true}`), mint(empty, `{"benchmarks":true}`)} {
		for _, name := range []string{"overview", "search", "explore", "funnel", "retention", "tours", "benchmarks"} {
			shown := v.get("/embed/" + name + "?tabs=true&token=" + token + map[string]string{"explore": "&by=query"}[name])
			if token == sliced {
				assert.Contains(t, shown.header.Get("Content-Security-Policy"), "frame-ancestors https://portal.example")
				assert.NotContains(t, shown.body, "southern")
			}
			assert.Equal(t, token == sliced && name == "benchmarks", shown.status != http.StatusOK, "%s: %s", name, shown.text())
			assert.NotRegexp(t, "_KEY|first event", shown.text(), name)
			for _, link := range embeddedLinks.FindAllStringSubmatch(shown.body, -1) {
				assert.Regexp(t, "^/embed/", link[1], name)
				if strings.HasPrefix(link[0], "<a") {
					assert.Contains(t, link[1], token, name)
				}
			}
			assert.Equal(t, strings.Count(shown.body, "<form"), strings.Count(shown.body, `name="token"`), name)
		}
	}
	for _, name := range []string{"overview?", "search?", "explore?by=query&"} {
		assert.Contains(t, v.get("/embed/"+name+"token="+sliced).text(), "rome 3", name)
	}
	assert.Contains(t, v.get("/embed/funnel?edit=apply&token="+sliced).text(), "Funnel")
	assert.Equal(t, "query,searches,ctr", strings.Fields(v.get("/embed/overview?download=top-searches&token=" + sliced).body)[0][3:])
	for _, body := range []string{`{"frame_origins":["https://a.example; script-src *"]}`, `{"benchmarks":true,"filters":[{"field":"query","op":"eq","value":"a"}]}`} {
		n.Staff("POST", "/tokens", body).Expect(400)
	}
}

func TestBrowserFramesAPageOnlyForItsOrigins(t *testing.T) {
	t.Parallel()
	s := apptest.Shared(t)
	n, path := s.Tenant(t, "professional"), ""
	embedPath(n)
	framing := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(`<!doctype html><iframe width="1200" height="800" src="` + html.EscapeString(s.URL+path) + `"></iframe>`))
	})
	portal, other := httptest.NewUnstartedServer(framing), httptest.NewUnstartedServer(framing)
	path = "/embed/overview?tabs=true&token=" + n.Staff("POST", "/tokens", object{"frame_origins": []string{"http://" + portal.Listener.Addr().String()}}).JSON(201)["token"].(string)
	b := browser{t, browsertest.Start(t)}
	for site, want := range map[*httptest.Server]bool{portal: true, other: false} {
		site.Start()
		defer site.Close()
		b.do(chromedp.Navigate(site.URL))
		if want {
			b.do(chromedp.WaitReady(chromedp.Search(".stat-value")))
		} else {
			// The navigation has waited for the frame, which holds the browser's own error page.
			numbers, err := chromedp.Run(b.ctx, chromedp.Nodes(chromedp.Search(".stat-value"), chromedp.AtLeast(0)))
			assert.NoError(t, err)
			assert.Empty(t, numbers)
		}
	}
	b.do(chromedp.Navigate(s.URL + path))
	b.check("embed-overview")
}
