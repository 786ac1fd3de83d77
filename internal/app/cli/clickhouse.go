package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"peerlens/internal/app"
	"peerlens/internal/warehouse/placements"
	"peerlens/internal/warehouse/writer"
)

type clickhouseCommands struct {
	ClickHouseServer struct {
		Grants clickhouseGrants `cmd:"" help:"Print or apply the users, grants and row policies that a server needs."`
	} `cmd:"" name:"clickhouse" help:"Prepare your own ClickHouse."`
}

type clickhouseGrants struct {
	URL            string `name:"url" placeholder:"URL" help:"The writer's URL for a new placement. By default it is --clickhouse."`
	XML            bool   `name:"xml" help:"Print a file for the server's users.d, instead of SQL."`
	Cluster        string `placeholder:"NAME" help:"Run each statement ON CLUSTER."`
	ExistingWriter bool   `help:"Leave the URL's user and its grants as they are."`
	Cold           bool   `help:"Add the writer's rights for cold storage."`
	Apply          bool   `help:"Run the statements, instead of printing them."`
	AdminUser      string `placeholder:"NAME" help:"Who runs them. By default the URL's user does, and is left as it is."`
	AdminPassword  string `placeholder:"TEXT" help:"That user's password. Give it as the variable, which other users cannot see."`
}

func (c *clickhouseGrants) Run(e *env) error {
	server := writer.Endpoint{URL: cmp.Or(c.URL, e.options.ClickHouse)}
	switch {
	case server.URL == "":
		return errors.New("name the server with --clickhouse or --url; the built-in engine has its users already")
	case c.XML && (c.Apply || c.Cluster != ""):
		return errors.New("--xml prints a file for you to put on each server, so it goes with neither --apply nor --cluster")
	}
	keys, err := app.ReadKeys(e.ctx, e.options)
	if err != nil {
		return err
	}
	access, err := placements.Access(keys, server)
	if err != nil {
		return err
	}
	access.Cold = c.Cold
	admin := cmp.Or(c.AdminUser, access.Writer.User)
	access.WriterExists = c.ExistingWriter || access.Writer.User == "default" || c.Apply && admin == access.Writer.User
	if err := access.Check(); err != nil {
		return err
	}
	// A mistyped --data makes a new secret, whose passwords would lock the real installation out.
	_, _ = fmt.Fprintf(e.stderr, "The readers' passwords come from the secret in %s.\n", e.options.Data)
	if c.XML {
		text, err := access.XML()
		if err == nil {
			_, err = fmt.Fprint(e.stdout, text)
		}
		return err
	}
	statements, err := access.SQL(c.Cluster)
	if err != nil {
		return err
	}
	if c.Apply {
		return c.apply(e, server, statements)
	}
	_, err = fmt.Fprintln(e.stdout, strings.Join(statements, ";\n\n")+";")
	return err
}

// apply runs the statements on each server in the URL, or on the first if that passes them on to a cluster.
func (c *clickhouseGrants) apply(e *env, server writer.Endpoint, statements []string) error {
	hosts, err := server.Hosts()
	if err != nil {
		return err
	}
	if c.Cluster != "" {
		hosts = hosts[:1]
	}
	if c.AdminUser != "" {
		server = server.As(c.AdminUser, c.AdminPassword)
	}
	for _, host := range hosts {
		err := writer.Administer(e.ctx, server.At(host), statements)
		if errors.Is(err, writer.ErrUsersInFiles) {
			return fmt.Errorf("%s: %w; use --xml, or --existing-writer if only the writer is in a file", host, err)
		} else if err != nil {
			return fmt.Errorf("%s: %w; the same command can be run again, and --admin-user names a user who may manage users", host, err)
		}
		if _, err := fmt.Fprintf(e.stdout, "Ran %d statements on %s.\n", len(statements), host); err != nil {
			return err
		}
	}
	return nil
}
