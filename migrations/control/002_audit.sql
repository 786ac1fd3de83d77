-- +goose Up
-- A chain is named by its tenant's id, or "platform". It outlives its tenant, so there is no foreign key.
CREATE TABLE audit_heads (
    chain  TEXT PRIMARY KEY,
    seq    BIGINT NOT NULL,
    hash   TEXT NOT NULL,
    -- Whether the chain has had a checkpoint, which tells a lost one from one that is yet to come.
    signed BOOLEAN NOT NULL DEFAULT FALSE
);

CREATE TABLE audit_entries (
    chain      TEXT NOT NULL,
    seq        BIGINT NOT NULL,
    time       BIGINT NOT NULL,
    actor      TEXT NOT NULL,
    action     TEXT NOT NULL,
    purpose    TEXT NOT NULL,
    outcome    TEXT NOT NULL,
    project_id TEXT NOT NULL,
    detail     TEXT NOT NULL,
    hash       TEXT NOT NULL,
    mac        TEXT NOT NULL,
    PRIMARY KEY (chain, seq)
);

CREATE INDEX audit_by_time ON audit_entries (time, chain, seq);
CREATE INDEX audit_by_chain ON audit_entries (chain, time);
CREATE INDEX audit_by_actor ON audit_entries (actor, time);
CREATE INDEX audit_by_action ON audit_entries (action, time);
CREATE INDEX audit_by_outcome ON audit_entries (outcome, time);
CREATE INDEX audit_by_purpose ON audit_entries (purpose, time);
CREATE INDEX audit_by_project ON audit_entries (project_id, time);
