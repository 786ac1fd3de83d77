package audit

import (
	"context"
	"encoding/json"
	"math"

	"peerlens/internal/store"
)

// Damage is a way in which a chain differs from what was written.
type Damage string

// The kinds of damage.
const (
	// Edited entries do not match their hashes, or were hashed under another master secret.
	Edited Damage = "edited"
	// Missing entries leave a gap in the numbers, or fall short of the head.
	Missing Damage = "missing"
	// WrongHead is a head that does not name the chain's last entry.
	WrongHead Damage = "wrong_head"
)

// Finding is damage to the entries First to Last of a chain.
type Finding struct {
	Chain  string `json:"chain"`
	Damage Damage `json:"damage"`
	First  int64  `json:"first_seq"`
	Last   int64  `json:"last_seq"`
}

// Report is what Verify read and found.
type Report struct {
	Chains   int       `json:"chains"`
	Entries  int64     `json:"entries"`
	Findings []Finding `json:"findings"`
}

// extent is where a chain ends, by its head and by its entries.
type extent struct {
	Chain    string
	HeadSeq  int64
	HeadHash string
	LastSeq  int64
}

// Verify walks every chain. It writes nothing, and is right while others append.
// It cannot see that a chain's tail was cut if the head was moved back to match.
func (l *Log) Verify(ctx context.Context) (Report, error) {
	// One statement, so that heads and entries are of one moment. Every tenant must have a chain.
	extents, err := store.All[extent](ctx, l.db, `SELECT c.chain, COALESCE(h.seq, 0) AS head_seq, COALESCE(h.hash, '') AS head_hash,
			COALESCE((SELECT max(seq) FROM audit_entries e WHERE e.chain = c.chain), 0) AS last_seq
		FROM (SELECT chain FROM audit_heads UNION SELECT DISTINCT chain FROM audit_entries
			UNION SELECT id FROM tenants UNION SELECT CAST($1 AS TEXT) FROM tenants) c
		LEFT JOIN audit_heads h ON h.chain = c.chain ORDER BY c.chain`, Platform)
	if err != nil {
		return Report{}, err
	}
	report := Report{Chains: len(extents), Findings: []Finding{}}
	for _, x := range extents {
		last, err := l.walk(ctx, x, &report)
		if err != nil {
			return Report{}, err
		}
		if end := max(x.HeadSeq, 1); last.Seq < end {
			report.add(Finding{x.Chain, Missing, last.Seq + 1, end})
		} else if last.Seq != x.HeadSeq || last.Hash != x.HeadHash {
			report.add(Finding{x.Chain, WrongHead, last.Seq, last.Seq})
		}
	}
	return report, nil
}

// walk checks each of a chain's entries against the one before, and returns the last.
func (l *Log) walk(ctx context.Context, x extent, report *Report) (last Entry, err error) {
	// The detail is read as text, since an edited one may not be JSON.
	type stored struct {
		Entry
		DetailText string
	}
	for after := int64(math.MinInt64); ; after = last.Seq {
		rows, err := store.All[stored](ctx, l.db, `SELECT chain, seq, time, actor, action, purpose, outcome, project_id, hash,
			detail AS detail_text FROM audit_entries WHERE chain = $1 AND seq > $2 AND seq <= $3 ORDER BY seq LIMIT $4`,
			x.Chain, after, x.LastSeq, maxPage)
		if err != nil || len(rows) == 0 {
			return last, err
		}
		for _, row := range rows {
			row.Detail.V = json.RawMessage(row.DetailText)
			if row.Seq > last.Seq+1 {
				report.add(Finding{x.Chain, Missing, last.Seq + 1, row.Seq - 1})
			} else if row.Hash != l.hash(last.Hash, row.Entry) {
				report.add(Finding{x.Chain, Edited, row.Seq, row.Seq})
			}
			last = row.Entry
			report.Entries++
		}
	}
}

// add joins a finding to the one before if it continues it.
func (r *Report) add(f Finding) {
	if n := len(r.Findings); n > 0 {
		if before := &r.Findings[n-1]; before.Chain == f.Chain && before.Damage == f.Damage && before.Last+1 == f.First {
			before.Last = f.Last
			return
		}
	}
	r.Findings = append(r.Findings, f)
}
