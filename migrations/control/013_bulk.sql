-- +goose Up
CREATE TABLE bulk_destinations (
    id          TEXT PRIMARY KEY,
    tenant_id   TEXT NOT NULL REFERENCES tenants (id) ON DELETE CASCADE,
    project_id  TEXT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    endpoint    TEXT NOT NULL,
    region      TEXT NOT NULL,
    bucket      TEXT NOT NULL,
    prefix      TEXT NOT NULL,
    -- The access key's id and secret, sealed.
    credentials TEXT NOT NULL,
    daily       BOOLEAN NOT NULL,
    format      TEXT NOT NULL,
    raw         BOOLEAN NOT NULL,
    -- Finished daily runs hold every event up to this sequence number.
    sent_seq    BIGINT NOT NULL DEFAULT 0,
    next_run_at BIGINT NOT NULL,
    created_at  BIGINT NOT NULL
);

CREATE TABLE bulk_exports (
    id             TEXT PRIMARY KEY,
    tenant_id      TEXT NOT NULL REFERENCES tenants (id) ON DELETE CASCADE,
    project_id     TEXT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    -- NULL for files that are stored here.
    destination_id TEXT REFERENCES bulk_destinations (id) ON DELETE CASCADE,
    daily          BOOLEAN NOT NULL,
    format         TEXT NOT NULL,
    raw            BOOLEAN NOT NULL,
    range_from     BIGINT NOT NULL,
    range_to       BIGINT NOT NULL,
    truncated      BOOLEAN NOT NULL,
    after_seq      BIGINT NOT NULL,
    through_seq    BIGINT NOT NULL,
    status         TEXT NOT NULL,
    -- Whether bulk_files lists its days.
    planned        BOOLEAN NOT NULL DEFAULT FALSE,
    -- Failures in a row, and the last one's cause.
    failures       BIGINT NOT NULL DEFAULT 0,
    cause          TEXT NOT NULL DEFAULT '',
    -- When it may take its next step. The one that has waited longest goes first.
    due_at         BIGINT NOT NULL,
    created_at     BIGINT NOT NULL,
    finished_at    BIGINT NOT NULL DEFAULT 0,
    expires_at     BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX bulk_exports_by_tenant ON bulk_exports (tenant_id, project_id);
CREATE INDEX bulk_exports_by_status ON bulk_exports (status, due_at);

-- One row for each UTC day that has events.
CREATE TABLE bulk_files (
    export_id       TEXT NOT NULL REFERENCES bulk_exports (id) ON DELETE CASCADE,
    day             BIGINT NOT NULL,
    -- Rises when the file must be made again, which defeats a writer that started earlier.
    version         BIGINT NOT NULL DEFAULT 0,
    rows_total      BIGINT NOT NULL,
    rows_done       BIGINT NOT NULL DEFAULT 0,
    bytes           BIGINT NOT NULL DEFAULT 0,
    sha256          TEXT NOT NULL DEFAULT '',
    -- The shortest among its rows.
    retention_class TEXT NOT NULL DEFAULT '',
    -- When its rows were read, or 0 until it is whole.
    made_at         BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (export_id, day)
);
