-- +goose Up
-- A bronze batch counts only once it has a row here. The loader gives it the sequence numbers from
-- first_seq on, and then records in repeats, a base64 bitmap, which of its events it dropped.
CREATE TABLE batches (
    id          TEXT PRIMARY KEY,
    tenant_id   TEXT NOT NULL,
    project_id  TEXT NOT NULL,
    placement   TEXT NOT NULL,
    received_at BIGINT NOT NULL,
    events      BIGINT NOT NULL,
    bytes       BIGINT NOT NULL,
    first_seq   BIGINT NOT NULL DEFAULT 0,
    loaded      BOOLEAN NOT NULL DEFAULT FALSE,
    repeats     TEXT NOT NULL DEFAULT ''
);
CREATE INDEX batches_by_seq ON batches (first_seq, id);
CREATE INDEX batches_unloaded ON batches (placement, id) WHERE NOT loaded;

-- One row: the last numbers given to an event, a run of retention and a move, at any placement.
CREATE TABLE sequence (last_seq BIGINT NOT NULL, last_run BIGINT NOT NULL, last_move BIGINT NOT NULL);
INSERT INTO sequence VALUES (0, 0, 0);

-- What became of each project's events, by the hour in which they arrived.
CREATE TABLE ledger (
    project_id TEXT NOT NULL,
    hour       BIGINT NOT NULL,
    counter    TEXT NOT NULL,
    tenant_id  TEXT NOT NULL,
    total      BIGINT NOT NULL,
    PRIMARY KEY (project_id, hour, counter)
);

-- The last load that stored anything for each project.
CREATE TABLE project_activity (
    project_id TEXT PRIMARY KEY,
    last_seq   BIGINT NOT NULL,
    stored_at  BIGINT NOT NULL
);
