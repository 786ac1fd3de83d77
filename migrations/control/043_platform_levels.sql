-- +goose Up
-- The one project whose events measure the platform's own services.
CREATE TABLE level_source (
    only_row      BIGINT PRIMARY KEY CHECK (only_row = 1),
    tenant_id     TEXT NOT NULL REFERENCES tenants (id) ON DELETE CASCADE,
    project_id    TEXT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    checked_at    BIGINT NOT NULL, -- when the last check that could read began, or else when the row was made
    readings      TEXT NOT NULL,   -- JSON: what that check found
    failing_since BIGINT NOT NULL  -- 0 unless the checks since then have failed
);

-- The objectives that an operator has changed from their defaults.
CREATE TABLE level_objectives (
    level      TEXT PRIMARY KEY,
    budget_ppm BIGINT NOT NULL, -- how many in a million measurements may be bad
    limit_ms   BIGINT NOT NULL
);

CREATE TABLE level_alerts (
    id         TEXT PRIMARY KEY,
    project_id TEXT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    level      TEXT NOT NULL, -- '' for an alert about the checks themselves
    kind       TEXT NOT NULL,
    began_at   BIGINT NOT NULL,
    ended_at   BIGINT NOT NULL, -- 0 while it is open
    outcome    TEXT NOT NULL
);
CREATE UNIQUE INDEX level_alerts_open ON level_alerts (level, kind) WHERE ended_at = 0;
