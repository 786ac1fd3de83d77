package account

import (
	"net/http"
	"time"

	"peerlens/auth"
	"peerlens/internal/core/problem"
	"peerlens/web/internal/page"
)

const (
	// ProviderPath goes on with the name of an OpenID provider.
	ProviderPath = "/login/with/"
	// ForgotPath is the page that mails a reset link.
	ForgotPath  = "/login/forgot"
	forgotTitle = "Reset your password"
	// tripCookie ties a provider's answer to the browser that went there.
	tripCookie = "peerlens_trip"
)

func OpenSignInLink(r *page.Request) error {
	token, err := r.Auth.OpenSignInLink(r.Ctx, r.QueryParam("token"))
	if err != nil {
		return err
	}
	return enter(r, token, r.QueryParam("next"))
}

func BeginProvider(r *page.Request) error {
	name := r.Param("provider")
	address, keep, err := r.Auth.BeginProvider(r.Ctx, name, r.Origin()+ProviderPath+name+"/back", r.QueryParam("next"), r.QueryParam("invitation"))
	if err != nil {
		return err
	}
	setLoginCookie(r, tripCookie, keep, auth.ProviderWait)
	return r.Redirect(http.StatusSeeOther, address)
}

func FinishProvider(r *page.Request) error {
	setLoginCookie(r, tripCookie, "", -time.Second)
	token, next, err := r.Auth.FinishProvider(r.Ctx, r.Param("provider"), page.Cookie(r, tripCookie), r.QueryParams())
	if err == nil {
		return enter(r, token, next)
	}
	if cause := problem.From(err).Cause; cause != nil {
		r.Log.Warn("console.provider", "provider", r.Param("provider"), "error", cause)
	}
	return newLoginForm(r, "", next).refuse(r, err, "Sign in", loginPage)
}

func ShowForgot(r *page.Request) error {
	if !r.Auth.SendsMail() {
		return problem.NotFound("page")
	}
	return r.Whole(http.StatusOK, forgotPage(page.SoloFrame(r, forgotTitle), loginForm{}))
}

func Forgot(r *page.Request) error {
	form := newLoginForm(r, r.FormValue("email"), "")
	if err := r.Auth.ForgotPassword(r.Ctx, form.email); err != nil && form.mails {
		return form.refuse(r, err, forgotTitle, forgotPage)
	} else if err != nil {
		return err
	}
	return r.Done("/login", "If this address has a password here, a link to choose a new one is on its way. It works for an hour.")
}

// Switch does nothing for a session that is there already, as it is at a second click.
func Switch(r *page.Request) error {
	if to := r.FormValue("tenant"); to != r.Tenant.ID {
		if err := r.Auth.Switch(r.Ctx, r.Principal, to); err != nil {
			return err
		}
	}
	return r.Redirect(http.StatusSeeOther, "/")
}
