"""Reads an Iceberg table with PyIceberg, fails unless it equals a pull, and describes it as JSON."""

import json
import sys

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.table import StaticTable

location, endpoint, key_id, secret, pull, since = sys.argv[1:]
table = StaticTable.from_metadata(location, {
    "s3.endpoint": endpoint,
    "s3.region": "us-east-1",
    "s3.access-key-id": key_id,
    "s3.secret-access-key": secret,
})
order = [("created_at", "ascending"), ("event_id", "ascending")]
got, want = table.scan().to_arrow().sort_by(order), pq.read_table(pull).sort_by(order)
assert got.column_names == want.column_names, got.column_names
for field in want.schema:
    kind = pa.timestamp("us", "UTC") if pa.types.is_timestamp(field.type) else field.type
    assert got.schema.field(field.name).type in (kind, pa.large_string() if kind == pa.string() else kind), field
    assert got[field.name].cast(kind).equals(want[field.name].cast(kind)), (field.name, got[field.name], want[field.name])

bounded = set()
for snapshot in table.snapshots():
    for manifest in snapshot.manifests(table.io):
        for entry in manifest.fetch_manifest_entry(table.io, discard_deleted=False):
            bounded |= {*entry.data_file.lower_bounds, *entry.data_file.upper_bounds}
assert bounded <= {table.schema().find_field("created_at").field_id}, bounded

earlier = [entry.metadata_file for entry in table.metadata.metadata_log]
assert len(set(earlier)) == len(earlier) and all(table.io.new_input(file).exists() for file in earlier), earlier

recent = table.scan(row_filter=f"created_at >= '{since}'")
json.dump({
    "metadata": table.metadata_location,
    "ids": got["event_id"].to_pylist(),
    "snapshots": [f"{s.summary.operation.value} {table.scan(snapshot_id=s.snapshot_id).count()}" for s in table.snapshots()],
    "files": [task.file.file_path for task in table.scan().plan_files()],
    "recent": len(recent.plan_files()),
}, sys.stdout)
