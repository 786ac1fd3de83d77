package account

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"time"

	"github.com/a-h/templ"

	"peerlens/auth"
	"peerlens/internal/core/problem"
	"peerlens/web/internal/page"
	"peerlens/web/ui"
)

const (
	// SessionCookie holds the secret of a signed-in session.
	SessionCookie = "peerlens_session"
	// deviceCookie marks a browser where the user has signed in before. It outlasts the session.
	deviceCookie   = "peerlens_device"
	deviceLifetime = 365 * 24 * time.Hour
	// emailCookie fills in the login form once, for someone who has just set a password.
	emailCookie = "peerlens_email"

	// LoginCodePath is the page that asks for an authenticator's code, after the password.
	LoginCodePath  = "/login/code"
	loginCodeTitle = "Enter your code"
)

// localPath matches an address on this site. Browsers read //host and /\host as another site.
var localPath = regexp.MustCompile(`^/[a-z][[:graph:]]*$`)

type loginForm struct {
	email, next, notice, failure string
	// providers and mails are what the installation offers besides a password.
	providers []ui.Link
	mails     bool
}

func newLoginForm(r *page.Request, email, next string) loginForm {
	form := loginForm{email: email, next: next, mails: r.Auth.SendsMail()}
	for _, offer := range r.Auth.Offers() {
		form.providers = append(form.providers, ui.Link{Label: "Sign in with " + offer.Label, Href: leadingTo(ProviderPath+offer.Name, cmp.Or(next, "/"))})
	}
	return form
}

func ShowLogin(r *page.Request) error {
	email, _ := url.QueryUnescape(page.Cookie(r, emailCookie))
	if email != "" {
		setLoginCookie(r, emailCookie, "", -time.Second)
	}
	form := newLoginForm(r, email, r.QueryParam("next"))
	form.notice = r.TakeNotice()
	return r.Whole(http.StatusOK, loginPage(page.SoloFrame(r, "Sign in"), form))
}

func Login(r *page.Request) error {
	form := newLoginForm(r, r.FormValue("email"), r.FormValue("next"))
	token, err := r.Auth.LoginFrom(r.Ctx, page.Cookie(r, deviceCookie), form.email, r.Request().PostFormValue("password"))
	if err != nil {
		return form.refuse(r, err, "Sign in", loginPage)
	}
	return enter(r, token, form.next)
}

func ShowLoginCode(r *page.Request) error {
	return r.Whole(http.StatusOK, loginCodePage(page.SoloFrame(r, loginCodeTitle), loginForm{next: r.QueryParam("next")}))
}

func LoginCode(r *page.Request) error {
	form := newLoginForm(r, "", r.FormValue("next"))
	token, err := r.Auth.FinishLogin(r.Ctx, page.Cookie(r, SessionCookie), r.Request().PostFormValue("code"))
	switch {
	case err == nil:
		return enter(r, token, form.next)
	case problem.From(err).Status == http.StatusUnauthorized:
		return form.refuse(r, err, "Sign in", loginPage)
	}
	return form.refuse(r, err, loginCodeTitle, loginCodePage)
}

// refuse shows the form again with the reason, unless the fault is the server's.
func (f loginForm) refuse(r *page.Request, err error, title string, draw func(ui.Frame, loginForm) templ.Component) error {
	p := problem.From(err)
	if p.Status >= http.StatusInternalServerError {
		return err
	}
	f.failure = p.Detail
	return r.Whole(p.Status, draw(page.SoloFrame(r, title), f))
}

// enter gives the browser its session and goes on to next, by way of the second factor if that is still owed.
func enter(r *page.Request, token, next string) error {
	setLoginCookie(r, SessionCookie, token, auth.SessionLifetime)
	if !localPath.MatchString(next) {
		next = "/"
	}
	p, user, err := r.Auth.Session(r.Ctx, token)
	if err == nil && p.Can(auth.SetUpTOTP) { // only a password earns that
		err = rememberDevice(r, user)
	} else if errors.Is(err, auth.ErrCodeOwed) {
		next, err = leadingTo(LoginCodePath, next), nil
	}
	if err != nil {
		return err
	}
	return r.Redirect(http.StatusSeeOther, next)
}

func rememberDevice(r *page.Request, user auth.User) error {
	proof, err := r.Auth.DeviceProof(r.Ctx, user)
	if err == nil {
		setLoginCookie(r, deviceCookie, proof, deviceLifetime)
	}
	return err
}

// AskToSignIn goes to the step of signing in that the session's error calls for, and from there back again.
func AskToSignIn(r *page.Request, why error) error {
	step := "/login"
	if errors.Is(why, auth.ErrCodeOwed) {
		step = LoginCodePath
	}
	if r.Request().Method == http.MethodGet {
		step = leadingTo(step, r.Request().URL.RequestURI())
	}
	return r.Redirect(http.StatusSeeOther, step)
}

func leadingTo(step, next string) string {
	if next == "/" {
		return step
	}
	return step + "?next=" + url.QueryEscape(next)
}

func Logout(r *page.Request) error {
	if err := r.Auth.Logout(r.Ctx, page.Cookie(r, SessionCookie)); err != nil {
		return err
	}
	setLoginCookie(r, SessionCookie, "", -time.Second)
	return r.Redirect(http.StatusSeeOther, "/login")
}

func setLoginCookie(r *page.Request, name, value string, life time.Duration) {
	r.SetCookie(&http.Cookie{
		Name: name, Value: value, Path: "/", MaxAge: int(life / time.Second),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: r.Scheme() == "https",
	})
}
