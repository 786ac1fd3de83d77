-- One row is one project's events from one commit, as an S2-compressed Native block.
-- A batch that is rewritten gets a higher version.
CREATE TABLE IF NOT EXISTS bronze (
    batch_id    String,
    version     UInt64,
    tenant_id   String,
    project_id  String,
    received_at DateTime64(3, 'UTC'),
    events      String CODEC(NONE)
) ENGINE = MergeTree
PARTITION BY toDate(received_at)
ORDER BY batch_id
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    index_granularity = 64, min_bytes_for_wide_part = 1073741824,
    max_bytes_to_merge_at_max_space_in_pool = 268435456;

-- An empty string is an absent value, and so is an actor_hash of zero bytes.
CREATE TABLE IF NOT EXISTS silver (
    tenant_id           LowCardinality(String),
    project_id          LowCardinality(String),
    seq                 UInt64 CODEC(T64, LZ4),
    event_id            String,
    event_name          LowCardinality(String),
    event_type          LowCardinality(String),
    event_version       LowCardinality(String),
    occurred_at         DateTime64(3, 'UTC') CODEC(Delta, LZ4),
    ingested_at         DateTime64(3, 'UTC') CODEC(T64, LZ4),
    event_class         LowCardinality(String),
    schema_id           LowCardinality(String),
    privacy_class       LowCardinality(String),
    retention_class     LowCardinality(String),
    purposes            UInt8,
    policy_version      Int64 CODEC(T64, LZ4),
    surface_id          LowCardinality(String),
    session_id          String,
    actor_hash          FixedString(16),
    key_generation      UInt32,
    forgotten           Bool,
    client_locale       LowCardinality(String),
    client_currency     LowCardinality(String),
    client_geo_class    LowCardinality(String),
    client_device_class LowCardinality(String),
    query               String,
    query_id            String,
    index_slug          LowCardinality(String),
    position            Nullable(Int64),
    product_id          String,
    filters             String,
    sort                LowCardinality(String),
    referrer            String,
    latency_ms          Nullable(Float64),
    found               Nullable(Int64),
    conversion_type     LowCardinality(String),
    value_minor         Nullable(Int64),
    currency            LowCardinality(String),
    property_id         String,
    supplier_id         String,
    context             String,
    attributes          String,
    INDEX by_seq seq TYPE minmax GRANULARITY 1
) ENGINE = MergeTree
PARTITION BY (retention_class, toYYYYMM(occurred_at))
PRIMARY KEY (tenant_id, project_id, occurred_at)
ORDER BY (tenant_id, project_id, occurred_at, event_id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    non_replicated_deduplication_window = 10000, min_bytes_for_wide_part = 67108864;

-- The server reads this row to prove that the reader's row filter works. It has no purpose, so no question sees it.
INSERT INTO silver (tenant_id, retention_class) VALUES ('canary', 'aggregate_long');

-- An index of the ids in silver from the last days, as keyed hashes, for finding repeats.
CREATE TABLE IF NOT EXISTS seen (
    day     Date,
    through UInt64,
    key     FixedString(16) CODEC(NONE)
) ENGINE = MergeTree
PARTITION BY day
ORDER BY key
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    index_granularity = 512, min_compress_block_size = 8192, min_bytes_for_wide_part = 0;

-- Which control database these tables belong to.
CREATE TABLE IF NOT EXISTS installation (id String) ENGINE = MergeTree ORDER BY id
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;
