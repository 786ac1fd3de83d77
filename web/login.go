package web

import (
	"net/http"
	"regexp"
	"time"

	"github.com/labstack/echo/v4"

	"peerlens/auth"
	"peerlens/internal/problem"
)

const sessionCookie = "peerlens_session"

// localPath matches an address on this site. Browsers read //host and /\host as another site.
var localPath = regexp.MustCompile(`^/[a-z][[:graph:]]*$`)

type loginForm struct{ email, next, failure string }

func showLogin(e echo.Context) error {
	return render(e, http.StatusOK, loginPage(soloFrame(e, "Sign in"), loginForm{next: e.QueryParam("next")}))
}

func (c *Console) login(e echo.Context) error {
	form := loginForm{email: e.FormValue("email"), next: e.FormValue("next")}
	token, err := c.Auth.Login(e.Request().Context(), form.email, e.Request().PostFormValue("password"))
	if err != nil {
		p := problem.From(err)
		if p.Status >= http.StatusInternalServerError {
			return err
		}
		form.failure = p.Detail
		return render(e, p.Status, loginPage(soloFrame(e, "Sign in"), form))
	}
	setSession(e, token, int(auth.SessionLifetime/time.Second))
	if !localPath.MatchString(form.next) {
		form.next = "/"
	}
	return e.Redirect(http.StatusSeeOther, form.next)
}

func (c *Console) logout(e echo.Context) error {
	if err := c.Auth.Logout(e.Request().Context(), cookie(e, sessionCookie)); err != nil {
		return err
	}
	setSession(e, "", -1)
	return e.Redirect(http.StatusSeeOther, "/login")
}

func setSession(e echo.Context, token string, seconds int) {
	e.SetCookie(&http.Cookie{
		Name: sessionCookie, Value: token, Path: "/", MaxAge: seconds,
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: e.Scheme() == "https",
	})
}
