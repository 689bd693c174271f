"""Listing a bucket in order and as a stream, with several requests under way at once.

S3 gives 1,000 keys a request, each page with a token for the next. Further chains of pages are
started at keys that are guessed from those just seen. A chain is left only for one whose first key
it has reached, so a wrong guess loses nothing. Nor does a wrong answer to one: MinIO may say that
nothing follows `a/1` if there is a folder `a-b`.
"""

import pickle
import threading
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime
from itertools import takewhile
from typing import TYPE_CHECKING, Any, NamedTuple

from airsift.storage.retry import REQUESTS_AT_ONCE

if TYPE_CHECKING:
    from airsift.storage.locations import Location

PAGE_KEYS = 1000


class _Page(NamedTuple):
    packed: bytes
    """Its entries. A million that wait for their turn take 40 MB this way."""
    following: "Future[_Page] | None"
    seen_to: str = ""
    """Its last key, if `following` is of another chain and so may repeat some."""


def list_objects(folder: "Location") -> Iterator[tuple[str, dict[str, Any]]]:
    """Each path and its details. `fs.find` would ask in turn, and hold a million at once."""
    lister = _Lister(folder)
    try:
        page, seen_to = lister.read("", {}), ""
        while True:
            for entry in pickle.loads(zlib.decompress(page.packed)):
                if entry["Key"] > seen_to and not entry["Key"].endswith("/"):
                    yield f"{lister.bucket}/{entry['Key']}", entry | {"size": entry["Size"]}
            if not page.following:
                return
            page, seen_to = page.following.result(), max(seen_to, page.seen_to)
    finally:
        lister.threads.shutdown(wait=False, cancel_futures=True)


class _Lister:
    def __init__(self, folder: "Location") -> None:
        self._folder = folder
        self.bucket, _, self._prefix = f"{folder.path}/".partition("/")
        self.threads = ThreadPoolExecutor(REQUESTS_AT_ONCE)
        self._under_way: set[Future[Any]] = set()
        self._chains: dict[str, Future[_Page]] = {}
        """By the key that each goes on from."""
        self._lock = threading.Lock()

    def read(self, chain: str, start: dict[str, str]) -> _Page:
        page = self._request(MaxKeys=PAGE_KEYS, **start)
        keys = [entry["Key"] for entry in page.get("Contents", ())]
        packed = zlib.compress(pickle.dumps(page.get("Contents", ())), 1)
        if not page.get("IsTruncated"):
            return _Page(packed, None)
        if not start:
            self._folder.call(lambda fs, _: _read_times_quickly(fs))
        if len(keys) < 2 or keys != sorted(keys):  # not every store lists in order
            return _Page(packed, self._go_on(chain, page))
        with self._lock:
            later = sorted(first for first in self._chains if first > chain)
        if reached := [first for first in later if first <= keys[-1]]:
            return _Page(packed, self._chains[reached[-1]], keys[-1])
        following = self._go_on(chain, page)
        if len(self._under_way) < REQUESTS_AT_ONCE:
            for guess in _guesses(keys, self._prefix):
                if not later or guess < later[0]:
                    self._submit(self._start_after, guess)
        return _Page(packed, following)

    def _start_after(self, guess: str) -> None:
        page = self._request(MaxKeys=1, StartAfter=guess)
        if not (page.get("IsTruncated") and page.get("Contents")):
            return
        key = page["Contents"][-1]["Key"]
        with self._lock:
            if key > guess and key not in self._chains:
                self._chains[key] = self._go_on(key, page)

    def _go_on(self, chain: str, page: dict[str, Any]) -> Future[_Page]:
        return self._submit(self.read, chain, {"ContinuationToken": page["NextContinuationToken"]})

    def _submit(self, task: Callable[..., Any], *arguments: Any) -> Future[Any]:
        self._under_way.add(future := self.threads.submit(task, *arguments))
        future.add_done_callback(self._under_way.discard)
        return future

    def _request(self, **request: Any) -> dict[str, Any]:
        return _request(self._folder, Bucket=self.bucket, Prefix=self._prefix, **request)


def _read_times_quickly(fs: Any) -> None:
    """botocore's parser of dates takes most of a listing's CPU time."""
    from botocore.utils import parse_timestamp

    def parsed(text: str) -> datetime:
        return datetime.fromisoformat(text) if text.endswith("Z") else parse_timestamp(text)

    fs.session.get_component("response_parser_factory").set_parser_defaults(timestamp_parser=parsed)


def _guesses(keys: list[str], prefix: str) -> list[str]:
    """Where later groups of a page or more may start, in order: `2020/07` suggests `2020/08`."""
    last = keys[-1]
    shared = sum(takewhile(bool, map(str.__eq__, keys[0], last, strict=False)))
    return [
        last[:place] + later
        for place in reversed(range(len(prefix), shared))
        if last[place].isalnum()
        for step in (1, 4)
        if (later := chr(ord(last[place]) + step)).isalnum()
    ]


def first_key(location: "Location", ending: str) -> str | None:
    """The first path that starts with the location's and then `ending`."""
    bucket, _, key = f"{location.path}{ending}".partition("/")
    page = _request(location, Bucket=bucket, Prefix=key, MaxKeys=1)
    return next((f"{bucket}/{entry['Key']}" for entry in page.get("Contents", ())), None)


def _request(location: "Location", **request: Any) -> dict[str, Any]:
    return location.call(lambda fs, _: fs.call_s3("list_objects_v2", **request))
