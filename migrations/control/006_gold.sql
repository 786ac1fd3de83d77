-- +goose Up
-- Days count UTC days from 1970.

-- Where silver has changed since gold last looked. The loader widens the row that is not taken.
-- The gold job takes it, finds the exact days, and deletes it.
CREATE TABLE gold_changes (
    project_id TEXT NOT NULL,
    taken      BOOLEAN NOT NULL,
    tenant_id  TEXT NOT NULL,
    first_day  BIGINT NOT NULL,
    last_day   BIGINT NOT NULL,
    first_seq  BIGINT NOT NULL,
    last_seq   BIGINT NOT NULL,
    PRIMARY KEY (project_id, taken)
);

CREATE TABLE gold_days (
    project_id    TEXT NOT NULL,
    day           BIGINT NOT NULL,
    tenant_id     TEXT NOT NULL,
    version       BIGINT NOT NULL,           -- raised by a change to the day or to a neighbour
    own_version   BIGINT NOT NULL,           -- the version at the last change to the day itself
    changed_at    BIGINT NOT NULL,
    stale_since   BIGINT NOT NULL,
    build         BIGINT NOT NULL DEFAULT 0, -- the current build, or 0
    built_version BIGINT NOT NULL DEFAULT 0,
    cutoff        BIGINT NOT NULL DEFAULT 0, -- the count that a value had to exceed to be among the build's leaders
    expires_at    BIGINT NOT NULL DEFAULT 0, -- when the first event that the build depends on expires
    rest_until    BIGINT NOT NULL DEFAULT 0, -- the job leaves the day alone until then
    wipes         BIGINT NOT NULL DEFAULT 0, -- how often its rows were deleted without waiting for questions
    PRIMARY KEY (project_id, day)
);
CREATE INDEX gold_days_stale ON gold_days (stale_since) WHERE version > built_version;
CREATE INDEX gold_days_by_expiry ON gold_days (expires_at);

-- Builds that are not current: unfinished, superseded or invalidated.
CREATE TABLE gold_discards (
    project_id    TEXT NOT NULL,
    day           BIGINT NOT NULL,
    build         BIGINT NOT NULL,
    due_at        BIGINT NOT NULL, -- its rows may be deleted from then on
    writing_until BIGINT NOT NULL, -- more rows may arrive until then
    PRIMARY KEY (project_id, day, build)
);
