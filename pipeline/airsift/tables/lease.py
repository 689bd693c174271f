"""One job at a time in an OUT, with no lock to clear after a crash.

The job that made the highest-numbered file in the lock folder holds OUT. A newcomer knocks, and
watches that file: if the holder rewrites it, the newcomer is refused; if not, it creates the next
number, which only one can do. No two clocks are ever compared.

A holder that was only paused learns late that it was replaced. The log is what refuses its writes.
"""

import contextlib
import json
import logging
import os
import socket
import threading
import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any

import psutil

from airsift.errors import AirsiftError
from airsift.storage.locations import Location
from airsift.tables.layout import LOCKS

BEAT_S = 1.5
LEASE_S = 8.0
UNASKED_BEAT_S = 60.0
"""On an object store, where each rewrite may be kept as a version."""

_KNOCK = "knock"

log = logging.getLogger("airsift")


class Lease:
    def __init__(self, out: Location) -> None:
        self._out, self.id = out, os.urandom(8).hex()
        self.figures: Callable[[], Mapping[str, Any]] = dict
        """Goes into each heartbeat, for `airsift status`."""
        self._identity = {
            "id": self.id,
            "host": socket.gethostname(),
            "machine": _process_space(),
            "pid": os.getpid(),
            "started_at": datetime.now(UTC).isoformat(timespec="seconds"),
        }
        self._released = threading.Event()
        self._heart = threading.Thread(target=self._beat, daemon=True)

    def acquire(self) -> None:
        folder, earlier = self._out / LOCKS, _lock_files(self._out)
        if earlier:
            self._wait_out(folder / earlier[-1])
        self._name = f"{int(earlier[-1][:9]) + 1 if earlier else 1:09}/job.json"
        self._file = (folder / self._name).failing_fast()
        if not self._file.create(self._content("running")):
            raise self._refusal(_read(self._file))
        self.check()  # after a long pause, its number may have been free for the second time
        self._heart.start()
        for name in earlier:
            (folder / name).remove(with_folder="/" in name)

    def check(self) -> None:
        if max(_lock_files(self._out), default="") != self._name:
            raise self.lost()

    def is_lost(self) -> bool:
        """As far as the store tells at once."""
        with contextlib.suppress(Exception):
            return max(_lock_files(self._out.failing_fast())) > self._name
        return False

    def lost(self) -> AirsiftError:
        return AirsiftError(f"{self._out}: another job has taken over, so this one stops.")

    def release(self, state: str) -> None:
        self._released.set()
        self._heart.join(BEAT_S)
        self._write(state)

    def _content(self, state: str) -> bytes:
        now = {"state": state, "updated_at": datetime.now(UTC).isoformat()}
        return json.dumps({**self._identity, **now, **self.figures()}).encode()

    def _write(self, state: str) -> None:
        # A store that is full or away is for the work itself to report.
        with contextlib.suppress(Exception):
            if not self.is_lost():
                self._file.write(self._content(state))

    def _beat(self) -> None:
        folder, silent_s = self._out.failing_fast() / LOCKS, UNASKED_BEAT_S - 3 * BEAT_S
        while not self._released.wait(BEAT_S):
            with contextlib.suppress(Exception):
                silent_s, is_asked = silent_s + BEAT_S, _KNOCK in folder.files()
                if is_asked or folder.is_local or silent_s >= UNASKED_BEAT_S:
                    self._write("running")
                    silent_s = 0
                if is_asked and not self.is_lost():
                    (folder / _KNOCK).remove()

    def _wait_out(self, file: Location) -> None:
        holder = _read(file)
        if not may_be_alive(holder):
            return
        log.info("%s: checking whether the job that was last here is still alive.", self._out)
        (self._out / LOCKS / _KNOCK).write(b"")
        give_up_at = time.monotonic() + LEASE_S
        while time.monotonic() < give_up_at:
            time.sleep(BEAT_S / 4)
            now = _read(file)
            if not may_be_alive(now):
                return
            if now != holder:
                raise self._refusal(now)

    def _refusal(self, holder: Mapping[str, Any]) -> AirsiftError:
        return AirsiftError(
            f"{self._out}: another job is writing here (process {holder.get('pid')} on "
            f"{holder.get('host')}, since {holder.get('started_at')}). "
            "Wait for it to end, or stop it, or choose another OUT."
        )


def last_job(out: Location) -> dict[str, Any]:
    """The latest heartbeat, if there is one."""
    names = _lock_files(out)
    return _read(out / LOCKS / names[-1]) if names else {}


def may_be_alive(holder: Mapping[str, Any]) -> bool:
    if holder.get("state") != "running":
        return False
    if holder.get("machine") != _process_space():
        return True
    try:
        return psutil.Process(holder["pid"]).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _process_space() -> str:
    """Process ids mean the same wherever this does. Pods may share a host name, but not this."""
    namespace = "/proc/self/ns/pid"
    inode = os.stat(namespace).st_ino if os.path.exists(namespace) else 0
    return f"{socket.gethostname()}/{psutil.boot_time():.0f}/{inode}"


def _lock_files(out: Location) -> list[str]:
    return [name for name in (out / LOCKS).files() if name[:9].isdigit() and name.endswith(".json")]


def _read(file: Location) -> dict[str, Any]:
    """Empty for a file that is damaged, or that a later job has just removed."""
    try:
        return json.loads(file.read())
    except FileNotFoundError, ValueError:
        return {}
