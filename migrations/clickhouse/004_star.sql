-- Records that package star copies from the control database, as JSON. An empty body is a removed record.
CREATE TABLE IF NOT EXISTS star_copies (
    kind    LowCardinality(String),
    key     String,
    body    String,
    version Int64
) ENGINE = ReplacingMergeTree(version) ORDER BY (kind, key)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- A copy of the ledger. Its counts only rise, so their sum tells the later row.
CREATE TABLE IF NOT EXISTS star_usage (
    project_id String,
    hour       DateTime('UTC'),
    received   Int64,
    stored     Int64,
    repeats    Int64,
    rejected   Int64,
    version    UInt64 MATERIALIZED received + stored + repeats + rejected
) ENGINE = ReplacingMergeTree(version) ORDER BY (hour, project_id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

CREATE OR REPLACE VIEW dim_tenant DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
WITH JSONExtract(body, 'Tuple(tenant_key Int64, tenant_id String, name String, plan String)') AS r
SELECT r.tenant_key AS tenant_key, r.tenant_id AS tenant_id, r.name AS name, r.plan AS plan,
    fromUnixTimestamp64Milli(JSONExtractInt(body, 'from'), 'UTC') AS valid_from,
    fromUnixTimestamp64Milli(nullIf(JSONExtractInt(body, 'to'), 0), 'UTC') AS valid_to, toBool(valid_to IS NULL) AS is_current
FROM star_copies FINAL WHERE kind = 'tenant' AND body != '';

CREATE OR REPLACE VIEW dim_partner DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
WITH JSONExtract(body, 'Tuple(partner_key Int64, tenant_key Int64, project_id String, tenant_id String, name String, timezone String, plan String)') AS r
SELECT r.partner_key AS partner_key, r.tenant_key AS tenant_key, r.project_id AS project_id, r.tenant_id AS tenant_id,
    r.name AS name, r.timezone AS timezone, r.plan AS plan,
    fromUnixTimestamp64Milli(JSONExtractInt(body, 'from'), 'UTC') AS valid_from,
    fromUnixTimestamp64Milli(nullIf(JSONExtractInt(body, 'to'), 0), 'UTC') AS valid_to, toBool(valid_to IS NULL) AS is_current
FROM star_copies FINAL WHERE kind = 'partner' AND body != '';

CREATE OR REPLACE VIEW dim_geo DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
WITH JSONExtract(body, 'Tuple(geo_key String, country String, subregion String, continent String)') AS r
SELECT r.geo_key AS geo_key, r.country AS country, r.subregion AS subregion, r.continent AS continent
FROM star_copies FINAL WHERE kind = 'geo' AND body != '';

CREATE OR REPLACE VIEW dim_event_schema DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
WITH JSONExtract(body, 'Tuple(event_schema_key Int64, project_id String, event_name String, event_version String, event_class String)') AS r
SELECT r.event_schema_key AS event_schema_key, r.project_id AS project_id, r.event_name AS event_name,
    r.event_version AS event_version, r.event_class AS event_class
FROM star_copies FINAL WHERE kind = 'schema' AND body != '';

CREATE OR REPLACE VIEW dim_property DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT toInt64(bitShiftRight(sipHash64(property_id, toUnixTimestamp64Milli(valid_from)), 1)) AS property_key, property_id,
    JSONExtractString(attributes, 'name') AS name, attributes, valid_from,
    leadInFrame(toNullable(valid_from)) OVER (PARTITION BY property_id ORDER BY valid_from ROWS BETWEEN CURRENT ROW AND 1 FOLLOWING) AS valid_to,
    toBool(valid_from <= now64() AND ifNull(valid_to > now64(), true)) AS is_current
FROM property_versions FINAL
UNION ALL SELECT 0, '', 'Unknown', '{}', toDateTime64(0, 3, 'UTC'), NULL, true;

CREATE OR REPLACE VIEW dim_supplier DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT toInt64(bitShiftRight(sipHash64(supplier_id, toUnixTimestamp64Milli(valid_from)), 1)) AS supplier_key, supplier_id,
    JSONExtractString(attributes, 'name') AS name, attributes, valid_from,
    leadInFrame(toNullable(valid_from)) OVER (PARTITION BY supplier_id ORDER BY valid_from ROWS BETWEEN CURRENT ROW AND 1 FOLLOWING) AS valid_to,
    toBool(valid_from <= now64() AND ifNull(valid_to > now64(), true)) AS is_current
FROM supplier_versions FINAL
UNION ALL SELECT 0, '', 'Unknown', '{}', toDateTime64(0, 3, 'UTC'), NULL, true;

CREATE OR REPLACE VIEW dim_currency DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT toInt64(bitShiftRight(sipHash64(currency, day), 1)) AS currency_key, currency,
    toNullable(rate) AS rate, toNullable(digits) AS digits, day AS valid_from,
    leadInFrame(toNullable(day)) OVER (PARTITION BY currency ORDER BY day ROWS BETWEEN CURRENT ROW AND 1 FOLLOWING) AS valid_to,
    toBool(valid_from <= toDate(now(), 'UTC') AND ifNull(valid_to > toDate(now(), 'UTC'), true)) AS is_current
FROM currency_rates FINAL
UNION ALL SELECT 0, '', NULL, NULL, toDate(0), NULL, true;

CREATE OR REPLACE VIEW dim_calendar DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT toDate('1970-01-01') + number AS date_key, toYear(date_key) AS year, toQuarter(date_key) AS quarter,
    toMonth(date_key) AS month, toDayOfMonth(date_key) AS day, toISOYear(date_key) AS iso_year, toISOWeek(date_key) AS iso_week,
    toDayOfWeek(date_key) AS weekday, toBool(weekday >= 6) AS is_weekend
FROM numbers(47482);

-- One row for each event that the facts may count, with only what they may show. It is not for BI tools.
--
-- A field is shown only if the project's record lists it. That record is known to be as new as the events up to
-- the copied sequence number, so later ones wait. Text that a sender chose is only ever matched against a list.
CREATE OR REPLACE VIEW star_events AS
WITH
    -- As event.MonthsBefore: from a day that the earlier month lacks, that month's end.
    (n -> if(toDayOfMonth(subtractMonths(now('UTC'), n)) = toDayOfMonth(now('UTC')), subtractMonths(now('UTC'), n),
        addDays(toStartOfDay(subtractMonths(now('UTC'), n)), 1))) AS monthsAgo,
    kept AS (
        SELECT project_id, occurred_at, toStartOfHour(occurred_at) AS hour, toDate(occurred_at) AS date_key,
            event_name AS sent_name, event_type, event_class, schema_id, surface_id, client_geo_class, client_device_class,
            position, found, latency_ms, value_minor, currency AS sent_currency, property_id, supplier_id, attributes
        FROM silver
        -- 4 is the purpose platform_analytics.
        WHERE bitAnd(purposes, 4) != 0
            AND seq <= (SELECT max(toUInt64OrZero(body)) FROM star_copies FINAL WHERE kind = 'seq')
            AND (retention_class = 'aggregate_long' OR occurred_at >= multiIf(
                retention_class = 'temp_processing', subtractDays(now('UTC'), 30),
                retention_class IN ('behavioral_short', 'system_metric'), monthsAgo(13),
                retention_class = 'behavioral_long', monthsAgo(25),
                retention_class = 'tx_audit', monthsAgo(84),
                retention_class = 'compliance_log', monthsAgo(120), now('UTC')))),
    permitted AS (
        SELECT project_id, occurred_at, hour, date_key, sent_name, event_type, event_class,
            if(has(shown, 'event_version'), schema_id, concat(sent_name, '/*')) AS shown_schema,
            if(has(shown, 'surface_id'), surface_id, '') AS surface,
            if(has(shown, 'client_device_class'), client_device_class, '') AS device,
            if(has(shown, 'client_geo_class'), substring(client_geo_class, 1, 2), '') AS country,
            if(has(shown, 'property_id'), property_id, '') AS property,
            if(has(shown, 'supplier_id'), supplier_id, '') AS supplier,
            if(has(shown, 'currency'), sent_currency, '') AS currency,
            if(hasAll(shown, ['currency', 'value_minor']), toDecimal128(value_minor, 0), NULL) AS amount,
            if(has(shown, 'position'), position, NULL) AS rank,
            if(has(shown, 'found'), found, NULL) AS results,
            if(has(shown, 'latency_ms'), latency_ms, NULL) AS latency,
            if(has(shown, 'attributes.success'), JSONExtractRaw(attributes, 'success'), '') AS success,
            if(has(shown, 'attributes.rating'), toFloat64OrNull(JSONExtractRaw(attributes, 'rating')), NULL) AS rating
        FROM kept
        JOIN (SELECT key AS project_id, JSONExtract(body, 'shown', 'Array(String)') AS shown,
                JSONExtractInt(body, 'retention_days') AS retention_days FROM star_copies FINAL
            WHERE kind = 'project' AND hasAll(shown, ['event_name', 'occurred_at'])) AS projects USING project_id
        WHERE retention_days = 0 OR occurred_at >= subtractDays(now('UTC'), retention_days))
SELECT e.hour AS hour, e.date_key AS date_key, partner.tenant_key AS tenant_key, partner.partner_key AS partner_key,
    if(own_schemas.event_schema_key != 0, own_schemas.event_schema_key, builtin.event_schema_key) AS event_schema_key,
    if(event_schema_key != 0, e.sent_name, 'other') AS event_name, e.event_type AS event_type, e.event_class AS event_class,
    e.surface AS surface_id, e.device AS device_class, geo.geo_key AS geo_key,
    properties.property_key AS property_key, suppliers.supplier_key AS supplier_key,
    e.currency AS currency, rates.currency_key AS currency_key, e.amount AS amount,
    e.rank AS rank, e.results AS results, e.latency AS latency, e.success AS success, e.rating AS rating
FROM permitted AS e
ASOF JOIN dim_partner AS partner ON e.project_id = partner.project_id AND e.occurred_at >= partner.valid_from
ASOF LEFT JOIN dim_property AS properties ON e.property = properties.property_id AND e.occurred_at >= properties.valid_from
ASOF LEFT JOIN dim_supplier AS suppliers ON e.supplier = suppliers.supplier_id AND e.occurred_at >= suppliers.valid_from
ASOF LEFT JOIN dim_currency AS rates ON e.currency = rates.currency AND e.date_key >= rates.valid_from
LEFT JOIN dim_geo AS geo ON e.country = geo.geo_key
LEFT JOIN dim_event_schema AS own_schemas ON e.project_id = own_schemas.project_id AND e.shown_schema = concat(own_schemas.event_name, '/', own_schemas.event_version)
LEFT JOIN (SELECT * FROM dim_event_schema WHERE project_id = '') AS builtin
    ON e.shown_schema = concat(builtin.event_name, '/', builtin.event_version)
SETTINGS join_use_nulls = 0;

-- Searching and browsing.
CREATE OR REPLACE VIEW fact_search_events DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT hour, date_key, tenant_key, partner_key, event_schema_key, event_name,
    surface_id, device_class, geo_key, property_key, supplier_key, currency, currency_key,
    count() AS events,
    countIf(event_type = 'search_query') AS searches,
    countIf(event_type = 'search_query' AND results IS NOT NULL) AS searches_with_found,
    countIf(event_type = 'search_query' AND results = 0) AS zero_result_searches,
    countIf(event_type = 'result_click') AS clicks,
    countIf(event_type = 'result_click' AND rank IS NOT NULL) AS positioned_clicks,
    sumIf(toDecimal128(rank, 0), event_type = 'result_click') AS click_position_sum,
    countIf(event_type = 'conversion') AS conversions,
    sumIf(amount, event_type = 'conversion') AS revenue_minor,
    count(latency) AS timed_events,
    sum(latency) AS latency_ms_sum,
    max(latency) AS latency_ms_max
FROM star_events WHERE event_class = 'discovery'
GROUP BY ALL;

-- Proposals.
CREATE OR REPLACE VIEW fact_proposal_events DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT hour, date_key, tenant_key, partner_key, event_schema_key, event_name,
    surface_id, device_class, geo_key, property_key, supplier_key, currency, currency_key,
    count() AS events,
    count(amount) AS valued_events,
    sum(amount) AS value_minor
FROM star_events WHERE event_class = 'proposal'
GROUP BY ALL;

-- Each step from checkout to purchase.
CREATE OR REPLACE VIEW fact_booking_funnel DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT hour, date_key, tenant_key, partner_key, event_schema_key, event_name,
    surface_id, device_class, geo_key, property_key, supplier_key, currency, currency_key,
    count() AS events,
    count(amount) AS valued_events,
    sum(amount) AS value_minor,
    countIf(event_type = 'conversion') AS conversions,
    sumIf(amount, event_type = 'conversion') AS revenue_minor
FROM star_events WHERE event_class = 'booking_funnel'
GROUP BY ALL;

-- What follows a booking.
CREATE OR REPLACE VIEW fact_post_booking DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT hour, date_key, tenant_key, partner_key, event_schema_key, event_name,
    surface_id, device_class, geo_key, property_key, supplier_key, currency, currency_key,
    count() AS events,
    count(amount) AS valued_events,
    sum(amount) AS value_minor,
    count(rating) AS ratings,
    sum(rating) AS rating_sum
FROM star_events WHERE event_class = 'post_booking'
GROUP BY ALL;

-- The payment steps of the funnel.
CREATE OR REPLACE VIEW fact_payment_events DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT hour, date_key, tenant_key, partner_key, event_schema_key, event_name,
    surface_id, device_class, geo_key, currency, currency_key,
    count() AS events,
    countIf(event_name = 'booking_funnel.payment.started') AS attempts,
    countIf(event_name = 'booking_funnel.payment.succeeded') AS successes,
    countIf(event_name = 'booking_funnel.payment.failed') AS failures,
    count(amount) AS valued_events,
    sum(amount) AS value_minor,
    count(latency) AS timed_events,
    sum(latency) AS latency_ms_sum,
    max(latency) AS latency_ms_max
FROM star_events WHERE startsWith(event_name, 'booking_funnel.payment.')
GROUP BY ALL;

-- Calls to suppliers.
CREATE OR REPLACE VIEW fact_supplier_health DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT hour, date_key, tenant_key, partner_key, event_schema_key, event_name,
    supplier_key,
    count() AS events,
    countIf(success = 'true') AS successes,
    countIf(success = 'false') AS failures,
    countIf(event_name = 'system_health.supplier.timed_out') AS timeouts,
    count(latency) AS timed_events,
    sum(latency) AS latency_ms_sum,
    max(latency) AS latency_ms_max
FROM star_events WHERE startsWith(event_name, 'system_health.supplier.')
GROUP BY ALL;

-- All other health events.
CREATE OR REPLACE VIEW fact_system_health DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT hour, date_key, tenant_key, partner_key, event_schema_key, event_name,
    surface_id,
    count() AS events,
    countIf(success = 'true') AS successes,
    countIf(success = 'false' OR event_name = 'system_health.error.raised') AS failures,
    count(latency) AS timed_events,
    sum(latency) AS latency_ms_sum,
    max(latency) AS latency_ms_max
FROM star_events WHERE event_class = 'system_health' AND NOT startsWith(event_name, 'system_health.supplier.')
GROUP BY ALL;

-- The ledger has no finer time than the hour of arrival, so its counts go to the version in force when that began.
CREATE OR REPLACE VIEW fact_partner_usage DEFINER = CURRENT_USER SQL SECURITY DEFINER AS
SELECT u.hour AS hour, toDate(u.hour) AS date_key, partner.tenant_key AS tenant_key, partner.partner_key AS partner_key,
    u.received AS events_received, u.stored AS events_stored, u.repeats AS events_repeated, u.rejected AS events_rejected
FROM (SELECT *, toDateTime64(hour, 3, 'UTC') AS began FROM star_usage FINAL) AS u
ASOF JOIN dim_partner AS partner ON u.project_id = partner.project_id AND u.began >= partner.valid_from;
