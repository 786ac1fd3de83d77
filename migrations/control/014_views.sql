-- +goose Up
-- A console page with its parameters, kept under a name for the members of the project's tenant.
CREATE TABLE saved_views (
    id         TEXT PRIMARY KEY,
    project_id TEXT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    name       TEXT NOT NULL,
    -- What follows /projects/ID in the address.
    page       TEXT NOT NULL,
    UNIQUE (project_id, name)
);
