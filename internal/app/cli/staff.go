package cli

import (
	"github.com/alecthomas/kong"

	"peerlens/auth"
	"peerlens/internal/app"
)

type staffCommands struct {
	User struct {
		Create staffUserCreate `cmd:"" help:"Add a member of staff."`
		Invite staffUserInvite `cmd:"" help:"Print a one-time link that adds a member of staff."`
		List   staffUserList   `cmd:"" help:"List the staff."`
	} `cmd:"" help:"Manage staff logins. The 'user' commands change and remove them."`
	Key staffKeyCommands `cmd:"" help:"Manage staff keys."`
}

type staffRoleFlag struct {
	Role auth.Role `required:"" enum:"operator,compliance,ml" help:"One of ${enum}."`
}

type staffUserCreate struct {
	emailFlag
	staffRoleFlag
	newUserFlags
}

func (c *staffUserCreate) Run(e *env) error {
	return createUser(e, c.newUserFlags, auth.NewUser{Email: c.Email, Role: c.Role})
}

type staffUserInvite struct {
	emailFlag
	staffRoleFlag
	outputFlag
}

func (c *staffUserInvite) Run(e *env) error { return inviteUser(e, c.outputFlag, "", c.Email, c.Role) }

type staffUserList struct{ outputFlag }

func (c *staffUserList) Run(e *env) error { return listUsers(e, c.outputFlag, "") }

type staffKeyCommands struct {
	Create staffKeyCreate `cmd:"" help:"Make a staff key, and print it once."`
	keyUpkeep
}

// AfterApply gives the subcommands the staff's keys to work on.
func (*staffKeyCommands) AfterApply(k *kong.Context) error {
	k.Bind(keyOwner(func(e *env) (*app.Control, auth.Principal, error) {
		control, err := e.control()
		return control, auth.Command(), err
	}))
	return nil
}

type staffKeyCreate struct {
	Role    auth.Role `required:"" enum:"operator,compliance,ml,ingest" help:"One of ${enum}. An ml key makes training sets, and an ingest key sends events for every tenant."`
	Name    string    `help:"What the key is for."`
	Surface string    `help:"The surface_id of every event sent with an ingest key."`
	Signed  bool      `help:"Make every request with an ingest key need a signature, and print its signing secret once."`
	outputFlag
}

func (c *staffKeyCreate) Run(e *env, owner keyOwner) error {
	return createKey(e, owner, c.outputFlag, auth.NewKey{Role: c.Role, Name: c.Name, Surface: c.Surface, Signed: c.Signed})
}
