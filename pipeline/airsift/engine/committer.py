"""Turns the parts that tasks have staged into few, large, committed parts."""

import functools
import time
from collections import defaultdict
from collections.abc import Callable, Sequence

from airsift.engine import tasks
from airsift.engine.backlog import Backlog
from airsift.engine.flight import Flight
from airsift.tables.done_index import DoneIndex
from airsift.tables.output import Output
from airsift.tables.parts import FULL_PART_BYTES, SMALL_PART_BYTES, Part, groups_to_merge
from airsift.tables.recordings import error_with_note
from airsift.tables.registry import FORMAT_VERSION
from airsift.tables.rows import Edits

COMMIT_EVERY_S = 20.0
MOST_SMALL_PARTS = 8
"""When a job ends. While it runs, `_MOST_NEW_SMALL_PARTS` of its own."""

_MOST_NEW_SMALL_PARTS = 32


class Committer:
    """Prepares one commit at a time, with as many tasks as that takes."""

    def __init__(
        self, job: tasks.Job, output: Output, done: DoneIndex, backlog: Backlog, flight: Flight
    ) -> None:
        self._job, self._output, self._done = job, output, done
        self._backlog, self._flight = backlog, flight
        self._fresh: list[tuple[str, Part]] = []
        self._afterwards: list[Callable[[], None]] = []
        self._edits: dict[int, Edits] = defaultdict(dict)
        self._parts: list[Part | None] = list(output.snapshot.parts)
        for index, part in enumerate(output.snapshot.parts):
            if part.version < FORMAT_VERSION:
                self._edits[index] = {}
        self._last_commit = time.monotonic()
        self._awaited = 0
        self._has_new_parts = False

    @property
    def is_busy(self) -> bool:
        return self._awaited > 0

    def advance(self, *, is_drained: bool) -> bool:
        """Begins whatever commit is due. False if there is nothing to do for now."""
        if self.is_busy:
            return True
        if self._has_new_parts:
            self._has_new_parts = False
            if not is_drained and self._compact(everything=False):
                return True
        is_due = (
            is_drained
            or time.monotonic() > self._last_commit + COMMIT_EVERY_S
            or self._backlog.edits.full()
            or sum(part.size for _, part in self._fresh) > FULL_PART_BYTES
        )
        if is_due and (self._fresh or self._edits or not self._backlog.edits.empty()):
            self.commit()
            return True
        return is_drained and self._compact(everything=True)

    def add(self, packed: tasks.Packed, afterwards: Callable[[], None] | None = None) -> None:
        if packed.part:
            self._fresh.append((packed.in_part[0], packed.part))
        if afterwards:
            self._afterwards.append(afterwards)
        for name in packed.in_part:
            if (row := self._backlog.superseded.pop(name, None)) is not None:
                self._edits[self._done.part_of(row)][name] = None
        for name, cause in packed.unreadable.items():
            row = self._backlog.superseded.pop(name)
            if (error := error_with_note(self._done.error(row), cause)) != self._done.error(row):
                self._edits[self._done.part_of(row)][name] = {"error": error}

    def commit(self, *, merge: bool = True) -> None:
        """The new rows, and in the same commit the removal of those that they replace.

        Without `merge`, new recordings are committed with no help from any worker.
        """
        for _ in range(self._backlog.edits.qsize()):
            row, name, values = self._backlog.edits.get()
            self._edits[self._done.part_of(row)][name] = values
        fresh, self._fresh = [part for _, part in sorted(self._fresh)], []
        edits, self._edits = self._edits, defaultdict(dict)
        afterwards, self._afterwards = self._afterwards, []
        self._prepare(groups_to_merge(fresh) if merge else [[p] for p in fresh], edits, afterwards)

    def _compact(self, *, everything: bool) -> bool:
        """Merges small parts if there are many. Until the end, only those that this job made."""
        earlier = set() if everything else {part.name for part in self._parts if part}
        small = [
            part
            for part in sorted(self._output.snapshot.parts)
            if part.size < SMALL_PART_BYTES and part.name not in earlier
        ]
        if len(small) <= (MOST_SMALL_PARTS if everything else _MOST_NEW_SMALL_PARTS):
            return False
        self._prepare([group for group in groups_to_merge(small) if len(group) > 1], {}, [])
        return True

    def _prepare(
        self,
        merges: Sequence[Sequence[Part]],
        edits: dict[int, Edits],
        afterwards: Sequence[Callable[[], None]],
    ) -> None:
        add = [group[0] for group in merges if len(group) == 1]
        used = [part for group in merges if len(group) > 1 for part in group]

        def arrive(index: int | None, part: Part | None) -> None:
            add.extend([part] if part else [])
            if index is not None:
                self._parts[index] = part and part._replace(staged=False)
            self._awaited -= 1
            if not self._awaited:
                self._output.commit(add, [part for part in used if not part.staged])
                if merged := [part for part in used if part.staged]:
                    self._flight.launch(tasks.discard_parts, self._job, merged, then=lambda _: None)
                self._last_commit, self._has_new_parts = time.monotonic(), True
                for action in afterwards:
                    action()

        rewrites: list[tuple[int | None, Sequence[Part], Edits]]
        rewrites = [(None, group, {}) for group in merges if len(group) > 1]
        for index, changes in edits.items():
            old = self._parts[index]
            assert old
            used.append(old)
            rewrites.append((index, [old], changes))
        self._awaited = len(rewrites) + 1
        for place, parts, part_edits in rewrites:
            then = functools.partial(arrive, place)
            self._flight.launch(tasks.rewrite_parts, self._job, parts, part_edits, then=then)
        arrive(None, None)
