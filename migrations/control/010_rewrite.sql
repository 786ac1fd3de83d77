-- +goose Up
-- Durable jobs that change stored events. kind says which change; see package rewrite for the phases.
CREATE TABLE rewrites (
    id             TEXT PRIMARY KEY,
    kind           TEXT NOT NULL,
    tenant_id      TEXT NOT NULL,
    project_id     TEXT NOT NULL,
    actor          TEXT NOT NULL,
    range_from     BIGINT NOT NULL,
    range_to       BIGINT NOT NULL,
    policy_version BIGINT NOT NULL,
    settles_at     BIGINT NOT NULL,            -- when no request that the job must cover can still commit
    status         TEXT NOT NULL,
    detail         TEXT NOT NULL DEFAULT '',
    replaced_parts TEXT NOT NULL DEFAULT '[]', -- what must leave the disk before the job is done
    examined       BIGINT NOT NULL DEFAULT 0,
    changed        BIGINT NOT NULL DEFAULT 0,
    deleted        BIGINT NOT NULL DEFAULT 0,
    batches        BIGINT NOT NULL DEFAULT 0,
    created_at     BIGINT NOT NULL,
    finished_at    BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX rewrites_by_project ON rewrites (project_id, kind, created_at);
CREATE INDEX rewrites_unfinished ON rewrites (finished_at, created_at);
