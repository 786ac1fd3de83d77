package web

import (
	"fmt"
	"regexp"

	"peerlens/internal/store"
)

// plainHost keeps anything that a shell would act on out of a command that people paste.
var plainHost = regexp.MustCompile(`^[\w.:\[\]-]+$`)

// sendSnippet is a command that sends the project a search. Keys are stored hashed, so it cannot hold one.
func sendSnippet(r *request) string {
	origin := "http://"
	if r.Scheme() == "https" {
		origin = "https://"
	}
	if host := r.Request().Host; plainHost.MatchString(host) {
		origin += host
	} else {
		origin += "HOST"
	}
	return fmt.Sprintf(`curl '%s/v1/events' \
  -H "Authorization: Bearer $WRITE_KEY" \
  -H 'Content-Type: application/json' \
  -d '{"events": [{
    "event_id": "%s",
    "event_name": "search.query.executed",
    "actor_id": "visitor-1",
    "context": {"query": "rome", "query_id": "q-1", "found": 47}
  }]}'`, origin, store.NewID("test"))
}
