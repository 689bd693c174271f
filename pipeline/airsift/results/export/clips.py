"""An export of the audio itself: which clips there are to be, which are done, and their list."""

import csv
import hashlib
import io
import logging
import os
import re
import shutil
import sys
from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from duckdb import DuckDBPyConnection

from airsift.engine.cluster import Cluster
from airsift.engine.plan import Plan
from airsift.engine.progress import ProgressView
from airsift.engine.signals import stop_requests
from airsift.errors import UsageError
from airsift.inputs.sources import Source, unescaped
from airsift.inputs.walk import ABSENT, look_up
from airsift.inputs.zones import zone_named
from airsift.results.export.cutting import UNFINISHED, ClipJob, Clips
from airsift.results.export.formats import in_milliseconds
from airsift.results.export.saving import Written, within_limit
from airsift.results.export.shaping import Exported
from airsift.results.query.database import zone_of
from airsift.results.query.printing import FORMULA
from airsift.storage.locations import Location, PathOrUrl, is_url
from airsift.storage.retry import on_each
from airsift.wording import for_terminal

METADATA = "metadata.csv"
COLUMNS = ("file_name", "recording", "start_s", "end_s", "label", "station", "aired_at")

_FOLDER = "clips"
_IF_MOVED = ". If it has moved, `airsift label` on its new place tells the tables"
# Hugging Face's loader takes these words in a path for the name of a split, and then leaves out
# every file whose path has none. It does not know them with a capital letter.
_SPLIT_WORD = re.compile(
    r"(?<![^-._ 0-9/])(train(ing)?|test(ing)?|val(id(ation)?)?|dev|eval(uation)?)(?![^-._ 0-9/])"
)
_HIDDEN = re.compile(r"(?<![^/])(\.|__)")
"""It passes over these folders, and takes `::` for a chain of URLs."""

log = logging.getLogger("airsift")


class _Recording(NamedTuple):
    clips: Clips
    labels: list[str]
    station: str | None
    aired_at: datetime | None
    size: int | None
    version: str | None


class ClipExport:
    """A clip's name tells its source and span, and it gets that name only once it is whole.

    So one listing finds what is left to do, and nothing else has to be kept between runs.
    """

    def __init__(
        self,
        db: DuckDBPyConnection,
        recordings: Iterable[Exported],
        output: PathOrUrl,
        format: str,
        *,
        with_missing: bool,
    ) -> None:
        self._output, self._format = Location.of(output), format
        self._zone: ZoneInfo = zone_named(zone_of(db))
        self._failed: dict[str, str] = {}
        self._recordings: dict[str, _Recording] = {}
        stored = db.sql(
            """SELECT recording, track, channels, source_size, source_version,
                aired_at AT TIME ZONE 'UTC'
            FROM chosen"""
        ).fetchall()
        facts = {name: rest for name, *rest in stored}
        for one in recordings:
            holes = set() if with_missing else {s for s in one.spans if s.label == "missing"}
            if not (rows := in_milliseconds(span for span in one.rows() if span not in holes)):
                continue
            track, channels, size, version, aired_at = facts[one.recording]
            # Other audio under the same name gives clips of other names.
            identity = repr((one.recording, track, size, version)).encode()
            prefix = f"{_folder_of(one.name)}/{hashlib.sha256(identity).hexdigest()[:10]}_"
            spans = np.array([row[:2] for row in rows], np.int64)
            clips = Clips(prefix, track, spans, mixes=(channels or 1) > 1)
            labels = [sys.intern(label) for *_, label in rows]
            self._recordings[one.recording] = _Recording(
                clips, labels, one.station, aired_at and aired_at.replace(tzinfo=UTC), size, version
            )

    def run(self, cluster: Cluster, *, overwrite: bool, progress: bool) -> Written:
        output = self._output
        with output.reported("cannot be read"):
            if not overwrite:
                self._check_metadata()
            to_cut = self._to_cut()
        with output.reported("cannot be written"):
            if to_cut:
                self._cut(to_cut, cluster, progress)
            for name, cause in self._failed.items():
                log.warning("No clips of %s: %s.", for_terminal(name), cause)
            names = self._write_metadata()
        return Written([*names, METADATA], self._failed)

    def _check_metadata(self) -> None:
        """The list may grow. One with anything else in it may hold someone's transcripts."""
        if not (file := self._output / METADATA).failing_fast().info():
            return
        with io.TextIOWrapper(file.open(), "utf-8", errors="replace", newline="") as text:
            others = {hash(tuple(row)) for row in csv.reader(text)}
        others.difference_update(map(hash, self._rows()))
        if others:
            raise UsageError(
                f"{file} was edited, or lists clips that this export does not have. It was left "
                "as it is. Export to another folder, or replace it with --overwrite."
            )

    def _to_cut(self) -> dict[str, Clips]:
        # A power cut can leave an empty file under its final name.
        done = {f"{_FOLDER}/{n}" for n, size in (self._output / _FOLDER).files().items() if size}
        to_cut = {}
        for name, (clips, *_) in self._recordings.items():
            spans = dict.fromkeys(map(tuple, clips.spans.tolist()))  # two tags may share a span
            if left := [(a, b) for a, b in spans if clips.path(a, b, self._format) not in done]:
                to_cut[name] = clips._replace(spans=np.array(left, np.int64))
        return to_cut

    def _cut(self, to_cut: dict[str, Clips], cluster: Cluster, progress: bool) -> None:
        unfinished = self._output / UNFINISHED
        if unfinished.is_local:
            os.makedirs(unfinished.path, exist_ok=True)
        try:
            with (
                cluster.open() as executor,
                ProgressView(visible=progress) as view,
                stop_requests() as stop_requested,
            ):
                shared = executor.context.for_workers(self._output)
                plan = Plan(ClipJob(executor.context, shared, self._format, to_cut), executor)
                for result in filter(None, plan.run(self._sources(to_cut), view, stop_requested)):
                    self._failed |= result.value.value
        finally:
            if unfinished.is_local:
                shutil.rmtree(unfinished.path, ignore_errors=True)

    def _sources(self, names: Collection[str]) -> Iterator[Source]:
        """Those that are as they were when they were labelled."""
        for name, source in zip(names, on_each(_source, names, is_url), strict=True):
            *_, size, version = self._recordings[name]
            if source.size is None:
                advice = _IF_MOVED * (source.version == ABSENT)
                self._failed[name] = f"it cannot be read: {source.version}{advice}"
            elif size is not None and (source.size, source.version) != (size, version):
                self._failed[name] = "it has changed since it was labelled, so label it again"
            else:
                yield source._replace(name=name, private_location=source.location.text)

    def _write_metadata(self) -> list[str]:
        """Last, so that it lists only clips that are there. Returns their names."""
        names: dict[str, None] = {}
        with io.TextIOWrapper(data := io.BytesIO(), "utf-8", newline="") as text:
            writer = csv.writer(text)
            for row in self._rows():
                writer.writerow(row)
                names[row[0]] = None
            text.flush()
            (self._output / METADATA).write(data.getvalue())
        return list(names)[1:]

    def _rows(self) -> Iterator[tuple[str, ...]]:
        yield COLUMNS
        for name, (clips, labels, station, aired_at, *_) in self._recordings.items():
            if name in self._failed:
                continue
            for (start, end), label in zip(clips.spans.tolist(), labels, strict=True):
                at = aired_at and aired_at + timedelta(milliseconds=start)
                yield (
                    clips.path(start, end, self._format),
                    name,
                    f"{start / 1000:.3f}",
                    f"{end / 1000:.3f}",
                    _not_a_formula(label),
                    _not_a_formula(station or ""),
                    at.astimezone(self._zone).isoformat(timespec="milliseconds") if at else "",
                )


def _folder_of(name: str) -> str:
    name = _SPLIT_WORD.sub(lambda word: word[0].capitalize(), name)
    return within_limit(_FOLDER + "/" + _HIDDEN.sub(r"-\1", name).replace("::", "--"))


def _source(name: str) -> Source:
    """A name has escapes for any bytes that are not UTF-8."""
    source = look_up(Location(name).failing_fast())[1]
    if source.size is None and "\\x" in name:
        return look_up(Location(unescaped(name)))[1]
    return source


def _not_a_formula(text: str) -> str:
    return "'" * bool(re.match(FORMULA, text)) + text
