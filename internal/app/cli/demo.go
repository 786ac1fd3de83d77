package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"peerlens/internal/app"
	"peerlens/internal/app/demo"
)

const demoWelcome = `
The demo is ready. You are %[1]s, one of a dozen partners.

  Console   %[2]s
  E-mail    %[3]s
  Password  %[4]s

The platform's staff have the same password. As their code, give a recovery code (each works once),
or add the secret to an authenticator app.
%[10]s
Ask the API for the top searches:

  curl %[2]s/v1/projects/%[5]s/query -H 'Authorization: Bearer %[6]s' -H 'Content-Type: application/json' -d '{"period":"30d","metrics":["searches","ctr"],"dimensions":["query"],"limit":5}'

  Write key  %[7]s
  Admin key  %[8]s

%[9]s

`

type demoCommand struct{ app.ServeOptions }

func (c *demoCommand) Run(e *env, parsed *kong.Context) error {
	if o := e.options; o.ClickHouse != "" || o.Database != "" || len(o.Kafka) > 0 {
		return errors.New("the demo has stores of its own, so that invented events stay out of yours: leave out --clickhouse, --database and --kafka")
	}
	farewell := "Ctrl-C stops it. Its data stays in " + e.options.Data + ", where `peerlens serve` can open it again."
	if !chosen(parsed, "data") {
		dir, err := os.MkdirTemp("", "peerlens-demo-")
		if err != nil {
			return err
		}
		e.options.Data, e.opened = dir, append(e.opened, temporaryFolder(dir))
		farewell = "Ctrl-C stops it and removes its data, which is in " + dir + "."
	}
	if !chosen(parsed, "log-level") {
		// A line for each question would soon scroll the login away.
		e.options.Log = slog.New(slog.NewJSONHandler(e.stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	}
	a, err := e.app()
	if err != nil {
		return err
	}
	server, err := a.Serve(c.ServeOptions)
	if err != nil {
		return err
	}
	fmt.Fprintln(e.stderr, "Generating six months of traffic...")
	d := &demo.Demo{Auth: a.Auth, Tenancy: a.Tenancy, Pipeline: a.Pipeline, Registry: a.Registry, Star: a.Star, Bulk: a.Bulk, Reports: a.Reports, Levels: a.ServiceLevels, Log: a.Log}
	access, err := d.Seed(e.ctx)
	if err != nil {
		return err
	}
	a.Go(d.Flow)
	fmt.Fprintf(e.stdout, demoWelcome, access.Partner, server.URL, access.Email, access.Password,
		access.ProjectID, access.ReadKey, access.WriteKey, access.AdminKey, farewell, demoStaff(access.Staff))
	return server.Wait(e.ctx)
}

func demoStaff(logins []demo.StaffLogin) string {
	var text strings.Builder
	for _, login := range logins {
		fmt.Fprintf(&text, "\n  Staff     %s\n  Codes     %s\n  Secret    %s\n", login.Email, strings.Join(login.RecoveryCodes[:3], "  "), login.Secret)
	}
	return text.String()
}

// chosen reports whether a flag or its variable was given, rather than left at its default.
func chosen(parsed *kong.Context, flag string) bool {
	return os.Getenv("PEERLENS_"+strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))) != "" ||
		slices.ContainsFunc(parsed.Path, func(p *kong.Path) bool { return p.Flag != nil && p.Flag.Name == flag })
}

// temporaryFolder is removed when it is closed.
type temporaryFolder string

func (f temporaryFolder) Close() error { return os.RemoveAll(string(f)) }
