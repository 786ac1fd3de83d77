-- +goose Up
-- Each project's latest reasons for rejects, by the minute. A detail never holds a sender's value.
CREATE TABLE recent_rejects (
    project_id TEXT NOT NULL,
    minute     BIGINT NOT NULL,
    code       TEXT NOT NULL,
    detail     TEXT NOT NULL,
    total      BIGINT NOT NULL,
    PRIMARY KEY (project_id, minute, code, detail)
);

-- The head of a project's review list. Whoever adds or removes items locks this row first.
CREATE TABLE review_lists (
    project_id  TEXT PRIMARY KEY REFERENCES projects (id) ON DELETE CASCADE,
    version     BIGINT NOT NULL DEFAULT 0, -- raised when items come or go
    last_id     BIGINT NOT NULL DEFAULT 0,
    overflow    BIGINT NOT NULL DEFAULT 0, -- events with something new that the list had no room for
    overflow_at BIGINT NOT NULL DEFAULT 0,
    created_at  BIGINT NOT NULL
);

-- field and type are empty in the item for an event name.
CREATE TABLE review_items (
    project_id    TEXT NOT NULL REFERENCES review_lists (project_id) ON DELETE CASCADE,
    id            BIGINT NOT NULL,
    event_name    TEXT NOT NULL,
    field         TEXT NOT NULL,
    type          TEXT NOT NULL,
    first_seen_at BIGINT NOT NULL,
    reviewed_at   BIGINT NOT NULL DEFAULT 0,
    reviewed_by   TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (project_id, id)
);

-- How far an audience, 'project' or 'operator', has been told about a project's list.
-- While alert_id is set, an alert from sent_* up to through_* is being tried.
CREATE TABLE review_alerts (
    project_id       TEXT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    audience         TEXT NOT NULL,
    webhook          TEXT NOT NULL DEFAULT '', -- the project's URL and secret, sealed
    due_at           BIGINT NOT NULL,
    sent_id          BIGINT NOT NULL DEFAULT 0,
    sent_overflow    BIGINT NOT NULL DEFAULT 0,
    sent_at          BIGINT NOT NULL DEFAULT 0,
    alert_id         TEXT NOT NULL DEFAULT '',
    through_id       BIGINT NOT NULL DEFAULT 0,
    through_overflow BIGINT NOT NULL DEFAULT 0,
    attempts         BIGINT NOT NULL DEFAULT 0,
    last_error       TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (project_id, audience)
);
CREATE INDEX review_alerts_by_due ON review_alerts (due_at);
