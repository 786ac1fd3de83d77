package web

import (
	"net/http"

	"peerlens/auth"
)

// memberView is one member's page. link is a reset link that was just made.
type memberView struct {
	user          auth.User
	link, failure string
}

func (v memberView) at(action string) string { return membersPath + "/" + v.user.ID + action }

func (c *Console) memberShow(r *request) error { return c.memberRender(r, http.StatusOK, memberView{}) }

func (c *Console) memberRender(r *request, status int, v memberView) (err error) {
	if v.user, err = c.Auth.Member(r.ctx, r.principal, r.Param("user")); err != nil {
		return err
	}
	return r.page(status, v.user.Email, memberPage(r, v))
}

func (c *Console) memberRefuse(r *request, err error) error {
	if p := correctable(err); p != nil {
		return c.memberRender(r, p.Status, memberView{failure: p.Detail})
	}
	return err
}

func (c *Console) memberSetRole(r *request) error {
	u, err := c.Auth.SetRole(r.ctx, r.principal, "", r.Param("user"), auth.Role(r.FormValue("role")))
	if err != nil {
		return c.memberRefuse(r, err)
	}
	if u.ID == r.user.ID {
		return r.done(accountPath, "You are now an "+string(u.Role)+".")
	}
	return r.done(membersPath, u.Email+" is now an "+string(u.Role)+".")
}

func (c *Console) memberResetLink(r *request) error {
	path, err := c.Auth.ResetLink(r.ctx, r.principal, "", r.Param("user"))
	if err != nil {
		return c.memberRefuse(r, err)
	}
	return c.memberRender(r, http.StatusOK, memberView{link: r.origin() + path})
}

func (c *Console) memberResetTOTP(r *request) error {
	u, err := c.Auth.ResetTOTP(r.ctx, r.principal, "", r.Param("user"))
	if err != nil {
		return c.memberRefuse(r, err)
	}
	return r.done(membersPath, u.Email+" can now sign in with the password alone, and set up two-step sign-in again.")
}

func (c *Console) memberRemove(r *request) error {
	if err := c.Auth.RemoveUser(r.ctx, r.principal, "", r.Param("user")); err != nil {
		return c.memberRefuse(r, err)
	}
	if r.Param("user") == r.user.ID {
		return c.logout(r)
	}
	return r.done(membersPath, "The member is removed and signed out.")
}
