"""The recordings below a folder, on any file system, in order and as a stream."""

import fnmatch
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from fsspec.utils import glob_translate

from airsift.inputs.sources import Source, is_hidden, is_sidecar, source_at, version_of
from airsift.storage.locations import Location
from airsift.storage.retry import cause_of
from airsift.storage.s3 import list_objects

Found = tuple[str, Source]
"""The path as it was reached, which is what a path pattern reads, and the recording."""


class Walker:
    """Counts what it leaves out in `skipped`, and notes folders it could not open."""

    def __init__(self, *, uncounted: Sequence[str] = ()) -> None:
        """Skipped files whose names start with one of `uncounted` are no news: they are OUT's."""
        self.skipped: Counter[str] = Counter()
        self.unreadable: dict[str, str] = {}
        self._uncounted = tuple(uncounted)

    def walk(self, folder: Location, pattern: str = "") -> Iterator[Found]:
        """With a glob `pattern`: only what it matches below the folder, and what lies in that."""
        root = folder.path.rstrip("/")
        wanted = re.compile(f"{glob_translate(pattern)}|{glob_translate(pattern + '/**')}")
        if folder.is_local:
            steps = pattern.partition("**")[0].split("/")[:-1]
            found = self._local(root, os.path.realpath(root or "/"), steps, set())
        else:
            found = _remote(folder, root)
        for below, path, source in ((p.removeprefix(root).lstrip("/"), p, s) for p, s in found):
            if pattern and not wanted.match(below):
                continue
            if any(map(is_hidden, below.split("/"))):
                self._skip(source.name, "hidden")
            elif is_sidecar(below.rpartition("/")[2]):
                self._skip(source.name, "not audio by name")
            else:
                yield path if folder.is_local else source.name, source

    def _skip(self, name: str, why: str) -> None:
        if not name.startswith(self._uncounted):
            self.skipped[why] += 1

    def _local(self, path: str, real: str, steps: list[str], visited: set[str]) -> Iterator[Found]:
        if real in visited:
            self.skipped["folders reached twice"] += 1
            return
        visited.add(real)
        try:
            with os.scandir(path or "/") as scan:
                entries = sorted(scan, key=lambda entry: entry.name)
        except OSError as error:
            self.unreadable[source_at(real).name] = cause_of(error)
            return
        for entry in entries:
            if steps and not fnmatch.fnmatchcase(entry.name, steps[0]):
                continue
            inner = (
                os.path.realpath(entry) if entry.is_symlink() else os.path.join(real, entry.name)
            )
            if not os.path.isdir(entry) if entry.is_symlink() else not entry.is_dir():
                if entry.is_symlink() or entry.is_file():
                    yield f"{path}/{entry.name}", local_source(inner)
                else:
                    self.skipped["not files"] += 1
            elif is_hidden(entry.name):
                self._skip(inner, "hidden")
            else:
                yield from self._local(f"{path}/{entry.name}", inner, steps[1:], visited)


def _remote(folder: Location, root: str) -> Iterator[Found]:
    if folder.is_s3:
        for path, size, version in list_objects(folder):
            yield path, source_at(f"s3://{path}", size, version)
        return
    for path, details in sorted(folder.call(lambda fs, _: fs.find(root, detail=True)).items()):
        location = folder / path.removeprefix(root).lstrip("/")
        yield path, source_at(location.text, details["size"], version_of(details))


def local_source(real_path: str) -> Source:
    try:
        status = os.stat(real_path)
    except OSError as error:
        return source_at(real_path, None, cause_of(error))
    return source_at(real_path, status.st_size, str(status.st_mtime_ns))
