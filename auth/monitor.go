package auth

import (
	"context"

	"peerlens/internal/control/mail"
	"peerlens/internal/control/store"
	"peerlens/internal/core/problem"
)

// roleMonitor is the server itself, when it measures the platform's service levels.
const roleMonitor Role = "monitor"

const monitorActor = "service_levels"

// Monitor returns the principal that reads aggregates of the project to which the platform reports on its own services.
func Monitor(tenantID, projectID string) Principal {
	return Principal{actor: monitorActor, role: roleMonitor, tenantID: tenantID, projectID: projectID}
}

// checkNotMonitored refuses a public key for that project, since anyone could then move the platform's figures.
func checkNotMonitored(ctx context.Context, q store.Querier, n NewKey) error {
	if n.Role != RoleBrowser {
		return nil
	}
	monitored, err := store.Get[bool](ctx, q, `SELECT EXISTS (SELECT 1 FROM level_source WHERE project_id = $1)`, n.ProjectID)
	if monitored {
		return problem.Invalid("This project measures the platform's service levels, so it cannot have a browser key, which anyone could use.")
	}
	return err
}

// TellOperators mails each of the staff's users who is an operator. Without e-mail it does nothing.
func (s *Service) TellOperators(ctx context.Context, tx *store.Tx, m mail.Message) error {
	if s.mail == nil {
		return nil
	}
	addresses, err := store.All[string](ctx, tx, `SELECT email FROM users WHERE tenant_id IS NULL AND role = $1 ORDER BY email`, RoleOperator)
	for i := 0; err == nil && i < len(addresses); i++ {
		m.To = addresses[i]
		err = s.mail.Put(ctx, tx, m)
	}
	return err
}
