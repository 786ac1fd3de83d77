-- +goose Up
CREATE TABLE tenants (
    id                TEXT PRIMARY KEY,
    name              TEXT NOT NULL,
    plan              TEXT NOT NULL,
    -- If not 0, no event is kept for longer, whatever its class.
    retention_days    BIGINT NOT NULL DEFAULT 0,
    ml_training       BOOLEAN NOT NULL DEFAULT FALSE,
    peer_group        TEXT NOT NULL DEFAULT 'default',
    benchmark_opt_out BOOLEAN NOT NULL DEFAULT FALSE,
    placement         TEXT NOT NULL DEFAULT 'main',
    -- If not '', the region that the tenant's events may not leave.
    region            TEXT NOT NULL DEFAULT '',
    -- While its events are being copied to another placement, it takes none.
    moving            BOOLEAN NOT NULL DEFAULT FALSE,
    -- How often its placement has changed.
    moves             BIGINT NOT NULL DEFAULT 0,
    -- 1 or 2 for a placement's canaries, which are no partners.
    canary            BIGINT NOT NULL DEFAULT 0,
    created_at        BIGINT NOT NULL
);
CREATE INDEX tenants_by_placement ON tenants (placement);
CREATE UNIQUE INDEX tenants_canaries ON tenants (placement, canary) WHERE canary > 0;

-- Every plan that a tenant has had, and from when. Its last bill needs them, so they outlive it.
CREATE TABLE tenant_plans (
    tenant_id TEXT NOT NULL,
    since     BIGINT NOT NULL,
    plan      TEXT NOT NULL,
    PRIMARY KEY (tenant_id, since)
);

CREATE TABLE projects (
    id             TEXT PRIMARY KEY,
    tenant_id      TEXT NOT NULL REFERENCES tenants (id) ON DELETE CASCADE,
    name           TEXT NOT NULL,
    timezone       TEXT NOT NULL DEFAULT 'UTC',
    strict_mode    BOOLEAN NOT NULL DEFAULT FALSE,
    -- Raised by every change that the project's privacy policy depends on.
    policy_version BIGINT NOT NULL DEFAULT 0,
    created_at     BIGINT NOT NULL
);
CREATE INDEX projects_by_tenant ON projects (tenant_id);

-- The names and time zones that the star schema has seen each project have, and from when.
CREATE TABLE project_states (
    project_id TEXT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    since      BIGINT NOT NULL,
    name       TEXT NOT NULL,
    timezone   TEXT NOT NULL,
    PRIMARY KEY (project_id, since)
);

-- Each set of mask rules that a project has had. A set holds from its policy_version until the next.
CREATE TABLE mask_rule_sets (
    project_id     TEXT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    policy_version BIGINT NOT NULL,
    rules          TEXT NOT NULL,
    created_at     BIGINT NOT NULL,
    PRIMARY KEY (project_id, policy_version)
);

CREATE TABLE event_schemas (
    project_id TEXT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    event_name TEXT NOT NULL,
    version    TEXT NOT NULL,
    document   TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (project_id, event_name, version)
);

CREATE TABLE leases (
    name       TEXT PRIMARY KEY,
    holder     TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);

-- Facts about the installation as a whole.
CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);
