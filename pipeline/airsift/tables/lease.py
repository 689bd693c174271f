"""One job at a time in an OUT, with no lock to clear after a crash.

The job that made the highest-numbered file in the lock folder holds OUT, and rewrites that file
while it lives. A newcomer watches the file: if it changes, the newcomer is refused; if not, it
creates the next number, which only one can do. No two clocks are ever compared.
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
from fsspec import AbstractFileSystem

from airsift.errors import AirsiftError
from airsift.storage.locations import is_local, list_files, remove_file, write_bytes
from airsift.storage.retry import FIRST_TIMEOUT_S, retry
from airsift.tables.layout import LOCKS

BEAT_S = 1.5
LEASE_S = 8.0

log = logging.getLogger("airsift")


class Lease:
    def __init__(self, fs: AbstractFileSystem, root: str, *, name: str) -> None:
        self._fs, self._root, self._name = fs, root, name
        self.figures: Callable[[], Mapping[str, Any]] = dict
        """Goes into each heartbeat, for `airsift status`."""
        self._identity = {
            "id": os.urandom(8).hex(),
            "host": socket.gethostname(),
            "machine": _process_space(),
            "pid": os.getpid(),
            "started_at": datetime.now(UTC).isoformat(timespec="seconds"),
        }
        self._released = threading.Event()
        self._heart = threading.Thread(target=self._beat, daemon=True)

    def acquire(self) -> None:
        earlier = _lock_files(self._fs, self._root)
        if earlier:
            self._wait_out(earlier[-1])
        number = int(earlier[-1].rpartition("/")[2].partition(".")[0]) + 1 if earlier else 1
        self._path = f"{self._root}/{LOCKS}/{number:09}.json"
        try:
            retry(self._create, timeout_s=FIRST_TIMEOUT_S)
        except OSError:
            # S3 has its own error for this, and a retry may meet its own first attempt.
            if self._path not in _lock_files(self._fs, self._root):
                raise
            if (holder := _read(self._fs, self._path)).get("id") != self._identity["id"]:
                raise self._refusal(holder) from None
        self._heart.start()
        for path in earlier:
            remove_file(self._fs, path)

    def check(self) -> None:
        """Call before each change: a job that was paused for long may have been replaced."""
        if max(_lock_files(self._fs, self._root), default="") > self._path:
            raise AirsiftError(f"{self._name}: another job has taken over, so this one stops.")

    def release(self, state: str) -> None:
        self._released.set()
        self._heart.join(BEAT_S)
        self._write(state)

    def _create(self) -> None:
        if is_local(self._fs):
            os.makedirs(os.path.dirname(self._path), exist_ok=True)
            with open(self._path, "xb") as file:
                file.write(self._content("running"))
        else:
            self._fs.pipe_file(self._path, self._content("running"), mode="create")

    def _content(self, state: str) -> bytes:
        now = {"state": state, "updated_at": datetime.now(UTC).isoformat()}
        return json.dumps({**self._identity, **now, **self.figures()}).encode()

    def _write(self, state: str) -> None:
        # A store that is full or away is for the work itself to report.
        with contextlib.suppress(Exception):
            write_bytes(self._fs, self._path, self._content(state), timeout_s=1)

    def _beat(self) -> None:
        while not self._released.wait(BEAT_S):
            self._write("running")

    def _wait_out(self, path: str) -> None:
        holder = _read(self._fs, path)
        if not may_be_alive(holder):
            return
        log.info("%s: checking whether the job that was last here is still alive.", self._name)
        give_up_at = time.monotonic() + LEASE_S
        while time.monotonic() < give_up_at:
            time.sleep(BEAT_S / 4)
            now = _read(self._fs, path)
            if not may_be_alive(now):
                return
            if now != holder:
                raise self._refusal(now)

    def _refusal(self, holder: Mapping[str, Any]) -> AirsiftError:
        return AirsiftError(
            f"{self._name}: another job is writing here (process {holder.get('pid')} on "
            f"{holder.get('host')}, since {holder.get('started_at')}). "
            "Wait for it to end, or stop it, or choose another OUT."
        )


def last_job(fs: AbstractFileSystem, root: str) -> dict[str, Any] | None:
    """The latest heartbeat."""
    paths = _lock_files(fs, root)
    return _read(fs, paths[-1]) if paths else None


def may_be_alive(holder: Mapping[str, Any]) -> bool:
    if holder.get("state", "running") != "running":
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


def _lock_files(fs: AbstractFileSystem, root: str) -> list[str]:
    return [path for path in list_files(fs, f"{root}/{LOCKS}") if path.endswith(".json")]


def _read(fs: AbstractFileSystem, path: str) -> dict[str, Any]:
    """Empty for a file that is being created or was just replaced."""
    try:
        return json.loads(retry(lambda: fs.cat_file(path)))
    except (FileNotFoundError, ValueError):
        return {}
