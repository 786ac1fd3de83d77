-- +goose Up
-- url and the secrets are sealed. Whoever adds a batch updates this row first, which locks it.
CREATE TABLE webhooks (
    id               TEXT PRIMARY KEY,
    tenant_id        TEXT NOT NULL,
    project_id       TEXT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    url              TEXT NOT NULL,
    event_names      TEXT NOT NULL,
    notices          TEXT NOT NULL,
    signature_header TEXT NOT NULL,
    paused           BOOLEAN NOT NULL,
    secret           TEXT NOT NULL,
    old_secret       TEXT NOT NULL DEFAULT '',
    old_secret_until BIGINT NOT NULL DEFAULT 0,
    created_at       BIGINT NOT NULL,
    live_seq         BIGINT NOT NULL,           -- events up to here are in batches
    replay_from      BIGINT NOT NULL DEFAULT 0, -- a replay runs while replay_seq < replay_through
    replay_seq       BIGINT NOT NULL DEFAULT 0,
    replay_through   BIGINT NOT NULL DEFAULT 0,
    replay_asked_at  BIGINT NOT NULL DEFAULT 0,
    last_number      BIGINT NOT NULL DEFAULT 0,
    held_until       BIGINT NOT NULL DEFAULT 0, -- nothing is sent before then
    failing_since    BIGINT NOT NULL DEFAULT 0,
    attempted_at     BIGINT NOT NULL DEFAULT 0,
    delivered_at     BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX webhooks_by_project ON webhooks (project_id);

-- A batch of events is a range of sequence numbers and the filter it was cut with, never the events.
-- A notice has a kind and data instead.
CREATE TABLE webhook_batches (
    id              TEXT PRIMARY KEY,
    tenant_id       TEXT NOT NULL,
    webhook_id      TEXT NOT NULL REFERENCES webhooks (id) ON DELETE CASCADE,
    number          BIGINT NOT NULL,
    lane            TEXT NOT NULL,
    state           TEXT NOT NULL,
    after_seq       BIGINT NOT NULL,
    through_seq     BIGINT NOT NULL,
    event_names     TEXT NOT NULL,
    accepted_from   BIGINT NOT NULL,
    events          BIGINT NOT NULL,
    kind            TEXT NOT NULL,
    data            TEXT NOT NULL,
    created_at      BIGINT NOT NULL,
    waiting_since   BIGINT NOT NULL,           -- when its last event was accepted, or it was asked for
    attempts        BIGINT NOT NULL DEFAULT 0, -- only rises, so workers compare and swap it
    failures        BIGINT NOT NULL DEFAULT 0, -- in a row, which sets the backoff
    failing_since   BIGINT NOT NULL DEFAULT 0,
    next_attempt_at BIGINT NOT NULL DEFAULT 0,
    finished_at     BIGINT NOT NULL DEFAULT 0
);
CREATE UNIQUE INDEX webhook_batches_by_number ON webhook_batches (webhook_id, number);
CREATE INDEX webhook_batches_by_state ON webhook_batches (webhook_id, state, number);
CREATE INDEX webhook_batches_pending ON webhook_batches (webhook_id, state, lane, number) WHERE state = 'pending';
CREATE INDEX webhook_batches_by_age ON webhook_batches (finished_at);

CREATE TABLE webhook_attempts (
    webhook_id   TEXT NOT NULL REFERENCES webhooks (id) ON DELETE CASCADE,
    number       BIGINT NOT NULL,
    batch_id     TEXT NOT NULL,
    lane         TEXT NOT NULL,
    attempted_at BIGINT NOT NULL,
    events       BIGINT NOT NULL,
    delivered    BOOLEAN NOT NULL,
    status       BIGINT NOT NULL,
    duration_ms  BIGINT NOT NULL,
    error        TEXT NOT NULL,
    response     TEXT NOT NULL,
    PRIMARY KEY (webhook_id, number)
);
CREATE INDEX webhook_attempts_by_batch ON webhook_attempts (webhook_id, batch_id, number);
CREATE INDEX webhook_attempts_by_age ON webhook_attempts (attempted_at);
