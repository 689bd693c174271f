"""How the listed recordings, and what is made of them, change the rows that OUT already has."""

from collections.abc import Iterable, Iterator
from typing import Any

from airsift.commands.label_job import Staged
from airsift.engine.committer import Change, Committer
from airsift.errors import AirsiftError, TransientError
from airsift.inputs.sources import Source
from airsift.storage.locations import Location
from airsift.tables.done_index import DoneIndex, Standing
from airsift.tables.recordings import error_with_note
from airsift.tables.tally import Tally

MOST_FAULTS = 100
"""Of airsift's own, on new recordings, before a job in which most fail that way is stopped."""


class Rerun:
    def __init__(self, done: DoneIndex, committer: Committer) -> None:
        self._done, self._committer = done, committer
        self._old_rows: dict[str, int] = {}
        self.already_done = self.restamped = self.listed_twice = self._faults = 0
        self.tally = Tally()
        """Of this run's work."""

    def to_do(self, sources: Iterable[Source]) -> Iterator[Source]:
        done = self._done
        for source in sources:
            standing, row = done.lookup(source)
            if standing is Standing.SEEN_BEFORE:
                self.listed_twice += 1
            elif row is None:
                yield source
            elif standing is Standing.TO_DO:
                self._old_rows[source.name] = row
                on_air = source.on_air or done.on_air(row)
                yield source._replace(on_air=on_air, has_rows=done.is_labelled(row))
            else:
                self.already_done += 1
                values = self._note(row, None)
                if source.on_air and source.on_air != done.on_air(row):
                    self.restamped += 1
                    values |= source.on_air._asdict()
                if values:
                    self._committer.add(Change(edits=[(done.part_of(row), source.name, values)]))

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
        self._committer.add(
            Change(staged.part, min(staged.in_part, default=""), edits, checkpoints)
        )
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
