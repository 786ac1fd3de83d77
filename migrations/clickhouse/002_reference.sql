-- The operator's reference data. A row holds from its time until the next row of the same key,
-- and a later write with the same key and time replaces it. attributes is a JSON object.
CREATE TABLE IF NOT EXISTS property_versions (
    property_id String,
    valid_from  DateTime64(3, 'UTC'),
    attributes  String
) ENGINE = ReplacingMergeTree ORDER BY (property_id, valid_from)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

CREATE TABLE IF NOT EXISTS supplier_versions (
    supplier_id String,
    valid_from  DateTime64(3, 'UTC'),
    attributes  String
) ENGINE = ReplacingMergeTree ORDER BY (supplier_id, valid_from)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- rate is the worth of one whole unit in a base of the operator's choosing, from the start of day in UTC.
-- digits is the number of decimal places in the currency's minor unit.
CREATE TABLE IF NOT EXISTS currency_rates (
    currency String,
    day      Date,
    rate     Decimal(24, 12),
    digits   UInt8
) ENGINE = ReplacingMergeTree ORDER BY (currency, day)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;
