-- +goose Up
-- The cursor of a JSON pull that is paged by number, by a hash of who asked for what.
CREATE TABLE pull_pins (
    id         TEXT PRIMARY KEY,
    next_page  TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
