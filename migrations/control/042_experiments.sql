-- +goose Up
CREATE TABLE experiments (
    id         TEXT PRIMARY KEY,
    tenant_id  TEXT NOT NULL REFERENCES tenants (id) ON DELETE CASCADE,
    project_id TEXT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    name       TEXT NOT NULL,
    question   TEXT NOT NULL, -- JSON
    created_at BIGINT NOT NULL
);
CREATE INDEX experiments_by_project ON experiments (project_id);
