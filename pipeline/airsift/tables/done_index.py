"""What OUT already holds, small enough to keep for millions of recordings."""

import itertools
from enum import Enum

import numpy as np
import pyarrow as pa

from airsift.inputs.path_pattern import OnAir
from airsift.inputs.sources import Source
from airsift.labels import LABEL_NAMES
from airsift.tables.registry import SCHEMAS
from airsift.tables.snapshot import Snapshot
from airsift.tables.tally import Tally

_KEPT = ["status", "error", "station", "aired_at", *(f"{label}_s" for label in LABEL_NAMES)]
_KEYS = ["recording", "source_size", "source_version", "will_retry"]
_SEEN = -1


class Standing(Enum):
    TO_DO = "to do"
    DONE = "done"
    SEEN_BEFORE = "listed twice"


class DoneIndex:
    def __init__(self, snapshot: Snapshot) -> None:
        self._row_of: dict[str, int] = {}
        versions = [np.empty(0, np.int64)]
        tables = [SCHEMAS["recordings"].empty_table().select(_KEPT)]
        part_of: list[int] = []
        for index, rows in enumerate(snapshot.read("recordings", _KEYS + _KEPT)):
            names, *state = (rows[key].to_pylist() for key in _KEYS)
            self._row_of.update(zip(names, itertools.count(len(part_of)), strict=False))
            versions.append(np.fromiter(map(hash, zip(*state, strict=True)), np.int64))
            part_of += [index] * len(rows)
            tables.append(rows.select(_KEPT))
        self._part_of, self._versions = np.array(part_of, np.int32), np.concatenate(versions)
        self._rows = pa.concat_tables(tables).combine_chunks()
        self._station, self._aired_at, self._error = (
            self._rows[name].combine_chunks() for name in (*OnAir._fields, "error")
        )
        self._failed = self._rows["speech_s"].is_null().to_numpy()
        self._has_error = self._rows["error"].is_valid().to_numpy()
        self._done = np.zeros(len(part_of), bool)
        self._failed_names: dict[int, str] = {}

    def __len__(self) -> int:
        return len(self._done)

    def lookup(self, source: Source) -> tuple[Standing, int | None]:
        """How a listed recording stands, and its row if OUT has one."""
        row = self._row_of.get(source.name)
        if row == _SEEN:
            return Standing.SEEN_BEFORE, None
        self._row_of[source.name] = _SEEN
        if row is None or self._versions[row] != hash((source.size, source.version, False)):
            return Standing.TO_DO, row
        self._done[row] = True
        if self._failed[row]:
            self._failed_names[row] = source.name
        return Standing.DONE, row

    def error(self, row: int) -> str | None:
        return self._error[row].as_py() if self._has_error[row] else None

    def part_of(self, row: int) -> int:
        """The place in the snapshot of the part that holds the row."""
        return int(self._part_of[row])

    def on_air(self, row: int) -> OnAir:
        return OnAir(self._station[row].as_py(), self._aired_at[row].as_py())

    def is_labelled(self, row: int) -> bool:
        return not self._failed[row]

    def tally(self) -> Tally:
        """Of the recordings that were listed and found done."""
        names = [name for _, name in sorted(self._failed_names.items())]
        return Tally.of(self._rows.filter(self._done), failed_names=names)
