-- +goose Up
-- For a destination that is an Iceberg table: its last commit, by version and by the run that made it,
-- and the event types that bulk_outdated has taken into account.
ALTER TABLE bulk_destinations ADD COLUMN table_version BIGINT NOT NULL DEFAULT 0;
ALTER TABLE bulk_destinations ADD COLUMN table_run TEXT NOT NULL DEFAULT '';
ALTER TABLE bulk_destinations ADD COLUMN table_rows BIGINT NOT NULL DEFAULT 0;
ALTER TABLE bulk_destinations ADD COLUMN event_types TEXT NOT NULL DEFAULT '';

-- What a run does to its table, besides adding files.
ALTER TABLE bulk_exports ADD COLUMN table_plan TEXT NOT NULL DEFAULT '{}';

-- Days whose events have changed, so that a table may hold old values of them.
CREATE TABLE bulk_outdated (
    destination_id TEXT NOT NULL REFERENCES bulk_destinations (id) ON DELETE CASCADE,
    first_day      BIGINT NOT NULL,
    last_day       BIGINT NOT NULL,
    -- The run that was planned after the change, if there is one yet.
    export_id      TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (destination_id, first_day, last_day)
);
