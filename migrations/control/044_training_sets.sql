-- +goose Up
-- Only the definition is stored. Each download makes the rows afresh.
CREATE TABLE training_sets (
    id         TEXT PRIMARY KEY,
    name       TEXT NOT NULL,
    definition TEXT NOT NULL, -- JSON: its days and fields
    size       TEXT NOT NULL, -- JSON: what it held when it was made
    created_by TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);
