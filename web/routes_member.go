package web

import (
	"github.com/labstack/echo/v4"

	"peerlens/auth"
)

const (
	membersPath = "/members"
	accountPath = "/account"
	// totpPath and what is under it are the only pages of staff who have no second factor.
	totpPath = accountPath + "/two-step"
)

func (c *Console) memberRoutes() []route {
	const member = membersPath + "/:user"
	return []route{
		{get, membersPath, auth.ManageMembers, c.memberList, navEntry{"Settings", "Members", "users"}},
		{post, membersPath, auth.ManageMembers, c.memberInvite, navEntry{}},
		{post, membersPath + "/invitations/:invitation/revoke", auth.ManageMembers, c.memberUninvite, navEntry{}},
		{get, member, auth.ManageMembers, c.memberShow, navEntry{}},
		{post, member + "/role", auth.ManageMembers, c.memberSetRole, navEntry{}},
		{post, member + "/reset-link", auth.ManageMembers, c.memberResetLink, navEntry{}},
		{post, member + "/reset-two-step", auth.ManageMembers, c.memberResetTOTP, navEntry{}},
		{post, member + "/remove", auth.ManageMembers, c.memberRemove, navEntry{}},

		{get, accountPath, auth.ManageAccount, c.accountShow, navEntry{"Settings", "Your account", "shield"}},
		{post, accountPath + "/password", auth.ManageAccount, c.accountChangePassword, navEntry{}},
		{post, accountPath + "/sign-out", auth.ManageAccount, c.accountSignOut, navEntry{}},
		{get, totpPath, auth.SetUpTOTP, c.totpShow, navEntry{}},
		{get, totpPath + "/qr", auth.SetUpTOTP, c.totpPicture, navEntry{}},
		{post, totpPath, auth.SetUpTOTP, c.totpEnable, navEntry{}},
		{post, totpPath + "/codes", auth.ManageAccount, c.totpRenewCodes, navEntry{}},
		{post, totpPath + "/off", auth.ManageAccount, c.totpDisable, navEntry{}},
	}
}

// mountSignIn adds the pages that need no session.
func (c *Console) mountSignIn(e *echo.Echo, page []echo.MiddlewareFunc) {
	e.GET("/login", showLogin, page...)
	e.POST("/login", c.login, page...)
	e.GET(loginCodePath, showLoginCode, page...)
	e.POST(loginCodePath, c.loginCode, page...)
	e.POST("/logout", c.logout, page...)
	e.GET(auth.LinkPath, c.inviteShow, page...)
	e.POST(auth.LinkPath, c.inviteSetPassword, page...)
}
