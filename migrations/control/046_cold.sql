-- +goose Up
-- Where a ClickHouse of the operator's own keeps cold months; see package cold. Dedicated databases follow their server.
ALTER TABLE placements ADD COLUMN cold_policy TEXT NOT NULL DEFAULT '';
ALTER TABLE placements ADD COLUMN cold_volume TEXT NOT NULL DEFAULT '';
ALTER TABLE placements ADD COLUMN cold_recalled BOOLEAN NOT NULL DEFAULT FALSE; -- the operator wants no month cold

-- What was last seen of each placement's cold months.
ALTER TABLE placements ADD COLUMN cold_months TEXT NOT NULL DEFAULT '[]';
ALTER TABLE placements ADD COLUMN cold_outage TEXT NOT NULL DEFAULT '';  -- why they cannot be read
ALTER TABLE placements ADD COLUMN cold_failure TEXT NOT NULL DEFAULT ''; -- why the last pass that moves them failed
ALTER TABLE placements ADD COLUMN cold_moved_at BIGINT NOT NULL DEFAULT 0;

-- A batch with events in cold months, which is not loaded during an outage.
ALTER TABLE batches ADD COLUMN cold BOOLEAN NOT NULL DEFAULT FALSE;
-- The claimed_seq of the last load that was taken up a second time.
ALTER TABLE loader_state ADD COLUMN resumed_seq BIGINT NOT NULL DEFAULT 0;
