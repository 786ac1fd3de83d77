package web

import (
	"fmt"
	"math"
	"net/http"
	"strings"

	"peerlens/auth"
)

// startState is the first-run page, before or after a key is made.
type startState struct {
	key             auth.IssuedKey
	origin, refusal string
	// seq is that of the project's last stored event, or 0 if it has none.
	seq uint64
}

func (s startState) pollAddress(r *request) string {
	return r.at(fmt.Sprintf("/start/arrival?after=%d", s.seq))
}

// startSeq reads no event: it asks for those after the highest number there can be.
func (c *Console) startSeq(r *request) (uint64, error) {
	_, seq, err := c.Query.LatestRows(r.ctx, r.principal, r.project.ID, math.MaxInt64, 1)
	return seq, err
}

func (c *Console) showStart(r *request) error {
	if !r.principal.Can(auth.Configure) {
		return r.page(http.StatusOK, "Send events", startForAnalyst(r))
	}
	seq, err := c.startSeq(r)
	if err != nil {
		return err
	}
	return r.page(http.StatusOK, "Send events", startPage(r, startState{seq: seq}))
}

// makeStartKey answers with the page itself, since no redirect may carry the key.
func (c *Console) makeStartKey(r *request) (err error) {
	s := startState{origin: strings.TrimSpace(r.FormValue("origin"))}
	if s.seq, err = c.startSeq(r); err != nil {
		return err
	}
	key := auth.NewKey{Role: auth.RoleWrite, Name: "Server", ProjectID: r.project.ID}
	if r.FormValue("role") == string(auth.RoleBrowser) {
		key.Role, key.Name, key.Origins = auth.RoleBrowser, "Website", []string{strings.TrimSuffix(s.origin, "/")}
	}
	s.key, err = c.Auth.CreateKey(r.ctx, r.principal, key)
	if p := correctable(err); p != nil {
		return r.page(p.Status, "Send events", startPage(r, startState{origin: s.origin, refusal: p.Detail, seq: s.seq}))
	} else if err != nil {
		return err
	}
	return r.page(http.StatusOK, "Send events", startPage(r, s))
}

func (c *Console) pollStart(r *request) error {
	after, err := liveAfter(r)
	if err != nil {
		return err
	}
	seq, err := c.startSeq(r)
	if err != nil {
		return err
	}
	if seq <= after {
		return r.NoContent(http.StatusNoContent)
	}
	return render(r, http.StatusOK, startArrived(r, after == 0))
}
