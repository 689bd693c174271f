"""What OUT already holds, small enough to keep for millions of recordings."""

import itertools
from collections.abc import Iterator
from enum import Enum
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from airsift.inputs.path_pattern import OnAir
from airsift.inputs.sources import Source
from airsift.labels import LABEL_NAMES
from airsift.tables.registry import SCHEMAS
from airsift.tables.snapshot import Snapshot
from airsift.tables.tally import Tally

_KEPT = [
    "status",
    "error",
    "will_retry",
    "station",
    "aired_at",
    *(f"{label}_s" for label in LABEL_NAMES),
]
_KEYS = ["recording", "source_size", "source_version", "will_retry", "source_fingerprint"]
_SEEN = -1
_MOST_ALIKE = 4096
"""Of files with one content. Past that they are decoded again, so that time stays linear."""


class Standing(Enum):
    TO_DO = "to do"
    DONE = "done"
    SEEN_BEFORE = "listed twice"


class DoneIndex:
    def __init__(self, snapshot: Snapshot) -> None:
        self._row_of: dict[str, int] = {}
        self.names: list[str] = []
        versions, contents, sizes = ([np.empty(0, np.int64)] for _ in range(3))
        tables = [SCHEMAS["recordings"].empty_table().select(_KEPT)]
        part_of: list[int] = []
        for index, rows in enumerate(snapshot.read("recordings", list({*_KEYS, *_KEPT}))):
            names, *state, prints = (rows[key].to_pylist() for key in _KEYS)
            self.names += names
            self._row_of.update(zip(names, itertools.count(len(part_of)), strict=False))
            versions.append(np.fromiter(map(hash, zip(*state, strict=True)), np.int64))
            contents.append(np.fromiter((hash(one) if one else 0 for one in prints), np.int64))
            sizes.append(rows["source_size"].fill_null(0).to_numpy())
            part_of += [index] * len(rows)
            tables.append(rows.select(_KEPT))
        self._part_of, self._versions = np.array(part_of, np.int32), np.concatenate(versions)
        self._contents, self._sizes = np.concatenate(contents), np.concatenate(sizes)
        self._rows = pa.concat_tables(tables).combine_chunks()
        self._station, self._aired_at, self._error = (
            self._rows[name].combine_chunks() for name in (*OnAir._fields, "error")
        )
        self._failed = self._rows["speech_s"].is_null().to_numpy()
        self._has_error = self._rows["error"].is_valid().to_numpy()
        self._will_retry = self._rows["will_retry"].fill_null(True).to_numpy()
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
        if row is None or self._versions[row] != _version_key(source):
            return Standing.TO_DO, row
        self._count_done(row, source.name)
        return Standing.DONE, row

    def pass_over(self, source: Source) -> None:
        """It is there, and not for this job."""
        self._row_of[source.name] = _SEEN

    def unlisted(self) -> Iterator[str]:
        return (name for name, row in self._row_of.items() if row != _SEEN)

    def unlisted_failures(self) -> list[int]:
        return list(filter(self._is_unlisted, np.flatnonzero(self._failed).tolist()))

    def _is_unlisted(self, row: int) -> bool:
        return self._row_of.get(self.names[row]) == row

    def is_listed(self, name: str) -> bool:
        return self._row_of.get(name) == _SEEN

    def drop(self, row: int) -> None:
        del self._row_of[self.names[row]]

    def has_size(self, size: int | None) -> bool:
        return bool(size) and size in self._known_sizes

    def unlisted_alike(self, source: Source) -> list[int]:
        """Rows with its fingerprint. Of those that have none: with its size and version."""
        keys, order = self._by_content
        wanted = (hash(source.fingerprint), _version_key(source)) if source.fingerprint else ()
        rows = (order[keys.searchsorted(key) : keys.searchsorted(key, "right")] for key in wanted)
        return [n for some in rows for n in some[:_MOST_ALIKE].tolist() if self._is_unlisted(n)]

    def move(self, row: int, name: str) -> None:
        self.drop(row)
        self._count_done(row, name)

    def has_fingerprint(self, row: int) -> bool:
        return bool(self._contents[row])

    def seconds_per_byte(self) -> float | None:
        hours = Tally.of(self._rows.filter(~self._failed), failed_names=[]).hours
        return hours * 3600 / size if (size := self._sizes[~self._failed].sum()) else None

    @cached_property
    def _known_sizes(self) -> set[int]:
        return set(np.unique(self._sizes).tolist())

    @cached_property
    def _by_content(self) -> tuple[NDArray[np.int64], NDArray[np.intp]]:
        keys = np.where(self._contents, self._contents, self._versions)
        rows = np.flatnonzero(~self._will_retry)
        rows = rows[keys[rows].argsort(kind="stable")]
        return keys[rows], rows

    def _count_done(self, row: int, name: str) -> None:
        self._done[row] = True
        if self._failed[row]:
            self._failed_names[row] = name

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


def _version_key(source: Source) -> int:
    return hash((source.size, source.version, False))
