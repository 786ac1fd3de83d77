package cli

import (
	"peerlens/auth"
	"peerlens/internal/store"
	"peerlens/internal/tenancy"
)

type tenantCommands struct {
	Create  tenantCreate  `cmd:"" help:"Make a tenant with one project, and print its keys once."`
	List    tenantList    `cmd:"" help:"List the tenants."`
	SetPlan tenantSetPlan `cmd:"" help:"Move a tenant to another plan. No data is destroyed."`
}

type tenantCreate struct {
	Name string `required:"" help:"The partner's name."`
	Plan string `default:"free" help:"The tenant's plan."`
	outputFlag
}

func (c *tenantCreate) Run(e *env) error {
	control, err := e.control()
	if err != nil {
		return err
	}
	t, err := control.Tenancy.CreateTenant(e.ctx, auth.Command(), tenancy.NewTenant{Name: c.Name, Plan: c.Plan})
	if err != nil {
		return err
	}
	return c.print(e, t, [][]string{
		{"Tenant", t.TenantID}, {"Project", t.ProjectID},
		{"Write key", t.WriteKey}, {"Read key", t.ReadKey}, {"Admin key", t.AdminKey},
		{"Keep the keys now; they are not shown again."},
	})
}

type tenantList struct{ outputFlag }

func (c *tenantList) Run(e *env) error {
	control, err := e.control()
	if err != nil {
		return err
	}
	tenants, err := control.Tenancy.ListTenants(e.ctx, auth.Command())
	if err != nil {
		return err
	}
	return c.print(e, tenants, tenantRows(tenants...))
}

type tenantSetPlan struct {
	tenantFlag
	Plan string `required:"" help:"The new plan."`
	outputFlag
}

func (c *tenantSetPlan) Run(e *env) error {
	control, err := e.control()
	if err != nil {
		return err
	}
	tenant, err := control.Tenancy.SetTerms(e.ctx, auth.Command(), c.Tenant, tenancy.TenantTerms{Plan: &c.Plan})
	if err != nil {
		return err
	}
	return c.print(e, tenant, tenantRows(tenant))
}

func tenantRows(tenants ...store.Tenant) [][]string {
	rows := [][]string{{"ID", "NAME", "PLAN", "CREATED"}}
	for _, t := range tenants {
		rows = append(rows, []string{t.ID, t.Name, t.Plan, timeCell(t.CreatedAt)})
	}
	return rows
}
