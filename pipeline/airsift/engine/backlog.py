"""The recordings still to do. A thread lists the inputs while the work is already under way."""

import pickle
import queue
import threading
import zlib
from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any

from airsift.inputs.sources import Source
from airsift.tables.done_index import DoneIndex, Standing
from airsift.tables.recordings import error_with_note

_BATCH = 1000
_MOST_EDITS = 100_000


class Backlog:
    def __init__(self, sources: Iterable[Source], done: DoneIndex) -> None:
        self.listed = self.already_done = self.restamped = self.listed_twice = 0
        self.found_files = self.found_bytes = 0
        """Of all that was found to do."""
        self.superseded: dict[str, int] = {}
        """The old row of each recording to do again."""
        self.edits: queue.Queue[tuple[int, str, dict[str, Any]]] = queue.Queue(_MOST_EDITS)
        """Row, recording and new values, for recordings that need nothing else."""
        self._taken_files = self._taken_bytes = 0
        self._lock = threading.Lock()
        self._next: deque[Source] = deque()
        self._packed: deque[bytes] = deque()  # a million waiting recordings take 40 MB this way
        self._newest: list[Source] = []
        self._error: Exception | None = None
        self._closed = False
        self._lister = threading.Thread(target=self._list, args=[sources, done], daemon=True)
        self._lister.start()

    def is_complete(self, *, wait_s: float = 0) -> bool:
        """Whether everything has been listed, or the listing has failed."""
        self._lister.join(wait_s)
        return not self._lister.is_alive()

    def check(self) -> None:
        if self._error:
            raise self._error

    def close(self) -> None:
        self._closed = True

    @property
    def files(self) -> int:
        return self.found_files - self._taken_files

    @property
    def bytes(self) -> int:
        return self.found_bytes - self._taken_bytes

    def take(self, *, most_files: int, most_bytes: float) -> list[Source]:
        """At least one recording, if any is waiting."""
        pack: list[Source] = []
        size = 0
        while len(pack) < most_files and self._refill():
            size += self._next[0].size or 0
            if pack and size > most_bytes:
                break
            pack.append(self._next.popleft())
        self._count_taken(pack, 1)
        return pack

    def give_back(self, sources: Sequence[Source]) -> None:
        self._next.extendleft(reversed(sources))
        self._count_taken(sources, -1)

    def _count_taken(self, sources: Sequence[Source], sign: int) -> None:
        self._taken_files += sign * len(sources)
        self._taken_bytes += sign * sum(source.size or 0 for source in sources)

    def _refill(self) -> bool:
        if not self._next:
            with self._lock:
                if self._packed:
                    self._next.extend(pickle.loads(zlib.decompress(self._packed.popleft())))
                else:
                    self._next.extend(self._newest)
                    self._newest = []
        return bool(self._next)

    def _list(self, sources: Iterable[Source], done: DoneIndex) -> None:
        try:
            for source in sources:
                if self._closed:
                    return
                self._sort(source, done)
        except Exception as error:
            self._error = error

    def _sort(self, source: Source, done: DoneIndex) -> None:
        standing, row = done.lookup(source)
        if standing is Standing.SEEN_BEFORE:
            self.listed_twice += 1
            return
        self.listed += 1
        if row is not None and standing is Standing.DONE:
            self.already_done += 1
            values: dict[str, Any] = {}
            if source.on_air and source.on_air != done.on_air(row):
                self.restamped += 1
                values = source.on_air._asdict()
            if (error := done.error(row)) and error != error_with_note(error, None):
                values["error"] = error_with_note(error, None)
            if values:
                self.edits.put((row, source.name, values))
            return
        if row is not None:
            self.superseded[source.name] = row
            on_air = source.on_air or done.on_air(row)
            source = source._replace(on_air=on_air, has_rows=done.is_labelled(row))
        with self._lock:
            self._newest.append(source)
            self.found_files += 1
            self.found_bytes += source.size or 0
            if len(self._newest) == _BATCH:
                self._packed.append(zlib.compress(pickle.dumps(self._newest), 1))
                self._newest = []
