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
    last_login_at BIGINT NOT NULL DEFAULT 0,
    totp_secret   TEXT NOT NULL DEFAULT '', -- sealed; empty without a second factor
    totp_step     BIGINT NOT NULL DEFAULT 0 -- the time step of the last code that was used
);
CREATE INDEX users_by_tenant ON users (tenant_id);

CREATE TABLE recovery_codes (
    user_id TEXT NOT NULL REFERENCES users (id) ON DELETE CASCADE,
    hash    TEXT NOT NULL,
    PRIMARY KEY (user_id, hash)
);

-- One-time links that set a password: a reset if user_id is set, and otherwise an invitation.
CREATE TABLE password_links (
    id         TEXT PRIMARY KEY,
    hash       TEXT NOT NULL UNIQUE,
    tenant_id  TEXT REFERENCES tenants (id) ON DELETE CASCADE,
    user_id    TEXT REFERENCES users (id) ON DELETE CASCADE,
    email      TEXT NOT NULL,
    role       TEXT NOT NULL,
    made_by    TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE UNIQUE INDEX password_links_by_address ON password_links (COALESCE(tenant_id, ''), email);

CREATE TABLE sessions (
    hash       TEXT PRIMARY KEY,
    user_id    TEXT NOT NULL REFERENCES users (id) ON DELETE CASCADE,
    pending    BOOLEAN NOT NULL, -- the password was right, and the second factor is still owed
    expires_at BIGINT NOT NULL
);
CREATE INDEX sessions_by_user ON sessions (user_id);
CREATE INDEX sessions_by_expiry ON sessions (expires_at);

-- Passwords or codes tried since the last good one. address is a keyed hash of what they were tried against.
CREATE TABLE login_attempts (
    address    TEXT PRIMARY KEY,
    attempts   BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX login_attempts_by_expiry ON login_attempts (expires_at);
