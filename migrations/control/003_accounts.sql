-- +goose Up
-- Staff keys and staff users have no tenant. In a column of times, 0 is "never".
CREATE TABLE api_keys (
    id          TEXT PRIMARY KEY,
    hash        TEXT NOT NULL UNIQUE,
    hint        TEXT NOT NULL,
    role        TEXT NOT NULL,
    name        TEXT NOT NULL,
    tenant_id   TEXT REFERENCES tenants (id) ON DELETE CASCADE,
    project_id  TEXT REFERENCES projects (id) ON DELETE CASCADE,
    surface     TEXT NOT NULL,
    origins     TEXT NOT NULL,
    signed      BOOLEAN NOT NULL DEFAULT FALSE, -- the signing secret is derived from the id and the master secret
    created_at  BIGINT NOT NULL,
    expires_at  BIGINT NOT NULL DEFAULT 0, -- the end of a rotation's overlap
    revoked_at  BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX api_keys_by_tenant ON api_keys (tenant_id);

CREATE TABLE users (
    id            TEXT PRIMARY KEY,
    tenant_id     TEXT REFERENCES tenants (id) ON DELETE CASCADE,
    email         TEXT NOT NULL UNIQUE, -- in lower case
    password_hash TEXT NOT NULL,
    role          TEXT NOT NULL,
    created_at    BIGINT NOT NULL,
    last_login_at BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX users_by_tenant ON users (tenant_id);

CREATE TABLE sessions (
    hash       TEXT PRIMARY KEY,
    user_id    TEXT NOT NULL REFERENCES users (id) ON DELETE CASCADE,
    expires_at BIGINT NOT NULL
);
CREATE INDEX sessions_by_user ON sessions (user_id);
CREATE INDEX sessions_by_expiry ON sessions (expires_at);

-- Logins tried since the last good one. address is a keyed hash of what was typed as the e-mail address.
CREATE TABLE login_attempts (
    address    TEXT PRIMARY KEY,
    attempts   BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX login_attempts_by_expiry ON login_attempts (expires_at);
