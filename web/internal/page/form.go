package page

import (
	"encoding/base64"
	"net/http"
	"strconv"

	"peerlens/internal/core/problem"
)

// noticeCookie carries a sentence from an action to the page that follows it.
const noticeCookie = "peerlens_notice"

// Done ends an action that worked: it goes to path, which shows the sentence once. The sentence holds no secret.
func (r *Request) Done(path, sentence string) error {
	r.SetCookie(&http.Cookie{
		Name: noticeCookie, Value: base64.RawURLEncoding.EncodeToString([]byte(sentence)),
		Path: "/", MaxAge: 60, HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: r.Scheme() == "https",
	})
	return r.Redirect(http.StatusSeeOther, path)
}

// TakeNotice returns the last action's sentence, and forgets it.
func (r *Request) TakeNotice() string {
	sentence, _ := base64.RawURLEncoding.DecodeString(Cookie(r, noticeCookie))
	if len(sentence) > 0 {
		r.SetCookie(&http.Cookie{Name: noticeCookie, Path: "/", MaxAge: -1})
	}
	return string(sentence)
}

// Correctable returns the problem if the reader can put it right in the form, which should then be shown again
// with the sentence and what was typed. For any other error it returns nil.
func Correctable(err error) *problem.Error {
	if err == nil {
		return nil
	}
	switch p := problem.From(err); p.Status {
	case http.StatusBadRequest, http.StatusConflict, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return InWords(p)
	}
	return nil
}

// StatusOf is the status of a page whose form may have been refused.
func StatusOf(refused *problem.Error) int {
	if refused != nil {
		return refused.Status
	}
	return http.StatusOK
}

// ReasonOf is the sentence of a form that may have been refused.
func ReasonOf(refused *problem.Error) string {
	if refused != nil {
		return refused.Detail
	}
	return ""
}

// Changed returns what was typed in a field, or nil if that is what the form was drawn with. A page that has been
// open for a while then undoes nobody else's change. The form has Was for the field.
func (r *Request) Changed(name string) *string {
	typed, sent := r.FormValue(name), r.Request().Form
	if !sent.Has(name) || sent.Has(wasPrefix+name) && sent.Get(wasPrefix+name) == typed {
		return nil
	}
	return &typed
}

// Toggled is Changed for a checkbox, whose Was is true or false.
func (r *Request) Toggled(name string) bool {
	return r.FormValue(wasPrefix+name) != strconv.FormatBool(r.FormValue(name) != "")
}

const wasPrefix = "was_"

// was returns a field's saved value as the reader first saw it.
func (r *Request) was(name, saved string) string {
	if sent := r.Request().PostForm; sent.Has(wasPrefix + name) {
		return sent.Get(wasPrefix + name)
	}
	return saved
}
