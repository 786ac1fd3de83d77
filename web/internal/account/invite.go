package account

import (
	"net/http"
	"net/url"
	"time"

	"peerlens/auth"
	"peerlens/internal/core/problem"
	"peerlens/web/internal/page"
	"peerlens/web/ui"
)

// inviteForm sets a password by a one-time link, which is an invitation or a reset.
type inviteForm struct {
	link           auth.Link
	token, failure string
	// providers accept an invitation too.
	providers []ui.Link
}

func InviteShow(r *page.Request) error { return inviteRender(r, http.StatusOK, "") }

func inviteRender(r *page.Request, status int, failure string) (err error) {
	form := inviteForm{token: r.FormValue("token"), failure: failure}
	if form.link, err = r.Auth.PeekLink(r.Ctx, form.token); err != nil {
		return err
	}
	if form.link.UserID != "" {
		return r.Whole(status, invitePage(page.SoloFrame(r, "Choose a new password"), form))
	}
	for _, offer := range r.Auth.Offers() {
		form.providers = append(form.providers, ui.Link{Label: "Join with " + offer.Label, Href: ProviderPath + offer.Name + "?invitation=" + form.link.ID})
	}
	return r.Whole(status, invitePage(page.SoloFrame(r, "Accept your invitation"), form))
}

// InviteSetPassword ends at the login form, so that a link never stands in for a second factor.
func InviteSetPassword(r *page.Request) error {
	var user auth.User
	password, err := newPassword(r)
	notice := "Your password is set. Sign in with it."
	if present := accountPassword(r); present != "" {
		password, notice = present, "You have joined. Sign in with your password."
	}
	if err == nil {
		user, err = r.Auth.UseLink(r.Ctx, r.FormValue("token"), password, r.FormValue("code"))
	}
	if p := page.Correctable(err); p != nil {
		return inviteRender(r, p.Status, p.Detail)
	} else if err != nil {
		return err
	}
	if err := rememberDevice(r, user); err != nil {
		return err
	}
	setLoginCookie(r, emailCookie, url.QueryEscape(user.Email), time.Minute)
	return r.Done("/login", notice)
}

// newPassword reads the fields of newPasswordFields.
func newPassword(r *page.Request) (string, error) {
	password := r.Request().PostFormValue("new")
	if password != r.Request().PostFormValue("repeat") {
		return "", problem.Invalid("The two new passwords differ.")
	}
	return password, nil
}
