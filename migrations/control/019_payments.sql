-- +goose Up
-- What Stripe last said of a tenant. The row outlives a deleted tenant until its subscription is
-- cancelled, which is why the column has no foreign key and is not called tenant_id.
CREATE TABLE stripe_accounts (
    tenant          TEXT PRIMARY KEY,
    customer_id     TEXT NOT NULL DEFAULT '',
    subscription_id TEXT NOT NULL DEFAULT '',
    status          TEXT NOT NULL DEFAULT '',
    plan            TEXT NOT NULL DEFAULT '',
    prices          TEXT NOT NULL DEFAULT '[]',
    entitled        TEXT NOT NULL DEFAULT 'free',
    expected        TEXT NOT NULL DEFAULT '',
    grace_ends_at   BIGINT NOT NULL DEFAULT 0,
    ends_at         BIGINT NOT NULL DEFAULT 0,
    open_month      BIGINT NOT NULL DEFAULT 0,
    -- When to ask Stripe again, even if no event comes.
    due_at          BIGINT NOT NULL DEFAULT 0,
    holder          TEXT NOT NULL DEFAULT '',
    held_until      BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX stripe_accounts_by_customer ON stripe_accounts (customer_id);

-- Each rise in overage, written before Stripe hears of it.
CREATE TABLE overage_reports (
    identifier   TEXT PRIMARY KEY,
    tenant_id    TEXT NOT NULL REFERENCES tenants (id) ON DELETE CASCADE,
    month        BIGINT NOT NULL,
    plan         TEXT NOT NULL,
    events       BIGINT NOT NULL,
    state        TEXT NOT NULL,
    reason       TEXT NOT NULL DEFAULT '',
    first_try_at BIGINT NOT NULL DEFAULT 0,
    last_try_at  BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX overage_reports_by_month ON overage_reports (tenant_id, month, plan);
CREATE INDEX overage_reports_by_state ON overage_reports (state);
