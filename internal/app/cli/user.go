package cli

import (
	"bufio"
	"crypto/rand"
	"errors"
	"strconv"

	"peerlens/auth"
	"peerlens/internal/app"
)

type userCommands struct {
	Create      userCreate      `cmd:"" help:"Add a member to a tenant."`
	Invite      userInvite      `cmd:"" help:"Print a one-time link that adds a member to a tenant."`
	List        userList        `cmd:"" help:"List a tenant's members."`
	SetRole     userSetRole     `cmd:"" help:"Change the role of a member or of staff."`
	SetPassword userSetPassword `cmd:"" help:"Replace the password of a member or of staff, and end their sessions."`
	ResetLink   userResetLink   `cmd:"" help:"Print a one-time link that sets the password of a member or of staff."`
	ResetTOTP   userResetTOTP   `cmd:"" name:"reset-totp" help:"Take away the lost second factor of a member or of staff, and end their sessions."`
	Remove      userRemove      `cmd:"" help:"Remove a member or staff, and end their sessions."`
}

type emailFlag struct {
	Email string `required:"" help:"The user's e-mail address."`
}

// userFlags name a user that exists.
type userFlags struct {
	emailFlag
	Tenant string `placeholder:"ID" help:"The tenant's id, or staff, if the address has several users."`
}

// find opens the control database and returns the user.
func (f userFlags) find(e *env) (*app.Control, auth.User, error) {
	control, err := e.control()
	if err != nil {
		return nil, auth.User{}, err
	}
	u, err := control.Auth.UserByEmail(e.ctx, auth.Command(), f.Email, f.Tenant)
	return control, u, err
}

// passwordFlags choose where a password comes from. It is never a flag's value, which other local users can see.
type passwordFlags struct {
	PasswordStdin bool `xor:"password" help:"Read the password from the first line of standard input. By default one is generated and printed once."`
	outputFlag
}

// withPassword gives a password to set, and prints the user, with the password if it was generated.
func (f passwordFlags) withPassword(e *env, set func(password string) (auth.User, error)) (err error) {
	var result struct {
		auth.User
		Password string `json:"password,omitempty"`
	}
	password := rand.Text()
	if f.PasswordStdin {
		lines := bufio.NewScanner(e.stdin)
		if !lines.Scan() && lines.Err() != nil {
			return lines.Err()
		}
		if password = lines.Text(); password == "" {
			return errors.New("standard input has no password on its first line")
		}
	}
	if result.User, err = set(password); err != nil {
		return err
	}
	rows := [][]string{{"ID", result.ID}, {"E-mail", result.Email}, {"Role", string(result.Role)}}
	if !f.PasswordStdin {
		result.Password = password
		rows = append(rows, []string{"Password", password}, []string{"Keep the password now; it is not shown again."})
	}
	if result.TenantID == "" && !result.TOTP {
		rows = append(rows, []string{"Sign in at /login with an authenticator app at hand: staff set up a second factor first."})
	}
	return f.print(e, result, rows)
}

type userCreate struct {
	tenantFlag
	emailFlag
	Role auth.Role `required:"" enum:"owner,admin,analyst" help:"One of ${enum}."`
	newUserFlags
}

func (c *userCreate) Run(e *env) error {
	return createUser(e, c.newUserFlags, auth.NewUser{TenantID: c.Tenant, Email: c.Email, Role: c.Role})
}

type newUserFlags struct {
	passwordFlags
	NoPassword bool `xor:"password" help:"Give the user none: it comes in by a sign-in link or an OpenID provider."`
}

func createUser(e *env, f newUserFlags, n auth.NewUser) error {
	control, err := e.control()
	if err != nil {
		return err
	}
	if f.NoPassword {
		u, err := control.Auth.CreateUser(e.ctx, auth.Command(), n)
		if err != nil {
			return err
		}
		return f.print(e, u, userRows(u))
	}
	return f.withPassword(e, func(password string) (auth.User, error) {
		n.Password = password
		return control.Auth.CreateUser(e.ctx, auth.Command(), n)
	})
}

type userList struct {
	tenantFlag
	outputFlag
}

func (c *userList) Run(e *env) error { return listUsers(e, c.outputFlag, c.Tenant) }

func listUsers(e *env, out outputFlag, tenantID string) error {
	control, err := e.control()
	if err != nil {
		return err
	}
	users, err := control.Auth.ListUsers(e.ctx, auth.Command(), tenantID)
	if err != nil {
		return err
	}
	return out.print(e, users, userRows(users...))
}

type userSetRole struct {
	userFlags
	Role auth.Role `required:"" help:"For a member: owner, admin or analyst. For staff: operator, compliance or ml."`
	outputFlag
}

func (c *userSetRole) Run(e *env) error {
	control, u, err := c.find(e)
	if err != nil {
		return err
	}
	if u, err = control.Auth.SetRole(e.ctx, auth.Command(), u.TenantID, u.ID, c.Role); err != nil {
		return err
	}
	return c.print(e, u, userRows(u))
}

type userSetPassword struct {
	userFlags
	passwordFlags
}

func (c *userSetPassword) Run(e *env) error {
	control, u, err := c.find(e)
	if err != nil {
		return err
	}
	return c.withPassword(e, func(password string) (auth.User, error) {
		return control.Auth.SetPassword(e.ctx, auth.Command(), u.TenantID, u.ID, password)
	})
}

type userInvite struct {
	tenantFlag
	emailFlag
	Role auth.Role `required:"" enum:"owner,admin,analyst" help:"One of ${enum}."`
	outputFlag
}

func (c *userInvite) Run(e *env) error { return inviteUser(e, c.outputFlag, c.Tenant, c.Email, c.Role) }

func inviteUser(e *env, out outputFlag, tenantID, email string, role auth.Role) error {
	control, err := e.control()
	if err != nil {
		return err
	}
	link, err := control.Auth.Invite(e.ctx, auth.Command(), tenantID, email, role)
	if err != nil {
		return err
	}
	return printLink(e, out, link.Path, "7 days")
}

func printLink(e *env, out outputFlag, path, life string) error {
	return out.print(e, map[string]string{"path": path}, [][]string{
		{path}, {"Put the console's address in front. The link works once, within " + life + ", and is not shown again."},
	})
}

type userResetLink struct {
	userFlags
	outputFlag
}

func (c *userResetLink) Run(e *env) error {
	control, u, err := c.find(e)
	if err != nil {
		return err
	}
	path, err := control.Auth.ResetLink(e.ctx, auth.Command(), u.TenantID, u.ID)
	if err != nil {
		return err
	}
	return printLink(e, c.outputFlag, path, "24 hours")
}

type userResetTOTP struct {
	userFlags
	outputFlag
}

func (c *userResetTOTP) Run(e *env) error {
	control, u, err := c.find(e)
	if err != nil {
		return err
	}
	if u, err = control.Auth.ResetTOTP(e.ctx, auth.Command(), u.TenantID, u.ID); err != nil {
		return err
	}
	return c.print(e, u, userRows(u))
}

type userRemove struct {
	userFlags
	outputFlag
}

func (c *userRemove) Run(e *env) error {
	control, u, err := c.find(e)
	if err != nil {
		return err
	}
	if err := control.Auth.RemoveUser(e.ctx, auth.Command(), u.TenantID, u.ID); err != nil {
		return err
	}
	return c.print(e, u, [][]string{{"Removed " + u.Email + "."}})
}

func userRows(users ...auth.User) [][]string {
	rows := [][]string{{"ID", "E-MAIL", "ROLE", "TOTP", "CREATED", "LAST LOGIN"}}
	for _, u := range users {
		rows = append(rows, []string{u.ID, u.Email, string(u.Role), strconv.FormatBool(u.TOTP), timeCell(u.CreatedAt), timeCell(u.LastLoginAt)})
	}
	return rows
}
