"""The output tables. `docs/tables.md` describes each column."""

from airsift.tables import embeddings, features, recordings, scores, segments, tags

FORMAT_VERSION = 3
"""Rises with each release that adds a column or a table. A job then rewrites the older parts."""
VERSION_KEY = b"airsift.format_version"

SPAN_TABLES = {
    "segments": segments,
    "features": features,
    "tags": tags,
    "scores": scores,
    "embeddings": embeddings,
}
"""Each has a `SCHEMA`, and makes its `columns` from the recordings that were labelled.

`station` and `aired_at` are filled in afterwards, and any other column that it leaves out is null.
"""

SCHEMAS = {name: table.SCHEMA for name, table in {"recordings": recordings, **SPAN_TABLES}.items()}
