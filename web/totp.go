package web

import (
	"bytes"
	"image/png"
	"net/http"
)

// totpPixels is twice the QR code's width on the page, to keep it sharp.
const totpPixels = 400

func (c *Console) totpShow(r *request) error { return c.totpRender(r, http.StatusOK, "") }

func (c *Console) totpRender(r *request, status int, failure string) error {
	if r.user.TOTP {
		return r.Redirect(http.StatusSeeOther, accountPath)
	}
	key, err := c.Auth.OfferTOTP(r.ctx, r.principal)
	if err != nil {
		return err
	}
	return r.page(status, "Set up two-step sign-in", totpPage(r.user, key.Secret(), failure))
}

func (c *Console) totpPicture(r *request) error {
	key, err := c.Auth.OfferTOTP(r.ctx, r.principal)
	if err != nil {
		return err
	}
	picture, err := key.Image(totpPixels, totpPixels)
	if err != nil {
		return err
	}
	var file bytes.Buffer
	if err := png.Encode(&file, picture); err != nil {
		return err
	}
	return r.Blob(http.StatusOK, "image/png", file.Bytes())
}

func (c *Console) totpEnable(r *request) error {
	codes, err := c.Auth.EnableTOTP(r.ctx, r.principal, accountPassword(r), r.Request().PostFormValue("code"))
	if p := correctable(err); p != nil {
		return c.totpRender(r, p.Status, p.Detail)
	} else if err != nil {
		return err
	}
	return r.page(http.StatusOK, "Recovery codes", totpCodesPage("Two-step sign-in is on.", codes, "/"))
}

func (c *Console) totpRenewCodes(r *request) error {
	codes, err := c.Auth.RenewRecoveryCodes(r.ctx, r.principal, accountPassword(r))
	if err != nil {
		return c.totpRefuse(r, err)
	}
	return r.page(http.StatusOK, "Recovery codes", totpCodesPage("Your earlier recovery codes no longer work.", codes, accountPath))
}

func (c *Console) totpDisable(r *request) error {
	if err := c.Auth.DisableTOTP(r.ctx, r.principal, accountPassword(r)); err != nil {
		return c.totpRefuse(r, err)
	}
	return r.done(accountPath, "Two-step sign-in is off.")
}

func (c *Console) totpRefuse(r *request, err error) error {
	if p := correctable(err); p != nil {
		return c.accountRender(r, p.Status, accountView{totpFailure: p.Detail})
	}
	return err
}
