package reader

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"peerlens/internal/core/problem"
	"peerlens/internal/warehouse/placements"
	"peerlens/internal/warehouse/writer"
)

// Open connects, and fails unless the login is read-only and the row filter holds on each of writer.ReaderTables.
func Open(ctx context.Context, endpoint writer.Endpoint, limits placements.Limits) (*Reader, error) {
	return openProven(ctx, endpoint, limits, proveRowFilter)
}

// OpenUnfiltered connects for staff's aggregates, and fails unless the login is read-only and sees every tenant's rows.
func OpenUnfiltered(ctx context.Context, endpoint writer.Endpoint, limits placements.Limits) (*Reader, error) {
	return openProven(ctx, endpoint, limits, proveUnfiltered)
}

type tableProof func(ctx context.Context, r *Reader, table string) error

// openProven tests each replica, since each has users of its own. One that is down now is never read from.
func openProven(ctx context.Context, endpoint writer.Endpoint, limits placements.Limits, proof tableProof) (*Reader, error) {
	hosts, err := endpoint.Hosts()
	if err != nil {
		return nil, err
	}
	var proven []string
	for _, host := range hosts {
		if err = prove(ctx, endpoint.At(host), proof); err == nil {
			proven = append(proven, host)
		} else if problem.From(err).Status != http.StatusServiceUnavailable {
			return nil, fmt.Errorf("checking a reader's login at %s: %w; %s", host, err, writer.GrantsAdvice)
		}
	}
	if len(proven) == 0 {
		return nil, err
	}
	return connect(endpoint.At(proven...), limits)
}

func prove(ctx context.Context, endpoint writer.Endpoint, proof tableProof) error {
	r, err := connect(endpoint, placements.Limits{})
	if err != nil {
		return err
	}
	defer func() { _ = r.Close() }()
	// No query can lift this setting, and it holds whatever the user is granted later.
	var readonly uint64
	if err := r.Select(ctx, "", Statement{SQL: "SELECT toUInt64(getSetting('readonly'))"}, func(scan Scan) error { return scan(&readonly) }); err != nil {
		return err
	}
	if readonly == 0 {
		return errors.New("it is not read-only, and needs readonly = 2 in its profile")
	}
	for _, table := range writer.ReaderTables {
		if err := proof(ctx, r, table); err != nil {
			return fmt.Errorf("table %s: %w", table, err)
		}
	}
	return nil
}

func proveRowFilter(ctx context.Context, r *Reader, table string) error {
	for tenant, want := range map[string]bool{writer.CanaryTenant: true, "not-" + writer.CanaryTenant: false, "": false} {
		rows, err := r.countCanary(ctx, tenant, table)
		if err != nil {
			return err
		}
		if seen := rows > 0; seen != want {
			return fmt.Errorf("tenant %q sees %d rows of tenant %q; the reader needs the row filter tenant_id = getSetting('log_comment')",
				tenant, rows, writer.CanaryTenant)
		}
	}
	return nil
}

// proveUnfiltered guards against a row policy that would turn staff's aggregates into zeros.
func proveUnfiltered(ctx context.Context, r *Reader, table string) error {
	rows, err := r.countCanary(ctx, "", table)
	if err == nil && rows == 0 {
		return errors.New("a row policy hides rows from the login for staff's aggregates")
	}
	return err
}

func (r *Reader) countCanary(ctx context.Context, tenant, table string) (rows uint64, err error) {
	var params Params
	sql := "SELECT count() FROM " + table + " WHERE tenant_id = " + params.String(writer.CanaryTenant) + writer.CanaryTime(table)
	err = r.Select(ctx, tenant, Statement{sql, &params}, func(scan Scan) error { return scan(&rows) })
	return rows, err
}
