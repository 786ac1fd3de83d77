-- +goose Up
-- A placement is one ClickHouse database. Each tenant's events are in exactly one.
CREATE TABLE placements (
    name         TEXT PRIMARY KEY,
    isolation    TEXT NOT NULL,
    server       TEXT NOT NULL,                  -- the placement whose address and region it shares, or its own name
    slot         BIGINT NOT NULL DEFAULT 0,      -- if not 0, its database is the server's with this number added
    address      TEXT NOT NULL DEFAULT '',       -- a server's sealed URL; main's is what --clickhouse names
    replicated   BOOLEAN NOT NULL DEFAULT FALSE, -- a server's tables are; for main, --clickhouse-replicated says
    region       TEXT NOT NULL DEFAULT '',
    threads      BIGINT NOT NULL DEFAULT 0,      -- the limits of one read, or 0 for the default
    memory_bytes BIGINT NOT NULL DEFAULT 0,
    bound        BOOLEAN NOT NULL DEFAULT FALSE, -- its database has been marked as this placement
    ready        BOOLEAN NOT NULL DEFAULT FALSE, -- it may hold tenants
    takes_new    BOOLEAN NOT NULL DEFAULT FALSE, -- new tenants may be put here
    doubts       BIGINT NOT NULL DEFAULT 0,      -- raised by a breach, so that every server proves the row filter again
    created_at   BIGINT NOT NULL,
    UNIQUE (server, slot)
);
INSERT INTO placements (name, isolation, server, ready, takes_new, created_at) VALUES ('main', 'logical', 'main', TRUE, TRUE, 0);

-- One row for each placement. forgotten_seq <= loaded_seq, and seen_seq <= loaded_seq <= claimed_seq.
CREATE TABLE loader_state (
    placement     TEXT PRIMARY KEY REFERENCES placements (name) ON DELETE CASCADE,
    claimed_seq   BIGINT NOT NULL DEFAULT 0, -- handed out to its batches
    loaded_seq    BIGINT NOT NULL DEFAULT 0, -- wholly in its silver
    seen_seq      BIGINT NOT NULL DEFAULT 0, -- written to its index of seen ids
    forgotten_seq BIGINT NOT NULL DEFAULT 0, -- perhaps not in that index
    arrivals      BIGINT NOT NULL DEFAULT 0  -- how often a move has added to that index
);
INSERT INTO loader_state (placement) VALUES ('main');

-- A move that has not ended. It outlives its tenant, whose rows must still leave the leftover placement.
CREATE TABLE moves (
    tenant_id      TEXT PRIMARY KEY,
    source         TEXT NOT NULL,
    target         TEXT NOT NULL,
    stage          TEXT NOT NULL,
    leftover       TEXT NOT NULL DEFAULT '',   -- the source once the tenant has switched, or the target after a cancel
    attempt        TEXT NOT NULL DEFAULT '',   -- names the only try that may go on
    replaced_parts TEXT NOT NULL DEFAULT '[]', -- what must leave the leftover's disk
    started_at     BIGINT NOT NULL
);

-- The latest result of each placement's isolation check.
CREATE TABLE isolation_checks (
    placement  TEXT PRIMARY KEY REFERENCES placements (name) ON DELETE CASCADE,
    tried_at   BIGINT NOT NULL,
    decided_at BIGINT NOT NULL DEFAULT 0,      -- the last check that could tell
    breaches   TEXT NOT NULL DEFAULT '[]',     -- what that one found
    alerted    BOOLEAN NOT NULL DEFAULT FALSE
);
