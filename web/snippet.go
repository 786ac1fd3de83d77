package web

import (
	"fmt"

	"peerlens/internal/store"
)

// sendSnippet is a command that sends the project a search. Keys are stored hashed, so it cannot hold one.
func sendSnippet(r *request) string {
	return fmt.Sprintf(`curl '%s/v1/events' \
  -H "Authorization: Bearer $WRITE_KEY" \
  -H 'Content-Type: application/json' \
  -d '{"events": [{
    "event_id": "%s",
    "event_name": "search.query.executed",
    "actor_id": "visitor-1",
    "context": {"query": "rome", "query_id": "q-1", "found": 47}
  }]}'`, r.origin(), store.NewID("test"))
}
