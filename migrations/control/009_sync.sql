-- +goose Up
-- The Elasticsearch indices that were pulled to their end.
CREATE TABLE synced_indices (
    project_id TEXT NOT NULL,
    source     TEXT NOT NULL,    -- the cluster's URL, which never holds a credential
    index_name TEXT NOT NULL,
    version    TEXT NOT NULL,    -- of the index, just before the pull
    clean      BOOLEAN NOT NULL, -- no record was rejected, except by a mask rule
    PRIMARY KEY (project_id, source, index_name)
);
