package web

import (
	"net/http"
	"time"
)

// accountView is the account page. A refusal shows in the card whose form it answers.
type accountView struct {
	codesLeft                    int
	passwordFailure, totpFailure string
}

func (c *Console) accountShow(r *request) error {
	return c.accountRender(r, http.StatusOK, accountView{})
}

func (c *Console) accountRender(r *request, status int, v accountView) (err error) {
	if v.codesLeft, err = c.Auth.RecoveryCodesLeft(r.ctx, r.principal); err != nil {
		return err
	}
	return r.page(status, "Your account", accountPage(r.user, v))
}

func (c *Console) accountChangePassword(r *request) error {
	password, err := accountNewPassword(r)
	if err == nil {
		err = c.Auth.ChangePassword(r.ctx, r.principal, accountPassword(r), password)
	}
	if p := correctable(err); p != nil {
		return c.accountRender(r, p.Status, accountView{passwordFailure: p.Detail})
	} else if err != nil {
		return err
	}
	if err := c.rememberDevice(r, r.user); err != nil {
		return err
	}
	return r.done(accountPath, "Your password is changed, and your other browsers are signed out.")
}

func (c *Console) accountSignOut(r *request) error {
	if err := c.Auth.LogoutEverywhere(r.ctx, r.principal); err != nil {
		return err
	}
	setLoginCookie(r, sessionCookie, "", -time.Second)
	return r.Redirect(http.StatusSeeOther, "/login")
}

// accountPassword reads accountPasswordField.
func accountPassword(r *request) string { return r.Request().PostFormValue("password") }
