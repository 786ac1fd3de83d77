package warehouse

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"

	"peerlens/migrations"
)

// createDatabase looks first, so that a login which may not create databases can use one that exists.
func createDatabase(ctx context.Context, options clickhouse.Options) error {
	name := clickhouse.Named("name", options.Auth.Database)
	options.Auth.Database = "system"
	conn, err := clickhouse.Open(&options)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	var exists uint8
	if err := conn.QueryRow(ctx, `EXISTS DATABASE {name:Identifier}`, name).Scan(&exists); err != nil || exists == 1 {
		return err
	}
	return conn.Exec(ctx, `CREATE DATABASE IF NOT EXISTS {name:Identifier}`, name)
}

// Migrated reports whether Migrate has nothing to do.
func (w *Warehouse) Migrated(ctx context.Context) (bool, error) {
	files, err := w.unapplied(ctx)
	return len(files) == 0, err
}

// Migrate runs the files that have not been run. One that was interrupted runs again from its start.
func (w *Warehouse) Migrate(ctx context.Context) error {
	if err := w.conn.Exec(ctx, `CREATE TABLE IF NOT EXISTS migrations (name String) ENGINE = MergeTree ORDER BY name
		SETTINGS fsync_after_insert = 1, fsync_part_directory = 1`); err != nil {
		return fmt.Errorf("migrating ClickHouse: %w", err)
	}
	files, err := w.unapplied(ctx)
	for i := 0; err == nil && i < len(files); i++ {
		if err = w.apply(ctx, files[i]); err != nil {
			err = fmt.Errorf("migrating ClickHouse: %s: %w", files[i], err)
		}
	}
	return err
}

func (w *Warehouse) unapplied(ctx context.Context) ([]string, error) {
	files, err := fs.Glob(migrations.Files, "clickhouse/*.sql")
	if err != nil {
		return nil, err
	}
	var exists uint8
	if err := w.conn.QueryRow(ctx, `EXISTS TABLE migrations`).Scan(&exists); err != nil || exists == 0 {
		return files, err
	}
	var applied []string
	if err := w.conn.QueryRow(ctx, `SELECT groupUniqArray(name) FROM migrations`).Scan(&applied); err != nil {
		return nil, err
	}
	for _, name := range applied {
		if !slices.Contains(files, "clickhouse/"+name) {
			return nil, fmt.Errorf("the ClickHouse database has had migration %s, so it belongs to a later version of Peerlens", name)
		}
	}
	return slices.DeleteFunc(files, func(file string) bool { return slices.Contains(applied, path.Base(file)) }), nil
}

func (w *Warehouse) apply(ctx context.Context, file string) error {
	script, err := migrations.Files.ReadFile(file)
	if err != nil {
		return err
	}
	for statement := range strings.SplitSeq(string(script), ";\n") {
		if strings.TrimSpace(statement) == "" {
			continue
		}
		if err := w.conn.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return w.conn.Exec(ctx, `INSERT INTO migrations SELECT {name:String}`, clickhouse.Named("name", path.Base(file)))
}
