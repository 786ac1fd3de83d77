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

// migrate runs the files that have not been run. One that was interrupted runs again from its start.
func (w *Warehouse) migrate(ctx context.Context) error {
	if err := w.conn.Exec(ctx, `CREATE TABLE IF NOT EXISTS migrations (name String) ENGINE = MergeTree ORDER BY name
		SETTINGS fsync_after_insert = 1, fsync_part_directory = 1`); err != nil {
		return err
	}
	var applied []string
	if err := w.conn.QueryRow(ctx, `SELECT groupUniqArray(name) FROM migrations`).Scan(&applied); err != nil {
		return err
	}
	files, err := fs.Glob(migrations.Files, "clickhouse/*.sql")
	if err != nil {
		return err
	}
	for _, name := range applied {
		if !slices.Contains(files, "clickhouse/"+name) {
			return fmt.Errorf("the database has had migration %s, so it belongs to a later version of Peerlens", name)
		}
	}
	for _, file := range files {
		if slices.Contains(applied, path.Base(file)) {
			continue
		}
		if err := w.apply(ctx, file); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	return nil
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
