-- Sums over silver. Each rollup fills the dimensions that it keeps and leaves the others empty.
-- A row counts only while the control database names its build as the current one for its day.
-- day counts UTC days from 1970, and ms is the start of the row's bucket.
CREATE TABLE IF NOT EXISTS gold (
    tenant_id           LowCardinality(String),
    project_id          LowCardinality(String),
    rollup              LowCardinality(String),
    day                 Int32,
    build               Int64,
    ms                  Int64 CODEC(Delta, LZ4),
    event_name          LowCardinality(String),
    event_type          LowCardinality(String),
    event_class         LowCardinality(String),
    surface_id          LowCardinality(String),
    currency            LowCardinality(String),
    client_device_class LowCardinality(String),
    client_geo_class    LowCardinality(String),
    client_locale       LowCardinality(String),
    index_slug          LowCardinality(String),
    query               String,
    product_id          String,
    found               Nullable(Int64), -- 0, or else NULL
    cutoff              UInt64 CODEC(T64, LZ4), -- the day's in a row of leaders, or else 0
    n_events            UInt64 CODEC(T64, LZ4),
    n_searches          UInt64 CODEC(T64, LZ4),
    n_identified        UInt64 CODEC(T64, LZ4),
    n_clicked           UInt64 CODEC(T64, LZ4),
    n_converted         UInt64 CODEC(T64, LZ4),
    n_counted           UInt64 CODEC(T64, LZ4),
    n_empty             UInt64 CODEC(T64, LZ4),
    n_clicks            UInt64 CODEC(T64, LZ4),
    n_placed            UInt64 CODEC(T64, LZ4),
    sum_position        Int128,
    n_conversions       UInt64 CODEC(T64, LZ4),
    n_valued            UInt64 CODEC(T64, LZ4),
    sum_value           Int128
) ENGINE = MergeTree
PARTITION BY intDiv(day, 32)
ORDER BY (tenant_id, project_id, rollup, day, build, ms)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1, index_granularity = 2048;

-- The server reads this row to prove that the reader's row filter works.
INSERT INTO gold (tenant_id) VALUES ('canary');
