-- +goose Up
CREATE INDEX ledger_stored_by_tenant ON ledger (tenant_id, hour) WHERE counter = 'stored';

-- Each plan as it last stood while a month was running. A month is its first instant, in UTC.
CREATE TABLE billing_terms (
    month BIGINT NOT NULL,
    plan  TEXT NOT NULL,
    terms TEXT NOT NULL,
    PRIMARY KEY (month, plan)
);

-- Closed months. They are the operator's accounts and outlive their tenant, so there is no foreign key.
CREATE TABLE billing_statements (
    tenant_id TEXT NOT NULL,
    month     BIGINT NOT NULL,
    statement TEXT NOT NULL,
    PRIMARY KEY (tenant_id, month)
);

-- Caps that owners have raised.
CREATE TABLE billing_caps (
    tenant_id TEXT PRIMARY KEY REFERENCES tenants (id) ON DELETE CASCADE,
    events    BIGINT NOT NULL
);

-- The warnings already given. A change of plan makes a new allowance, which has warnings of its own.
CREATE TABLE billing_warnings (
    tenant_id TEXT NOT NULL REFERENCES tenants (id) ON DELETE CASCADE,
    month     BIGINT NOT NULL,
    allowance BIGINT NOT NULL,
    percent   BIGINT NOT NULL,
    PRIMARY KEY (tenant_id, month, allowance, percent)
);

-- API calls and exported rows by UTC day. It outlives a project, as the ledger does.
CREATE TABLE usage_days (
    tenant_id     TEXT NOT NULL REFERENCES tenants (id) ON DELETE CASCADE,
    day           BIGINT NOT NULL,
    project_id    TEXT NOT NULL,
    api_calls     BIGINT NOT NULL,
    exported_rows BIGINT NOT NULL,
    PRIMARY KEY (tenant_id, day, project_id)
);

-- The last entry of each tenant's audit chain that usage_days includes.
CREATE TABLE usage_cursors (
    tenant_id TEXT PRIMARY KEY REFERENCES tenants (id) ON DELETE CASCADE,
    seq       BIGINT NOT NULL
);

-- The last of each webhook's batches that usage_days includes.
CREATE TABLE usage_webhooks (
    webhook_id TEXT PRIMARY KEY REFERENCES webhooks (id) ON DELETE CASCADE,
    number     BIGINT NOT NULL
);

-- The files of bulk exports that usage_days includes, so that one made again is not counted again.
CREATE TABLE usage_files (
    tenant_id TEXT NOT NULL REFERENCES tenants (id) ON DELETE CASCADE,
    export_id TEXT NOT NULL,
    day       BIGINT NOT NULL,
    PRIMARY KEY (tenant_id, export_id, day)
);
