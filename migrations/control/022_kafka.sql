-- +goose Up
-- A batch with buffer_records > 0 is in Kafka, in that many records among the offsets from buffer_first to
-- buffer_last, and not yet in bronze.
ALTER TABLE batches ADD COLUMN buffer_records BIGINT NOT NULL DEFAULT 0;
ALTER TABLE batches ADD COLUMN buffer_first BIGINT NOT NULL DEFAULT 0;
ALTER TABLE batches ADD COLUMN buffer_last BIGINT NOT NULL DEFAULT 0;
CREATE INDEX batches_buffered ON batches (placement, buffer_first) WHERE buffer_records > 0;

-- A topic that may hold events. It outlives its placement until it has been deleted.
CREATE TABLE buffer_topics (
    placement    TEXT PRIMARY KEY,
    name         TEXT NOT NULL,
    cluster_id   TEXT NOT NULL,
    floor_offset BIGINT NOT NULL DEFAULT 0, -- a batch that starts below this can no longer be listed
    mark_offset  BIGINT NOT NULL DEFAULT 0, -- where the topic ended at marked_at
    marked_at    BIGINT NOT NULL DEFAULT 0,
    cleared_at   BIGINT NOT NULL DEFAULT 0, -- all that was written before this has been deleted
    turn         BIGINT NOT NULL DEFAULT 0  -- rises before and after each write of its batches to bronze
);

-- An erased actor's sessions, met in events that left the buffer while the erasure was queued. Those events
-- no longer show them to its pass. They go when it ends.
CREATE TABLE erased_sessions (
    id         TEXT PRIMARY KEY,
    project_id TEXT NOT NULL,
    erased_at  BIGINT NOT NULL, -- the erasure's created_at
    sealed     TEXT NOT NULL    -- the session's id
);
CREATE INDEX erased_sessions_by_erasure ON erased_sessions (project_id, erased_at);
