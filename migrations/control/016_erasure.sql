-- +goose Up
CREATE TABLE erasures (
    id             TEXT PRIMARY KEY,
    tenant_id      TEXT NOT NULL,
    project_id     TEXT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    requester      TEXT NOT NULL,
    status         TEXT NOT NULL,
    detail         TEXT NOT NULL DEFAULT '',
    work           TEXT NOT NULL,              -- sealed: whose events to find. It is emptied at the end.
    replaced_parts TEXT NOT NULL DEFAULT '[]', -- what must leave the disk before the erasure is done
    events         BIGINT NOT NULL DEFAULT 0,
    sessions       BIGINT NOT NULL DEFAULT 0,
    created_at     BIGINT NOT NULL,
    finished_at    BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX erasures_by_project ON erasures (project_id, created_at);
CREATE INDEX erasures_unfinished ON erasures (finished_at, project_id, status, created_at);

-- A keyed hash of an erased actor's hash, or of the id of one of its sessions or events.
CREATE TABLE tombstones (
    project_id     TEXT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    digest         TEXT NOT NULL,
    erased_at      BIGINT NOT NULL,
    policy_version BIGINT NOT NULL,
    PRIMARY KEY (project_id, policy_version, digest)
);

-- The key that each rotation added, from generation 1.
CREATE TABLE hash_keys (
    tenant_id  TEXT NOT NULL REFERENCES tenants (id) ON DELETE CASCADE,
    generation BIGINT NOT NULL,
    sealed     TEXT NOT NULL,
    PRIMARY KEY (tenant_id, generation)
);

-- How far a project's stored events have followed its tenant's latest key. With mixed, silver holds several generations.
CREATE TABLE rotations (
    project_id     TEXT PRIMARY KEY REFERENCES projects (id) ON DELETE CASCADE,
    tenant_id      TEXT NOT NULL,
    generation     BIGINT NOT NULL,
    mixed          BOOLEAN NOT NULL,
    status         TEXT NOT NULL,
    replaced_parts TEXT NOT NULL DEFAULT '[]'
);

-- A last look at bronze that is owed, once the writes that were under way at an erasure or a rotation are over.
CREATE TABLE bronze_sweeps (
    id            TEXT PRIMARY KEY,
    project_id    TEXT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    tenant_id     TEXT NOT NULL,
    received_from BIGINT NOT NULL,
    due_at        BIGINT NOT NULL
);
CREATE INDEX bronze_sweeps_by_time ON bronze_sweeps (due_at);

-- The notices that still name an erased actor.
CREATE INDEX webhook_batches_naming ON webhook_batches (created_at) WHERE kind = 'erasure.completed' AND data <> '{}';
