"""The recordings still to do. A thread lists the inputs while the work is already under way."""

import pickle
import threading
import zlib
from collections import deque
from collections.abc import Iterable, Sequence

from airsift.inputs.sources import Source

_BATCH = 1000


class Backlog:
    def __init__(self, sources: Iterable[Source]) -> None:
        self.found_files = self.found_bytes = self._taken_files = self._taken_bytes = 0
        self._lock = threading.Lock()
        self._next: deque[Source] = deque()
        self._packed: deque[bytes] = deque()  # a million waiting recordings take 40 MB this way
        self._newest: list[Source] = []
        self._error: Exception | None = None
        self._closed = False
        self._lister = threading.Thread(target=self._list, args=[sources], daemon=True)
        self._lister.start()

    def is_complete(self, *, wait_s: float = 0) -> bool:
        """Whether everything has been listed. Raises what the listing raised."""
        self._lister.join(wait_s)
        is_over = not self._lister.is_alive()
        if self._error:
            raise self._error
        return is_over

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

    def _list(self, sources: Iterable[Source]) -> None:
        try:
            for source in sources:
                if self._closed:
                    return
                with self._lock:
                    self._newest.append(source)
                    self.found_files += 1
                    self.found_bytes += source.size or 0
                    if len(self._newest) == _BATCH:
                        self._packed.append(zlib.compress(pickle.dumps(self._newest), 1))
                        self._newest = []
        except Exception as error:
            self._error = error
