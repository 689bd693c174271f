"""Turns the parts that tasks have staged into few, large, committed parts."""

import contextlib
import math
import queue
import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Future, wait
from typing import Any, NamedTuple

from airsift.engine.executor import WIND_DOWN_S, Executor
from airsift.engine.graph import Graph
from airsift.errors import StoppedError
from airsift.storage.locations import Location
from airsift.storage.retry import in_parallel
from airsift.tables.output import Output
from airsift.tables.parts import (
    FULL_PART_BYTES,
    SMALL_PART_BYTES,
    Part,
    groups_to_merge,
    rewrite,
    staged_files,
)
from airsift.tables.registry import FORMAT_VERSION
from airsift.tables.rows import Edits

COMMIT_EVERY_S = 20.0
MOST_SMALL_PARTS = 8
"""When a job ends. While it runs, `_MOST_NEW_SMALL_PARTS` of its own."""

_MOST_NEW_SMALL_PARTS = 32
_MOST_CHANGES = 100_000
_MOST_MIGRATIONS = 64


class Change(NamedTuple):
    """All of it goes into one commit."""

    part: Part | None = None
    order: str = ""
    """Parts are merged with their neighbours by this, so that a query can skip most."""
    edits: Sequence[tuple[int, str, dict[str, Any] | None]] = ()
    """A part's place in the snapshot that the job began with, a recording, and its `Edits`."""
    obsolete: Sequence[Location] = ()
    """Files to remove afterwards."""


class Committer:
    """It works in a thread of its own, so that the workers are fed while a commit is under way."""

    def __init__(self, output: Output, executor: Executor, *, merge: bool = True) -> None:
        self._output, self._executor, self._merge = output, executor, merge
        self._out = executor.context.for_workers(output.location)
        self._earlier = dict(enumerate(output.snapshot.parts))
        self._changes: queue.Queue[Change | None] = queue.Queue(_MOST_CHANGES)
        self._ending: Future[None] = Future()
        threading.Thread(target=self._run, daemon=True).start()

    def __enter__(self) -> Committer:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        """After an error, what is finished is still committed if that can be done in seconds."""
        if kind is None:
            self._finish(math.inf)
            return
        self._merge = False  # then new recordings need no help from any worker
        with contextlib.suppress(Exception):  # the first error is the one to report
            self._executor.stop_decoding()
            self._finish(WIND_DOWN_S)

    def add(self, change: Change | None) -> None:
        while not self._ending.done():
            with contextlib.suppress(queue.Full):
                return self._changes.put(change, timeout=0.1)
        self.check()
        raise StoppedError

    def check(self) -> None:
        if self._ending.done():
            self._ending.result()

    def _finish(self, wait_s: float) -> None:
        give_up_at = time.monotonic() + wait_s
        self.add(None)
        while not self._ending.done() and time.monotonic() < give_up_at:
            wait([self._ending], timeout=0.1)  # a longer wait would hold up signals
        self.check()

    def _run(self) -> None:
        try:
            # Older parts are rewritten first: plain readers want the same columns in every file.
            old = [at for at, part in self._earlier.items() if part.version < FORMAT_VERSION]
            for first in range(0, len(old), _MOST_MIGRATIONS):
                self._commit([], {at: {} for at in old[first : first + _MOST_MIGRATIONS]})
            while self._commit_changes():
                self._compact(_MOST_NEW_SMALL_PARTS, spare={p.name for p in self._earlier.values()})
            self._compact(MOST_SMALL_PARTS, spare=set())
            self._ending.set_result(None)
        except BaseException as error:
            self._ending.set_exception(error)

    def _commit_changes(self) -> bool:
        """Those that come until a commit is due. False after the last."""
        changes, size, due_at = [], 0, time.monotonic() + COMMIT_EVERY_S
        change = self._changes.get()
        with contextlib.suppress(queue.Empty):
            while change:
                changes.append(change)
                size += change.part.size if change.part else 0
                if len(changes) == _MOST_CHANGES:
                    break
                wait_s = 0 if size > FULL_PART_BYTES else max(due_at - time.monotonic(), 0)
                change = self._changes.get(timeout=wait_s)
        edits: dict[int, Edits] = defaultdict(dict)
        for at, recording, values in (edit for one in changes for edit in one.edits):
            edits[at][recording] = values
        fresh = [one.part for one in sorted(changes, key=lambda one: one.order) if one.part]
        groups = groups_to_merge(fresh) if self._merge else [[part] for part in fresh]
        self._commit(groups, edits, [file for one in changes for file in one.obsolete])
        return change is not None

    def _compact(self, most: int, *, spare: set[str]) -> None:
        parts = sorted(self._output.snapshot.parts)
        small = [part for part in parts if part.size < SMALL_PART_BYTES and part.name not in spare]
        if self._merge and len(small) > most:
            self._commit([group for group in groups_to_merge(small) if len(group) > 1], {})

    def _commit(
        self, groups: list[list[Part]], edits: dict[int, Edits], obsolete: Sequence[Location] = ()
    ) -> None:
        """Each group becomes one part. In the same commit, the rows that they replace go."""
        merges = [group for group in groups if len(group) > 1]
        edited = {at: self._earlier.pop(at) for at in edits}
        graph = Graph()
        graph.fetch(*(graph.add(rewrite, self._out, [edited[at]], edits[at]) for at in edits))
        graph.fetch(*(graph.add(rewrite, self._out, group, {}) for group in merges))
        made = self._executor.compute(graph) if graph.tasks else []
        used = [*edited.values(), *(part for group in merges for part in group)]
        add = [*filter(None, made), *(group[0] for group in groups if len(group) == 1)]
        self._output.commit(add, [part for part in used if not part.staged])
        self._earlier |= {
            at: part._replace(staged=False) for at, part in zip(edits, made, strict=False) if part
        }
        # Several requests for each finished task would be too many for the driver of a large job.
        files = [*obsolete, *staged_files(self._out, [part for part in used if part.staged])]
        if files and self._merge:
            self._executor.compute(Graph.of(remove_files, files))


def remove_files(files: Sequence[Location]) -> None:
    in_parallel(Location.remove, files)
