"""Annotations in a CSV or Parquet table."""

import math
from collections.abc import Iterator
from functools import cache, partial

from airsift.inputs.annotations.annotated import Annotation
from airsift.inputs.annotations.times import TimeReader
from airsift.inputs.sheets import beside, read_sheet
from airsift.storage.locations import Location

COLUMNS = {
    "file": ("filename", "file_name", "recording", "path", "file_path", "audio"),
    "start": ("start_s", "start_time", "start_sec", "start_seconds", "onset", "begin"),
    "end": ("end_s", "end_time", "end_sec", "end_seconds", "offset", "stop"),
    "label": ("labels", "class", "event_label"),
    "group": (),
    "kind": (),
}


def table_marks(location: Location) -> Iterator[Annotation]:
    rows = list(read_sheet(location, COLUMNS, required=("file", "start", "end", "label")))
    times = TimeReader(
        (row.cells[name] for row in rows for name in ("start", "end")),
        separator=rows[0].separator if rows else "",
    )
    located = cache(partial(beside, location))
    for row in rows:
        file, start, end, label, *notes = (row.cells[name] for name in COLUMNS)
        if file is None or label is None:
            raise row.error(f"{'file' if file is None else 'label'} is empty.")
        whole_file = start is None and end is None
        span = (0.0, math.inf) if whole_file else times.span(start, end, row.where)
        group, kind = (None if note is None else str(note).casefold() for note in notes)
        yield Annotation(row.where, located(str(file)), *span, str(label), group, kind)
