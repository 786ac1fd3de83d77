package app

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"path/filepath"

	"peerlens/internal/engine"
	"peerlens/internal/store"
	"peerlens/internal/warehouse"
)

const database = "peerlens"

// logins are the ways into the warehouse.
type logins struct{ writer, reader, platform warehouse.Endpoint }

// openWarehouse connects as the writer, and returns every login.
func (a *App) openWarehouse(ctx context.Context) (l logins, err error) {
	if l, err = a.findWarehouse(ctx); err != nil {
		return l, err
	}
	if a.Warehouse, err = warehouse.Open(ctx, l.writer); err != nil {
		return l, err
	}
	a.closers = append(a.closers, a.Warehouse.Close)
	return l, nil
}

// findWarehouse returns the operator's own ClickHouse, or else starts the engine.
func (a *App) findWarehouse(ctx context.Context) (l logins, err error) {
	if (a.ClickHouse == "") != (a.ClickHouseReader == "") {
		return l, errors.New("--clickhouse and --clickhouse-reader go together: reads use a login of their own, under a row policy")
	}
	if a.ClickHouse != "" {
		writer := warehouse.Endpoint{URL: a.ClickHouse}
		return logins{writer, warehouse.Endpoint{URL: a.ClickHouseReader}, writer}, nil
	}
	password := a.enginePassword
	a.Engine, err = engine.Open(ctx, engine.Options{
		Dir: filepath.Join(a.Data, "engine"), Library: a.EngineLibrary, Progress: a.Progress, Log: a.Log,
		Database: database, ReaderTables: warehouse.ReaderTables, SharedTables: warehouse.SharedTables,
		WriterPassword: password(engine.WriterUser), ReaderPassword: password(engine.ReaderUser), PlatformPassword: password(engine.PlatformUser),
		BITables: warehouse.StarTables, BIPassword: password(engine.BIUser),
	})
	if err != nil {
		return l, err
	}
	a.closers = append(a.closers, a.Engine.Close)
	login := func(user string) warehouse.Endpoint {
		return warehouse.Endpoint{URL: fmt.Sprintf("http://%s:%s@localhost/%s", user, password(user), database), Dial: a.Engine.Dial}
	}
	return logins{login(engine.WriterUser), login(engine.ReaderUser), login(engine.PlatformUser)}, nil
}

func (a *App) enginePassword(user string) string {
	return hex.EncodeToString(a.Keys.Key("engine", user))
}

// bindWarehouse refuses a warehouse that is not this installation's, as when one command lacks --clickhouse.
// Events acknowledged into it would never be seen again.
func (a *App) bindWarehouse(ctx context.Context) error {
	bound, err := store.Setting(ctx, a.DB, "warehouse")
	if err != nil {
		return err
	}
	owner, err := a.Warehouse.Installation(ctx)
	switch {
	case err != nil:
		return err
	case owner == "" && bound == "":
		if err := a.Warehouse.Claim(ctx, a.installation()); err != nil {
			return err
		}
	case owner != a.installation():
		return errors.New("this ClickHouse database is not the one that the data folder belongs to; give every command the same --data and --clickhouse")
	}
	_, err = a.DB.SetOnce(ctx, "warehouse", "bound")
	return err
}
