"""A sample of what else an OUT holds, for a tagger whose annotations give only its classes."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from airsift.grid import TICKS_PER_S
from airsift.models.base import Scores
from airsift.spans import UNLABELLED
from airsift.storage.retry import in_parallel
from airsift.tables.embeddings import stored_embeddings
from airsift.tables.parts import Part
from airsift.tables.snapshot import Snapshot
from airsift.training.excerpts import Excerpt, key_of

ROW_GROUPS = 24
"""Each is under 1 MB of a file, and a few hours."""
ROWS = 300
"""Each is a minute, or a shorter recording."""


def draw_contrast(tables: Snapshot, annotated: Collection[str], class_count: int) -> list[Excerpt]:
    """From row groups that lie evenly among the parts, and recordings that are not `annotated`."""
    parts = [part for part in sorted(tables.parts) if "embeddings" in part.files]
    edges = np.cumsum([0, *(part.files["embeddings"].size for part in parts)])
    places = np.interp(
        (np.arange(ROW_GROUPS) + 0.5) / ROW_GROUPS, edges / edges[-1], range(len(edges))
    )
    shares: dict[int, list[float]] = {}
    for place in places.tolist():
        shares.setdefault(int(place), []).append(place % 1)
    found = pa.concat_tables(in_parallel(lambda at: _read(tables, parts[at], shares[at]), shares))
    found = found.filter(~pc.field("recording").isin(pa.array(annotated, pa.string())))
    names, starts = found.select(["recording", "start_s"]).to_pydict().values()
    # Without its folders, a name is the same wherever the archive lies.
    keys = [key_of(name.rpartition("/")[2], at) for name, at in zip(names, starts, strict=True)]
    excerpts = []
    for row in sorted(range(len(keys)), key=keys.__getitem__)[:ROWS]:
        embeddings = stored_embeddings(found[row : row + 1]).copy()
        ticks = len(embeddings) * TICKS_PER_S
        excerpts.append(
            Excerpt(
                keys[row],
                names[row].rpartition("/")[2],
                Scores(np.empty((ticks, 0), np.float16), embeddings),
                np.ones(ticks, bool),
                np.full(ticks, UNLABELLED, np.int8),
                np.zeros((ticks, class_count), bool),
            )
        )
    return excerpts


def _read(tables: Snapshot, part: Part, shares: list[float]) -> pa.Table:
    """The row groups that lie at those shares of its length."""
    parquet = pq.ParquetFile(part.file(tables.out, "embeddings").open())
    groups = {int(share * parquet.num_row_groups) for share in shares}
    return parquet.read_row_groups(
        sorted(groups & set(range(parquet.num_row_groups))), use_threads=False
    )
