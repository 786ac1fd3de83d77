package auth

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"peerlens/internal/control/jobs"
	"peerlens/internal/control/store"
	"peerlens/internal/core/problem"
)

const (
	// onceLife is how long a call's key is remembered.
	onceLife = 24 * time.Hour
	// signedOutLife is that time for a caller with no credential, whose answer may be a new session. It covers a double click.
	signedOutLife = time.Minute
	// answerWait is how long a repeat waits for the first call's answer.
	answerWait = 5 * time.Second
	maxOnceKey = 255
)

// Answer is what a call returned.
type Answer struct {
	Status int             `json:"status"`
	Body   json.RawMessage `json:"body,omitempty"`
	// Repeated says that it is an earlier call's.
	Repeated bool `json:"-"`
}

// claim is a row of once_calls, which the transaction of its call's first change adds.
type claim struct {
	id, request string
	// tenantID is the tenant with which the answer is deleted.
	tenantID string
	life     time.Duration
	made     bool
}

type claimKey struct{}

var errClaimed = errors.New("another call with this key has made the change")

// Once makes a call unless the same credential has made it with the same key, in which case it returns that call's answer.
// request is all that the call depends on. A call that changes nothing leaves the key unused.
//
// An answer can hold secrets. It is sealed, and goes only to a caller with the same credential and key. With the zero
// Principal the key is all that guards it, so the key must be a secret, and it works only for signedOutLife.
func (s *Service) Once(ctx context.Context, p Principal, key, request string, call func(context.Context) (Answer, error)) (Answer, error) {
	if len(key) > maxOnceKey {
		return Answer{}, problem.Invalid("An Idempotency-Key has at most %d characters.", maxOnceKey)
	}
	c := &claim{id: hex.EncodeToString(s.keys.Key("once", p.actor, key)), tenantID: p.tenantID, request: hex.EncodeToString(s.keys.Key("once", request)), life: onceLife}
	signedOut := p.actor == ""
	if signedOut {
		c.id, c.life = "out_"+c.id, signedOutLife
	}
	// A call may do things before its first transaction, so repeats at this server wait their turn.
	if err := jobs.Poll(ctx, 10*time.Millisecond, func() (bool, error) {
		_, busy := s.calling.LoadOrStore(c.id, true)
		return !busy, nil
	}); err != nil {
		return Answer{}, err
	}
	defer s.calling.Delete(c.id)
	owner := "answer for " + p.actor + " " + key
	answer, found, err := s.earlier(ctx, c, owner)
	if err == nil && !found {
		if answer, err = call(context.WithValue(ctx, claimKey{}, c)); errors.Is(err, errClaimed) {
			answer, _, err = s.earlier(ctx, c, owner)
		}
	}
	if err != nil {
		return Answer{}, err
	}
	if answer.Repeated && signedOut {
		return answer, nil // with no entry, since nothing throttles a stranger's repeats
	} else if answer.Repeated {
		return answer, s.record(ctx, p.Record("call.repeat"), nil)
	}
	// The caller gets its answer even if that cannot be kept. A repeat is then told that it is lost.
	// The call may have deleted the tenant.
	if text, err := json.Marshal(answer); err == nil && c.made {
		_, _ = s.db.Exec(context.WithoutCancel(ctx), `UPDATE once_calls SET sealed = $2, tenant_id = (SELECT id FROM tenants WHERE id = $3) WHERE id = $1`,
			c.id, s.keys.Seal(owner, string(text)), c.tenantID)
	}
	return answer, nil
}

func (s *Service) earlier(ctx context.Context, c *claim, owner string) (answer Answer, found bool, err error) {
	type row struct {
		Request, Sealed string
		CreatedAt       store.Time
	}
	var rows []row
	err = jobs.Poll(ctx, 20*time.Millisecond, func() (done bool, err error) {
		rows, err = store.All[row](ctx, s.db, `SELECT request, sealed, created_at FROM once_calls WHERE id = $1 AND created_at > $2`, c.id, store.At(s.db.Now().Add(-c.life)))
		return len(rows) == 0 || rows[0].Sealed != "" || s.db.Now().Sub(rows[0].CreatedAt.Time()).Abs() > answerWait, err
	})
	switch {
	case err != nil || len(rows) == 0:
		return answer, false, err
	case rows[0].Request != c.request:
		return answer, true, problem.New(http.StatusUnprocessableEntity, "idempotency_mismatch", "This Idempotency-Key was used for another request.")
	case rows[0].Sealed == "":
		return answer, true, problem.Conflict("answer_lost", "A call with this Idempotency-Key has made its change, but its answer was not kept. Look the result up.")
	}
	text, err := s.keys.Unseal(owner, rows[0].Sealed)
	answer.Repeated = true
	return answer, true, cmp.Or(err, json.Unmarshal([]byte(text), &answer))
}

// stake adds the claim of the call that ctx belongs to, if it has one, so that the change and the claim stand or fall together.
func stake(ctx context.Context, tx *store.Tx) (*claim, error) {
	c, _ := ctx.Value(claimKey{}).(*claim)
	if c == nil || c.made {
		return &claim{}, nil
	}
	added, err := tx.Exec(ctx, `INSERT INTO once_calls (id, tenant_id, request, created_at) VALUES ($1, NULLIF($2, ''), $3, $4)
		ON CONFLICT (id) DO UPDATE SET request = $3, sealed = '', created_at = $4 WHERE once_calls.created_at <= $5`,
		c.id, c.tenantID, c.request, store.At(tx.Now()), store.At(tx.Now().Add(-c.life)))
	if err == nil && added == 0 {
		err = errClaimed
	}
	return c, err
}

// KeepAnswer has Once remember the call that ctx belongs to, whose change was made outside the control database.
// If that fails the change still stands, and a repeat is made anew.
func (s *Service) KeepAnswer(ctx context.Context) {
	var c *claim
	if s.db.Tx(ctx, func(tx *store.Tx) (err error) { c, err = stake(ctx, tx); return err }) == nil {
		c.made = true
	}
}

// Job forgets the answers and the sign-in links that have expired.
func (s *Service) Job() jobs.Job {
	return jobs.Job{Name: "auth.forget", Every: 10 * time.Minute, Run: func(ctx context.Context) error {
		_, answers := s.db.Exec(ctx, `DELETE FROM once_calls WHERE created_at <= $1 OR substr(id, 1, 4) = 'out_' AND created_at <= $2`,
			store.At(s.db.Now().Add(-onceLife)), store.At(s.db.Now().Add(-signedOutLife)))
		_, links := s.db.Exec(ctx, `DELETE FROM sign_in_links WHERE expires_at <= $1`, store.At(s.db.Now()))
		return errors.Join(answers, links)
	}}
}
