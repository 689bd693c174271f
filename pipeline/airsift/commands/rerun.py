"""How the listed recordings, and what is made of them, change the rows that OUT already has."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import timedelta
from typing import Any

from airsift.commands.label_job import Staged
from airsift.commands.moves import earlier_rows, failures_left_behind, moved_folder
from airsift.engine.committer import Change
from airsift.errors import AirsiftError, TransientError, UsageError
from airsift.inputs.fingerprint import with_fingerprints
from airsift.inputs.path_pattern import OnAir
from airsift.inputs.presence import Presence
from airsift.inputs.sources import Source
from airsift.storage.locations import Location
from airsift.storage.s3 import AwsSettings
from airsift.tables.done_index import DoneIndex, Standing
from airsift.tables.recordings import error_with_note
from airsift.tables.tally import Tally

MOST_FAULTS = 100
"""Of airsift's own, on new recordings, before a job in which most fail that way is stopped."""


_AT_ONCE = 256
_ZONE_STEP, _WIDEST_ZONE = timedelta(minutes=15), timedelta(hours=14)


class Rerun:
    def __init__(
        self,
        done: DoneIndex,
        commit: Callable[[Change], None],
        *,
        min_age_s: float,
        knows_zone: bool,
    ) -> None:
        self._done, self._commit, self._knows_zone = done, commit, knows_zone
        self._latest_s = time.time() - min_age_s if min_age_s else math.inf
        self._old_rows: dict[str, int] = {}
        self._presence, self._moved_folders = Presence(), set[tuple[str, str]]()
        self.already_done = self.moved = self.restamped = self._faults = 0
        self.skipped: Counter[str] = Counter()
        self.tally = Tally()
        """Of this run's work."""

    def to_do(self, sources: Iterable[Source]) -> Iterator[Source]:
        done = self._done
        to_read: list[tuple[Source, int | None]] = []
        for source in sources:
            if (source.modified_s or 0) > self._latest_s:
                done.pass_over(source)
                self.skipped["newer than --min-age"] += 1
                continue
            standing, row = done.lookup(source)
            if standing is Standing.SEEN_BEFORE:
                self.skipped["listed twice"] += 1
            elif row is None and not done.has_size(source.size):
                yield source
            elif row is not None and standing is Standing.TO_DO:
                self._old_rows[source.name] = row
                on_air = self._on_air(source, row)
                yield source._replace(on_air=on_air, has_rows=done.is_labelled(row))
            elif row is not None and (done.has_fingerprint(row) or not source.size):
                self._keep(source, row, {})
            else:
                to_read.append((source, row))
                if len(to_read) == _AT_ONCE:
                    yield from self._unknown_by_content(to_read)
                    to_read = []
        yield from self._unknown_by_content(to_read)
        for row in failures_left_behind(self._moved_folders, done, self._presence):
            done.drop(row)
            self._commit(Change(edits=[(done.part_of(row), done.names[row], None)]))

    def replaces_row(self, source: Source) -> bool:
        return source.name in self._old_rows

    def _unknown_by_content(self, batch: list[tuple[Source, int | None]]) -> Iterator[Source]:
        """Of new names that may be moves. Rows that lack a fingerprint get theirs."""
        sources = with_fingerprints([source for source, _ in batch], AwsSettings())
        rows = {source.name: row for source, row in batch if row is not None}
        moves = earlier_rows([s for s in sources if s.name not in rows], self._done, self._presence)
        self.moved += len(moves)
        self._moved_folders |= {moved_folder(self._done.names[moves[new]], new) for new in moves}
        for source in sources:
            values = {"source_fingerprint": source.fingerprint} if source.fingerprint else {}
            if source.name in moves:
                values |= {"recording": source.name, "source_version": source.version}
            if (row := rows.get(source.name, moves.get(source.name))) is None:
                yield source
            else:
                self._keep(source, row, values)

    def _keep(self, source: Source, row: int, values: Mapping[str, Any]) -> None:
        done, values = self._done, {**values, **self._note(row, None)}
        self.already_done += 1
        if source.on_air and (on_air := self._on_air(source, row)) != done.on_air(row):
            self.restamped += 1
            values |= on_air._asdict()
        if values:
            self._commit(Change(edits=[(done.part_of(row), done.names[row], values)]))

    def _on_air(self, source: Source, row: int) -> OnAir:
        old = self._done.on_air(row)
        new = source.on_air or old
        if not self._knows_zone and old.aired_at and new.aired_at:
            shift = abs(new.aired_at - old.aired_at)
            if shift and shift <= _WIDEST_ZONE and not shift % _ZONE_STEP:
                raise UsageError(
                    f"{source.name}: its air time would move by {shift}. These tables do not "
                    "record their time zone: give --timezone once, and they will."
                )
        return new

    def add(self, staged: Staged, checkpoints: list[Location]) -> None:
        self.tally.add(staged.tally)
        self._faults += len(staged.faults.keys() - self._old_rows.keys())
        edits: list[tuple[int, str, dict[str, Any] | None]] = []
        for name in staged.in_part:
            if (row := self._old_rows.pop(name, None)) is not None:
                edits.append((self._done.part_of(row), name, None))
        for name, cause in staged.unreadable.items():
            row = self._old_rows.pop(name)
            if not isinstance(cause, TransientError) and (values := self._note(row, cause)):
                edits.append((self._done.part_of(row), name, values))
        self._commit(Change(staged.part, min(staged.in_part, default=""), edits, checkpoints))
        if staged.faults and self._faults >= max(MOST_FAULTS, self.tally.recordings / 2):
            name, cause = staged.faults.popitem()
            raise AirsiftError(
                f"{self._faults:,} recordings have failed alike, such as {name}: {cause}. Mend or "
                "upgrade airsift and run the same command again, which tries them again."
            )

    def _note(self, row: int, unreadable: Exception | None) -> dict[str, Any]:
        """New values, if the row does not yet say whether its source can be read."""
        if (old := self._done.error(row)) is None and unreadable is None:
            return {}
        return {} if (error := error_with_note(old, unreadable)) == old else {"error": error}
