package app

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"peerlens/auth"
	"peerlens/internal/audit"
	"peerlens/internal/backup"
	"peerlens/internal/journal"
	"peerlens/internal/policies"
	"peerlens/internal/secrets"
	"peerlens/internal/store"
	"peerlens/internal/tenancy"
)

const (
	secretFile  = "master.key"
	controlFile = "control.db"
	journalFile = "tombstones"
)

// RequireInstallation fails unless the data folder has been set up. It creates nothing.
func (o Options) RequireInstallation() error {
	for _, name := range []string{secretFile, controlFile} {
		if _, err := os.Stat(filepath.Join(o.Data, name)); err != nil {
			return fmt.Errorf("there is no installation in %s; check --data: %w", o.Data, err)
		}
	}
	return nil
}

// Control is the part of an installation that needs no warehouse.
type Control struct {
	Options
	Config
	DB       *store.DB
	Keys     *secrets.Keyring
	Journal  journal.Journal
	Audit    *audit.Log
	Auth     *auth.Service
	Tenancy  *tenancy.Service
	Policies *policies.Cache
}

// OpenControl opens the data folder, and sets it up if it is new.
func OpenControl(ctx context.Context, o Options) (*Control, error) {
	if err := backup.CheckFinished(o.Data); err != nil {
		return nil, err
	}
	return openControl(ctx, o)
}

func openControl(ctx context.Context, o Options) (c *Control, err error) {
	if err := os.MkdirAll(o.Data, 0o700); err != nil {
		return nil, err
	}
	c = &Control{Options: o}
	if c.Config, err = readConfig(o.Data); err != nil {
		return nil, err
	}
	secretPath := filepath.Join(o.Data, secretFile)
	if c.Keys, err = secrets.Open(secretPath); err != nil {
		return nil, err
	}
	if c.DB, err = store.OpenSQLite(ctx, filepath.Join(o.Data, controlFile), o.Now); err != nil {
		return nil, err
	}
	// With another secret, every actor would get a new hash and no audit chain would verify.
	if bound, err := c.DB.SetOnce(ctx, "installation", c.installation()); err != nil {
		return nil, errors.Join(err, c.DB.Close())
	} else if bound != c.installation() {
		return nil, errors.Join(fmt.Errorf("%s is not the secret that the control database was made with", secretPath), c.DB.Close())
	}
	c.Journal = journal.Journal{Path: cmp.Or(o.Tombstones, filepath.Join(o.Data, journalFile)), Keys: c.Keys}
	if err := c.Journal.Create(); err != nil {
		return nil, errors.Join(err, c.DB.Close())
	}
	c.Audit = audit.New(c.DB, c.Keys).WithCheckpoints(o.Data)
	c.Auth = &auth.Service{DB: c.DB, Audit: c.Audit, Keys: c.Keys}
	c.Tenancy = &tenancy.Service{DB: c.DB, Audit: c.Audit, Auth: c.Auth, Plans: c.Plans}
	c.Policies = &policies.Cache{DB: c.DB, Keys: c.Keys, DomainEvents: c.DomainEvents}
	return c, nil
}

// installation is an id that ties the secret and the two stores together.
func (c *Control) installation() string { return hex.EncodeToString(c.Keys.Key("installation")) }

// Close signs what this process added to the audit log, and closes the control database.
// A failure to sign is only logged: the work is done and recorded, and the next checkpoint covers it.
func (c *Control) Close() error {
	if err := c.Audit.Finish(context.Background()); err != nil {
		cmp.Or(c.Log, slog.Default()).Error("audit.unsigned", "error", err)
	}
	return c.DB.Close()
}
