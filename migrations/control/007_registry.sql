-- +goose Up
-- A tenant's request to take fields out of pii_strict. Only its decision ever changes, once.
CREATE TABLE declassifications (
    id           TEXT PRIMARY KEY,
    tenant_id    TEXT NOT NULL REFERENCES tenants (id) ON DELETE CASCADE,
    project_id   TEXT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    event_name   TEXT NOT NULL,
    version      TEXT NOT NULL,
    document     TEXT NOT NULL,
    digest       TEXT NOT NULL,
    fields       TEXT NOT NULL,
    reason       TEXT NOT NULL,
    status       TEXT NOT NULL CHECK (status IN ('pending', 'approved', 'rejected')),
    requested_by TEXT NOT NULL,
    created_at   BIGINT NOT NULL,
    decided_by   TEXT NOT NULL DEFAULT '',
    decided_at   BIGINT NOT NULL DEFAULT 0,
    note         TEXT NOT NULL DEFAULT ''
);
CREATE INDEX declassifications_by_project ON declassifications (project_id, created_at);
CREATE INDEX declassifications_by_status ON declassifications (status, created_at);
