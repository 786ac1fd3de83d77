package app

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"time"

	"peerlens/internal/engine"
	"peerlens/internal/fleet"
	"peerlens/internal/problem"
	"peerlens/internal/secrets"
	"peerlens/internal/warehouse"
)

// EngineDatabase is the name of the built-in engine's database.
const EngineDatabase = "peerlens"

// startPatience is how long a start waits for a warehouse that it can do without.
const startPatience = 15 * time.Second

// openFleet finds the placement main, which is the operator's own ClickHouse or else the engine, which it starts.
// Once main has been removed there is neither, and every placement has its address in the control database.
func (a *App) openFleet(ctx context.Context) error {
	config := fleet.Config{DB: a.DB, Keys: a.Keys, Log: a.Log, Installation: a.installation()}
	config.Main = warehouse.Endpoint{URL: a.ClickHouse, Replicated: a.ClickHouseReplicated}
	_, err := fleet.Find(ctx, a.DB, fleet.Main)
	switch removed := err != nil && problem.From(err).Status == http.StatusNotFound; {
	case removed && a.ClickHouse != "":
		return errors.New("--clickhouse names the placement main, which has been removed; leave it out")
	case a.ClickHouseReplicated && a.ClickHouse == "":
		return errors.New("--clickhouse-replicated needs --clickhouse; the built-in engine cannot replicate")
	case removed:
	case err != nil:
		return err
	case a.ClickHouse == "":
		options := EngineOptions(a.Keys, filepath.Join(a.Data, "engine"))
		options.Library, options.Progress, options.Log = a.EngineLibrary, a.Progress, a.Log
		if a.Engine, err = engine.Open(ctx, options); err != nil {
			return err
		}
		a.closers = append(a.closers, a.Engine.Close)
		config.Main = warehouse.Endpoint{
			URL: fmt.Sprintf("http://%s:%s@localhost/%s", engine.WriterUser, options.WriterPassword, EngineDatabase), Dial: a.Engine.Dial,
		}
	}
	a.Fleet = fleet.New(config)
	a.closers = append(a.closers, a.Fleet.Close)
	return nil
}

// EngineOptions returns the users and tables of an engine that serves the installation with those keys.
func EngineOptions(keys *secrets.Keyring, dir string) engine.Options {
	o := engine.Options{
		Dir: dir, ReaderTables: warehouse.ReaderTables, SharedTables: warehouse.SharedTables, BITables: warehouse.StarTables,
		WriterPassword: fleet.Password(keys, engine.WriterUser), ReaderPassword: fleet.Password(keys, engine.ReaderUser),
		PlatformPassword: fleet.Password(keys, engine.PlatformUser), BIPassword: fleet.Password(keys, engine.BIUser),
	}
	o.Databases = warehouse.SlotDatabases(EngineDatabase)
	return o
}

// proveMain opens the placement main, so that a wrong flag or a missing row filter stops the start.
// The others open when they are needed, since one that is down must not stop the rest.
func (a *App) proveMain(ctx context.Context) error {
	if a.Fleet.Main.URL == "" {
		return nil
	}
	names, err := fleet.Names(ctx, a.DB)
	if err != nil {
		return err
	}
	if a.Buffer == nil && len(names) == 1 || a.Engine != nil {
		return a.Query.Ping(ctx, fleet.Main)
	}
	// With Kafka or other placements, a server starts without it. The same proof then comes before the first read or write.
	bounded, cancel := context.WithTimeout(ctx, startPatience)
	defer cancel()
	err = a.Query.Ping(bounded, fleet.Main)
	if ctx.Err() == nil && warehouse.Unreachable(err) {
		a.Log.Error("warehouse.unreachable", "placement", fleet.Main, "error", err)
		return nil
	}
	return err
}

// warehouseReady reports whether any placement answers. A load balancer that dropped every server
// for one placement would take the other placements' tenants down too.
func (a *App) warehouseReady(ctx context.Context) error {
	names, err := fleet.Names(ctx, a.DB)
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
	site, err := a.Fleet.Open(ctx, name)
	if err != nil {
		return err
	}
	return errors.Join(site.Ping(ctx), a.Query.Ping(ctx, name))
}
