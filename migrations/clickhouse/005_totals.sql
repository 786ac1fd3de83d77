-- Daily counts of the events that retention has removed. Nothing can rebuild them.
-- A run that counts again writes the same keys, and the highest count stands, so read with FINAL.
CREATE TABLE IF NOT EXISTS totals (
    tenant_id       LowCardinality(String),
    project_id      LowCardinality(String),
    day             Date,
    event_name      LowCardinality(String), -- a built-in name, or else 'other'
    retention_class LowCardinality(String),
    purposes        UInt8,
    run             Int64,
    events          UInt64
) ENGINE = ReplacingMergeTree(events)
ORDER BY (tenant_id, project_id, day, event_name, retention_class, purposes, run)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- The server reads this row to prove that the reader's row filter works.
INSERT INTO totals (tenant_id) VALUES ('canary');

-- The earliest event of each retention class in a bronze batch, in Unix milliseconds.
-- It spares retention from decoding a batch again until something in it has expired.
CREATE TABLE IF NOT EXISTS bronze_bounds (
    day        Date,
    batch_id   String,
    tenant_id  String,
    project_id String,
    earliest   Map(String, Int64)
) ENGINE = ReplacingMergeTree PARTITION BY day ORDER BY batch_id
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;
