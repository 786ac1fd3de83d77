package app_test

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"peerlens/internal/control/store"
	"peerlens/internal/dev/apptest"
	"peerlens/internal/dev/maintest"
	"peerlens/internal/dev/waittest"
	"peerlens/internal/tenant/stripe/stripetest"
)

// scene is how a reader comes to send a form. Most forms need none, since every field has a default.
type scene struct {
	// page has the form, with parameters as in a route and C for a project. By default it is the nearest page
	// above the form's own path that has it.
	page string
	// typed is the fields, written as in bodies. By default it is the route's entry there.
	typed string
	// session is by default that of the first of the route's callers in the access table.
	session string
	// reads says that the form changes nothing, and so may run again. downloads says that it answers with a file.
	reads, downloads bool
	// ends is the path where the reader ends. By default it is any but the login's.
	ends string
	// mailed is an address that gets one message.
	mailed string
	// objects replace the world's own.
	objects map[string]string
	// before makes what the form needs, and may fill in the other fields.
	before func(w *formWorld, s *scene)
}

// formWorld is a world that also sends mail and sells plans.
type formWorld struct {
	*world
	box    *apptest.Mailbox
	stripe *stripetest.Fake
	// pages has the paths of the GET routes.
	pages []string
}

// Every POST route outside /v1 is a form of the console, so a new one is tried as soon as it is routed.
func TestBrowserDoubleClicksAndReloadsEveryForm(t *testing.T) {
	maintest.Slow(t)
	t.Parallel()
	fake, useStripe := stripetest.New(t)
	w, table := &formWorld{world: newWorld(t), box: apptest.NewMailbox(t).Start(), stripe: fake}, admitted(t)
	w.Restart(w.box.Use, useStripe, func(s *apptest.Setup) {
		require.NoError(t, os.WriteFile(filepath.Join(s.Data, "config.yaml"), []byte(s.Config), 0o600))
	})
	routes := map[string]string{}
	for _, r := range w.Routes() {
		if r.Method == http.MethodGet {
			w.pages = append(w.pages, r.Path)
		} else if r.Method == http.MethodPost && !strings.HasPrefix(r.Path, "/v1/") {
			routes[strings.Replace(r.Path, "/projects/:project", "C", 1)] = "POST " + r.Path
		}
	}
	for name := range scenes {
		routes[name] = routes[strings.Fields(name)[0]]
		require.NotEmpty(t, routes[name], "the scene %s has no route", name)
	}
	r := newReader(t, w.world)
	for _, name := range slices.SortedFunc(maps.Keys(routes), func(a, b string) int {
		return cmp.Or(slices.Index(lastRoutes, routes[a])-slices.Index(lastRoutes, routes[b]), strings.Compare(a, b))
	}) {
		t.Run(strings.ReplaceAll(strings.TrimPrefix(name, "/"), "/", " "), func(t *testing.T) {
			s, within := scenes[name], r
			if callers := table[routes[name]]; len(callers) > 0 {
				s.session = w.callers[callers[0]]
			}
			var cancel context.CancelFunc
			within.tab, cancel = context.WithTimeout(r.tab, time.Minute)
			defer cancel()
			w.fillIn(t, within, routes[name], &s)
			w.sendImpatiently(t, within, s)
		})
	}
}

// fillIn sets a scene, opens the form's page and types in the fields.
func (w *formWorld) fillIn(t *testing.T, r reader, route string, s *scene) {
	w.prepare(route)
	s.objects, s.typed = map[string]string{}, cmp.Or(s.typed, bodyOf(route))
	if names := parameter.FindAllString(route, -1); len(names) > 0 && destructive.MatchString(route) && !strings.HasSuffix(route, "/rules/remove") {
		s.objects[names[len(names)-1]] = w.create(names[len(names)-1])
	}
	if s.before != nil {
		s.before(w, s)
	}
	find := func(name string) string {
		if id, ok := s.objects[name]; ok {
			return id
		}
		return w.object(name)
	}
	typed, err := url.ParseQuery(os.Expand(s.typed, func(word string) string { return url.QueryEscape(w.fill(word, find)) }))
	require.NoError(t, err)

	action, wrong := strings.TrimPrefix(route, "POST "), map[string]string{}
	var pages []string
	for above := action; above != "/"; above = path.Dir(above) {
		if slices.Contains(w.pages, above) {
			pages = append(pages, above)
		}
	}
	if rest, inProject := strings.CutPrefix(s.page, "C"); inProject {
		pages = []string{"/projects/:project" + rest}
	} else if s.page != "" {
		pages = []string{s.page}
	}
	for _, at := range pages {
		r.open(t, s.session, parameter.ReplaceAllStringFunc(at, find))
		if wrong[at] = r.fill(t, parameter.ReplaceAllStringFunc(action, find), typed); wrong[at] == "" {
			return
		}
	}
	require.FailNow(t, "the form needs a scene, or an entry in bodies", "%s cannot be sent from these pages: %q", route, wrong)
}

// sendImpatiently double-clicks the form that has been filled in, and reloads the page that it leads to.
func (w *formWorld) sendImpatiently(t *testing.T, r reader, s scene) {
	if s.downloads {
		require.NoError(t, chromedp.Do(r.tab, doubleClick))
		waittest.Until(t, "both clicks are answered", func() bool { return len(r.sendings()) == 2 })
	} else {
		_, err := chromedp.Run(r.tab, chromedp.WaitEvent(page.LoadEventFired, func(page.EventLoadEventFired) bool { return true }, doubleClick))
		require.NoError(t, err, "after %d sendings", len(r.sendings()))
	}
	seen := r.see(t)
	require.Contains(t, []int{http.StatusOK, http.StatusCreated}, seen.Status, "%+v", seen)
	assert.Empty(t, seen.Refusal)
	if s.ends == "" {
		assert.NotContains(t, seen.Path, "/login")
	} else {
		assert.Equal(t, s.ends, seen.Path)
	}
	require.NoError(t, chromedp.Do(r.tab, chromedp.Reload()))
	again, sent := r.see(t), r.sendings()
	require.GreaterOrEqual(t, len(sent), 2, "the second click was not sent")
	if sent[0].status == http.StatusSeeOther {
		again.Code = seen.Code // an ordinary page, whose snippets have random ids
	}
	assert.Equal(t, seen, again, "the reload shows something else")
	for i, one := range sent {
		assert.Equal(t, []any{sent[0].status, s.downloads}, []any{one.status, one.download}, "sending %d", i+1)
		switch {
		case s.reads:
			assert.Empty(t, one.rows, "it does more than read")
		case i == 0:
			assert.NotEmpty(t, one.rows, "it changes nothing")
			assert.True(t, slices.ContainsFunc(one.entries, func(entry string) bool { return strings.Contains(entry, " ok ") }), "it audits no success: %q", one.entries)
		default:
			assert.Empty(t, append(one.entries, one.rows...), "sending %d acts again", i+1)
		}
	}
	if s.mailed != "" {
		waittest.Until(t, "the outbox is empty", func() bool {
			left, err := store.Get[int](t.Context(), w.DB, `SELECT count(*) FROM mails`)
			return err == nil && left == 0
		})
		assert.Len(t, w.box.Left(s.mailed), 1)
	}
}
