-- +goose Up
-- What all servers measured of themselves. Each count is in the row of its minute and in that of its hour.
CREATE TABLE service_counts (
    span_minutes BIGINT NOT NULL, -- 1 or 60
    started_at   BIGINT NOT NULL,
    series       TEXT NOT NULL,
    bucket       BIGINT NOT NULL, -- how long the successes took, or -1 for the failures
    total        BIGINT NOT NULL,
    PRIMARY KEY (span_minutes, started_at, series, bucket)
);

-- The minutes in which some server ran. The first is never removed: it says since when silence means downtime.
CREATE TABLE service_minutes (started_at BIGINT PRIMARY KEY);
