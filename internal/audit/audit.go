// Package audit records who read or changed what.
//
// The log is one chain for each tenant and one for the platform. A chain's entries are numbered without
// gaps, and each is hashed together with the one before under a key that is kept outside the database.
// An entry holds the shape of a request and the size of its answer, never rows or personal data.
package audit

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"

	"peerlens/internal/event"
	"peerlens/internal/problem"
	"peerlens/internal/secrets"
	"peerlens/internal/store"
)

// Platform is the chain for what belongs to no tenant.
const Platform = "platform"

// Outcome is how a request ended.
type Outcome string

// The outcomes.
const (
	OK     Outcome = "ok"
	Denied Outcome = "denied"
	Failed Outcome = "failed"
)

// OutcomeOf tells a refusal from a failure.
func OutcomeOf(err error) Outcome {
	switch {
	case err == nil:
		return OK
	case problem.From(err).Status < 500:
		return Denied
	}
	return Failed
}

// Record is what a caller has to say about one request.
type Record struct {
	// Chain is a tenant's id, or Platform.
	Chain     string
	Actor     string
	Action    string
	Purpose   event.Purpose
	ProjectID string
	// Detail is the request's shape: names, ids and sizes, never a value that a sender or asker supplied.
	Detail map[string]any
	// Err is why the request was refused or failed. Only its code is kept.
	Err error

	tenantID string
}

// Concerns says which tenant a request by staff is about, so that the tenant's chain gets the entry too.
// On a tenant's own record it does nothing.
func (r *Record) Concerns(tenantID string) {
	if r.Chain == Platform {
		r.tenantID = tenantID
	}
}

// Entry is a stored Record.
type Entry struct {
	Chain     string                      `json:"chain"`
	Seq       int64                       `json:"seq"`
	Time      store.Time                  `json:"time"`
	Actor     string                      `json:"actor"`
	Action    string                      `json:"action"`
	Purpose   string                      `json:"purpose"`
	Outcome   Outcome                     `json:"outcome"`
	ProjectID string                      `json:"project_id"`
	Detail    store.JSON[json.RawMessage] `json:"detail"`
	Hash      string                      `json:"hash"`
}

// Log appends to the chains.
type Log struct {
	db  *store.DB
	key []byte
}

// New returns the log in db.
func New(db *store.DB, keys *secrets.Keyring) *Log { return &Log{db: db, key: keys.Key("audit")} }

// Append writes an entry to disk, even if the caller has hung up. If it fails, so must the request.
func (l *Log) Append(ctx context.Context, r Record) error {
	ctx = context.WithoutCancel(ctx)
	if err := l.db.Tx(ctx, func(tx *store.Tx) error { return l.AppendTx(ctx, tx, r) }); err != nil {
		return problem.Unavailable(err, "The audit log cannot be written right now, so the request was not served.")
	}
	return nil
}

// AppendTx writes an entry in the transaction of the change that it records.
func (l *Log) AppendTx(ctx context.Context, tx *store.Tx, r Record) error {
	detail := map[string]any{}
	maps.Copy(detail, r.Detail)
	if r.Err != nil {
		detail["code"] = problem.From(r.Err).Code
	}
	if r.tenantID != "" {
		detail["tenant_id"] = r.tenantID
	}
	text, err := json.Marshal(detail)
	if err != nil {
		return err
	}
	if err := l.extend(ctx, tx, r.Chain, r, text); err != nil || r.tenantID == "" {
		return err
	}
	return l.extend(ctx, tx, r.tenantID, r, text)
}

func (l *Log) extend(ctx context.Context, tx *store.Tx, chain string, r Record, detail json.RawMessage) error {
	// Raising the head first locks it, so a chain's entries are written one at a time.
	head, err := store.Get[Entry](ctx, tx, `INSERT INTO audit_heads (chain, seq, hash) VALUES ($1, 1, '')
		ON CONFLICT (chain) DO UPDATE SET seq = audit_heads.seq + 1 RETURNING seq, hash`, chain)
	if err != nil {
		return err
	}
	e := Entry{
		Chain: chain, Seq: head.Seq, Time: store.At(tx.Now()), Actor: r.Actor, Action: r.Action,
		Purpose: string(r.Purpose), Outcome: OutcomeOf(r.Err), ProjectID: r.ProjectID,
		Detail: store.JSON[json.RawMessage]{V: detail},
	}
	e.Hash = l.hash(head.Hash, e)
	if _, err := tx.Exec(ctx, `INSERT INTO audit_entries VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`,
		e.Chain, e.Seq, e.Time, e.Actor, e.Action, e.Purpose, e.Outcome, e.ProjectID, e.Detail, e.Hash); err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `UPDATE audit_heads SET hash = $2 WHERE chain = $1`, e.Chain, e.Hash)
	return err
}

func (l *Log) hash(previous string, e Entry) string {
	mac := hmac.New(sha256.New, l.key)
	for _, part := range []any{previous, e.Chain, e.Seq, int64(e.Time), e.Actor, e.Action, e.Purpose, e.Outcome, e.ProjectID, string(e.Detail.V)} {
		text := fmt.Sprint(part)
		_, _ = fmt.Fprintf(mac, "%d:%s", len(text), text)
	}
	return hex.EncodeToString(mac.Sum(nil))
}
