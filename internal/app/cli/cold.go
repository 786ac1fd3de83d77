package cli

import (
	"cmp"
	"errors"
	"fmt"

	"peerlens/auth"
	"peerlens/internal/control/store"
	"peerlens/internal/warehouse/cold"
	"peerlens/internal/warehouse/writer"
)

type coldCommands struct {
	Cold struct {
		Status coldStatus `cmd:"" help:"List the months that are cold, as they were last seen."`
		Move   coldMove   `cmd:"" help:"Move the months that are due now. A server does so by itself."`
		Use    coldUse    `cmd:"" help:"Name the cold volume of your own ClickHouse, or end a recall."`
		Recall coldRecall `cmd:"" help:"Bring a server's cold months back to its disk, and keep them there."`
		Adopt  coldAdopt  `cmd:"" help:"Give the cold months to this data folder, after you have moved it or put a copy in its place."`
	} `cmd:"" help:"Keep old months in a bucket."`
}

type coldStatus struct{ outputFlag }

func (c *coldStatus) Run(e *env) error {
	if err := e.options.RequireInstallation(); err != nil {
		return err
	}
	control, err := e.control()
	if err != nil {
		return err
	}
	return c.printCold(e, control.DB)
}

func (o outputFlag) printCold(e *env, db *store.DB) error {
	statuses, err := cold.Statuses(e.ctx, db)
	if err != nil {
		return err
	}
	rows, notes := [][]string{{"PLACEMENT", "MONTH", "COLD EVENTS", "COLD MB", "LOCAL EVENTS"}}, [][]string{}
	for _, s := range statuses {
		for _, m := range s.Months.V {
			rows = append(rows, []string{s.Placement, m.Month, fmt.Sprint(m.ColdEvents), fmt.Sprintf("%.1f", float64(m.ColdBytes)/(1<<20)), fmt.Sprint(m.LocalEvents)})
		}
		note := func(applies bool, format string, args ...any) {
			if applies {
				notes = append(notes, []string{s.Placement + ": " + fmt.Sprintf(format, args...)})
			}
		}
		note(s.Policy != "", "its cold storage is the volume %s of the policy %s.", s.Volume, s.Policy)
		note(s.Recalled, "its months have been recalled, and none moves until 'peerlens cold use'.")
		note(s.Outage != "", "its cold months cannot be read: %s", s.Outage)
		note(s.Failure != "", "the last try at moving months failed: %s", s.Failure)
	}
	if len(rows) == 1 {
		rows = [][]string{{"No month is cold."}}
	}
	return o.print(e, map[string]any{"placements": statuses}, append(rows, notes...))
}

type coldMove struct{ outputFlag }

func (c *coldMove) Run(e *env) error {
	a, err := e.app()
	if err != nil {
		return err
	}
	var anywhere bool
	if err := a.Placements.Each(e.ctx, func(placement string) error {
		setting, err := cold.SettingOf(e.ctx, a.Placements, placement)
		anywhere = anywhere || setting.Policy != ""
		return cmp.Or(err, a.Cold().Move(e.ctx, placement))
	}); err != nil {
		return err
	}
	if !anywhere {
		return errors.New("there is no cold storage; give --cold-bucket or, on your own ClickHouse, run 'peerlens cold use'")
	}
	return c.printCold(e, a.DB)
}

type coldUse struct {
	Placement string `arg:"" help:"The placement that names the server, such as main."`
	Policy    string `and:"volume" placeholder:"NAME" help:"A storage policy of that server's."`
	Volume    string `and:"volume" placeholder:"NAME" help:"The policy's volume in the bucket."`
	outputFlag
}

func (c *coldUse) Run(e *env) error {
	a, err := e.app()
	if err != nil {
		return err
	}
	if err := a.Moves.UseCold(e.ctx, auth.Command(), c.Placement, writer.Volume{Policy: c.Policy, Name: c.Volume}); err != nil {
		return err
	}
	return c.printCold(e, a.DB)
}

type coldRecall struct {
	Placement string `arg:"" help:"The placement that names the server, such as main."`
	outputFlag
}

func (c *coldRecall) Run(e *env) error {
	a, err := e.app()
	if err != nil {
		return err
	}
	if err := a.Moves.RecallCold(e.ctx, auth.Command(), c.Placement); err != nil {
		return err
	}
	names, err := a.Moves.OnServer(e.ctx, c.Placement)
	for i := 0; err == nil && i < len(names); i++ {
		err = a.Cold().Move(e.ctx, names[i])
	}
	if err == nil {
		err = a.Cold().AwaitEmpty(e.ctx, c.Placement)
	}
	if err != nil {
		return fmt.Errorf("the recall has not ended; a server or the same command goes on with it: %w", err)
	}
	return c.printCold(e, a.DB)
}

type coldAdopt struct{}

func (coldAdopt) Run(e *env) error {
	if err := e.options.RequireInstallation(); err != nil {
		return err
	}
	if err := e.options.AdoptBucket(e.ctx); err != nil {
		return err
	}
	_, err := fmt.Fprintln(e.stdout, "This data folder may now use the bucket. Start no other copy of it.")
	return err
}
