-- +goose Up
-- One row. The checks are the floors, which no setting can go below.
CREATE TABLE benchmark_rules (
    id            BIGINT PRIMARY KEY CHECK (id = 1),
    k_min_tenants BIGINT NOT NULL CHECK (k_min_tenants >= 10),
    k_min_events  BIGINT NOT NULL CHECK (k_min_events >= 100)
);
INSERT INTO benchmark_rules (id, k_min_tenants, k_min_events) VALUES (1, 10, 100);

-- Published bands. A row is never changed or deleted.
CREATE TABLE benchmarks (
    metric       TEXT NOT NULL,
    month        TEXT NOT NULL,
    peer_group   TEXT NOT NULL,
    bands        TEXT NOT NULL,
    published_at BIGINT NOT NULL,
    PRIMARY KEY (metric, month, peer_group)
);

-- The one publication of a metric and month that a tenant may give to and read, whatever group it moves to.
-- Tenants with too few events are seated too, so a row does not say that its tenant gave a value.
CREATE TABLE benchmark_seats (
    tenant_id  TEXT NOT NULL REFERENCES tenants (id) ON DELETE CASCADE,
    metric     TEXT NOT NULL,
    month      TEXT NOT NULL,
    peer_group TEXT NOT NULL,
    PRIMARY KEY (tenant_id, metric, month),
    FOREIGN KEY (metric, month, peer_group) REFERENCES benchmarks (metric, month, peer_group)
);
CREATE INDEX benchmark_seats_by_month ON benchmark_seats (metric, month);
