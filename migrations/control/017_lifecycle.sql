-- +goose Up
-- What a run removes is fixed when its row is written, so a run that resumes counts and removes the same events.
CREATE TABLE retention_runs (
    number         BIGINT PRIMARY KEY,
    placement      TEXT NOT NULL,
    started_at     BIGINT NOT NULL,            -- the time at which the events had expired
    settled_at     BIGINT NOT NULL,            -- all that arrived before then is within through_seq
    through_seq    BIGINT NOT NULL,
    limits         TEXT NOT NULL,              -- retention_days, by tenant
    status         TEXT NOT NULL,
    replaced_parts TEXT NOT NULL DEFAULT '[]', -- what must leave the disk before the run is done
    finished_at    BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE retention_removals (
    run             BIGINT NOT NULL REFERENCES retention_runs (number) ON DELETE CASCADE,
    project_id      TEXT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    retention_class TEXT NOT NULL,
    events          BIGINT NOT NULL,
    PRIMARY KEY (run, project_id, retention_class)
);

-- id is that of the deleted project or tenant. The row stays, and holds only ids.
CREATE TABLE deletions (
    id             TEXT PRIMARY KEY,
    tenant_id      TEXT NOT NULL,
    project_ids    TEXT NOT NULL,
    actor          TEXT NOT NULL,
    requested_at   BIGINT NOT NULL,
    journalled     BOOLEAN NOT NULL,
    status         TEXT NOT NULL,
    replaced_parts TEXT NOT NULL DEFAULT '{}', -- by placement
    finished_at    BIGINT NOT NULL DEFAULT 0
);
