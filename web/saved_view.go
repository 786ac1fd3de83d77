package web

import (
	"net/http"
	"net/url"
	"strings"
)

// savedViewForm is the form that saves a page, with the reason why it was refused, if it was.
type savedViewForm struct{ name, page, refusal string }

// savedViewHere is the form for the page that the request is for.
func savedViewHere(r *request) savedViewForm {
	address := url.URL{Path: strings.TrimPrefix(r.Request().URL.Path, r.at("")), RawQuery: r.Request().URL.Query().Encode()}
	return savedViewForm{page: address.String()}
}

func (c *Console) showSavedViews(r *request) error {
	return c.savedViewsPage(r, http.StatusOK, savedViewForm{})
}

func (c *Console) savedViewsPage(r *request, status int, form savedViewForm) error {
	views, err := c.Tenancy.SavedViews(r.ctx, r.principal, r.project.ID)
	if err != nil {
		return err
	}
	return r.page(status, "Saved views", savedViews(r, views, form))
}

func (c *Console) saveView(r *request) error {
	form := savedViewForm{name: r.FormValue("name"), page: r.FormValue("page")}
	saved, err := c.Tenancy.SaveView(r.ctx, r.principal, r.project.ID, form.name, form.page)
	if p := correctable(err); p != nil {
		form.refusal = p.Detail
		return c.savedViewsPage(r, p.Status, form)
	}
	if err != nil {
		return err
	}
	return r.done(r.at(saved.Page), "The view is saved for everyone on your team.")
}

func (c *Console) deleteSavedView(r *request) error {
	if err := c.Tenancy.DeleteView(r.ctx, r.principal, r.project.ID, r.Param("view")); err != nil {
		return err
	}
	return r.done(r.at("/views"), "The view is deleted.")
}
