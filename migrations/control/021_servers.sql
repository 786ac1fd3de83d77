-- +goose Up
-- What servers on PostgreSQL share. With SQLite these tables stay empty.

-- The uses of one key within its limit's span.
CREATE TABLE rate_windows (
    name       TEXT PRIMARY KEY,
    uses       TEXT NOT NULL,  -- their times, as the text of an array
    expires_at BIGINT NOT NULL -- from then on the row says nothing
);

-- One key's token bucket, in thousandths of a token.
CREATE TABLE rate_buckets (
    name       TEXT PRIMARY KEY,
    level      BIGINT NOT NULL,
    drawn      BIGINT NOT NULL, -- by the last draw
    drawn_at   BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);

-- At most one row: how the data folder and the journal are told from copies of them.
CREATE TABLE shared_folder (
    id           BIGINT PRIMARY KEY,
    number       BIGINT NOT NULL DEFAULT 0, -- of the newest mark in the folder
    token        TEXT NOT NULL DEFAULT '',
    served_at    BIGINT NOT NULL DEFAULT 0, -- when a running server last made a mark
    journal_size BIGINT NOT NULL DEFAULT 0,
    journal_tail TEXT NOT NULL DEFAULT ''   -- a hash of the bytes that end at journal_size
);
