package demo

import (
	"context"
	"crypto/rand"
	"strings"

	"peerlens/auth"
)

// StaffLogin is the way in for one of the operator's staff, whose password is that of Access.
type StaffLogin struct {
	auth.User
	auth.Enrolment
}

// createPeople gives the busiest partner its members and the platform its staff, and notes their logins in a.
func (d *Demo) createPeople(ctx context.Context, a *Access) error {
	a.Email, a.Password = "demo@"+partners[0].domain, strings.ToLower(rand.Text()[:20])
	owner := auth.NewUser{TenantID: a.TenantID, Email: a.Email, Password: a.Password, Role: auth.RoleOwner}
	if _, err := d.Auth.CreateUser(ctx, auth.Command(), owner); err != nil {
		return err
	}
	if _, err := d.Auth.Invite(ctx, auth.Command(), a.TenantID, "insights@"+partners[0].domain, auth.RoleAnalyst); err != nil {
		return err
	}
	for _, role := range []auth.Role{auth.RoleOperator, auth.RoleCompliance, auth.RoleML} {
		user, err := d.Auth.CreateUser(ctx, auth.Command(), auth.NewUser{Email: string(role) + "@platform.example", Password: a.Password, Role: role})
		if err != nil {
			return err
		}
		enrolment, err := d.Auth.EnrolTOTP(ctx, auth.Command(), user)
		if err != nil {
			return err
		}
		a.Staff = append(a.Staff, StaffLogin{user, enrolment})
	}
	return nil
}
