package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"time"

	"peerlens/auth"
	"peerlens/internal/core/problem"
	"peerlens/internal/core/secrets"
	"peerlens/internal/warehouse/cold"
	"peerlens/internal/warehouse/engine"
	"peerlens/internal/warehouse/engine/bucket"
	"peerlens/internal/warehouse/placements"
	"peerlens/internal/warehouse/writer"
)

// EngineDatabase is the name of the built-in engine's database.
const EngineDatabase = "peerlens"

// startPatience is how long a start waits for a warehouse that it can do without.
const startPatience = 15 * time.Second

const maxColdAfter = 1200

// openPlacements finds the placement main, which is the operator's own ClickHouse or else the engine, which it starts.
// Once main has been removed there is neither, and every placement has its address in the control database.
func (a *App) openPlacements(ctx context.Context) error {
	config := placements.Config{DB: a.DB, Keys: a.Keys, Log: a.Log, Installation: a.installation()}
	config.Main = writer.Endpoint{URL: a.ClickHouse, Replicated: a.ClickHouseReplicated}
	_, err := placements.Find(ctx, a.DB, placements.Main)
	switch removed := err != nil && problem.From(err).Status == http.StatusNotFound; {
	case removed && a.ClickHouse != "":
		return errors.New("--clickhouse names the placement main, which has been removed; leave it out")
	case a.ClickHouseReplicated && a.ClickHouse == "":
		return errors.New("--clickhouse-replicated needs --clickhouse; the built-in engine cannot replicate")
	case a.ColdAfter != nil && (*a.ColdAfter < 1 || *a.ColdAfter > maxColdAfter):
		return fmt.Errorf("--cold-after must be from 1 to %d months", maxColdAfter)
	case a.BucketOptions != (BucketOptions{}) && (removed || a.ClickHouse != ""):
		return errors.New("--cold-bucket is for the built-in engine; on your own ClickHouse, name a storage policy with 'peerlens cold use'")
	case removed:
	case err != nil:
		return err
	case a.ClickHouse == "":
		options := EngineOptions(a.Keys, filepath.Join(a.Data, "engine"))
		options.Library, options.Progress, options.Log, options.Bucket = a.EngineLibrary, a.Progress, a.Log, a.BucketOptions
		if a.Engine, err = engine.Open(ctx, options); err != nil {
			return err
		}
		a.closers = append(a.closers, a.Engine.Close)
		config.Engine = a.Engine
		config.Main = writer.Endpoint{
			URL: fmt.Sprintf("http://%s:%s@localhost/%s", engine.WriterUser, options.WriterPassword, EngineDatabase), Dial: a.Engine.Dial,
		}
	}
	a.Placements = placements.New(config)
	a.closers = append(a.closers, a.Placements.Close)
	return nil
}

// AdoptBucket gives the built-in engine's cold months to this data folder, and takes them from any other copy of it.
func (o Options) AdoptBucket(ctx context.Context) error {
	if o.ColdBucket == "" || o.ClickHouse != "" {
		return errors.New("only the built-in engine's bucket can be adopted; give --cold-bucket and its key, and no --clickhouse")
	}
	c, err := OpenControl(ctx, o)
	if err != nil {
		return err
	}
	record := auth.Command().Record("cold.adopt")
	record.Err = bucket.Adopt(ctx, o.BucketOptions, filepath.Join(o.Data, "engine"))
	return errors.Join(record.Err, c.Audit.Append(ctx, record), c.Close())
}

// Cold returns the mover of old months.
func (a *App) Cold() cold.Mover {
	return cold.Mover{Set: a.Placements, After: *cmp.Or(a.ColdAfter, new(cold.DefaultAfter)), Index: a.Pipeline.Advance}
}

// EngineOptions returns the users and tables of an engine that serves the installation with those keys.
func EngineOptions(keys *secrets.Keyring, dir string) engine.Options {
	o := engine.Options{
		Dir: dir, ReaderTables: writer.ReaderTables, SharedTables: writer.SharedTables, BITables: writer.StarTables,
		WriterPassword: placements.Password(keys, engine.WriterUser), ReaderPassword: placements.Password(keys, engine.ReaderUser),
		PlatformPassword: placements.Password(keys, engine.PlatformUser), BIPassword: placements.Password(keys, engine.BIUser),
	}
	o.Databases = writer.SlotDatabases(EngineDatabase)
	return o
}

// proveMain opens the placement main, so that a wrong flag or a missing row filter stops the start.
// The others open when they are needed, since one that is down must not stop the rest.
func (a *App) proveMain(ctx context.Context) error {
	if a.Placements.Main.URL == "" {
		return nil
	}
	names, err := placements.Names(ctx, a.DB)
	if err != nil {
		return err
	}
	if a.Buffer == nil && len(names) == 1 || a.Engine != nil {
		return a.Query.Ping(ctx, placements.Main)
	}
	// With Kafka or other placements, a server starts without it. The same proof then comes before the first read or write.
	bounded, cancel := context.WithTimeout(ctx, startPatience)
	defer cancel()
	err = a.Query.Ping(bounded, placements.Main)
	if ctx.Err() == nil && writer.Unreachable(err) {
		a.Log.Error("warehouse.unreachable", "placement", placements.Main, "error", err)
		return nil
	}
	return err
}

// warehouseReady reports whether any placement answers. A load balancer that dropped every server
// for one placement would take the other placements' tenants down too.
func (a *App) warehouseReady(ctx context.Context) error {
	names, err := placements.Names(ctx, a.DB)
	if err != nil {
		return err
	}
	answers := make(chan error, len(names))
	for _, name := range names {
		go func() { answers <- a.pingPlacement(ctx, name) }()
	}
	for range names {
		if err = <-answers; err == nil {
			break
		}
	}
	return err
}

func (a *App) pingPlacement(ctx context.Context, name string) error {
	if _, err := a.Placements.Reach(ctx, name); err != nil {
		return err
	}
	return a.Query.Ping(ctx, name)
}
