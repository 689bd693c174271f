"""The recordings below a folder, on any file system, in order and as a stream."""

import fnmatch
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from fsspec import AbstractFileSystem
from fsspec.utils import glob_translate

from airsift.inputs.sources import Source, is_hidden, is_sidecar, source_at, version_of
from airsift.storage.locations import is_local, locate, split_chain
from airsift.storage.retry import cause_of, retry
from airsift.storage.s3 import S3_SCHEMES, list_objects

Found = tuple[str, Source]
"""The path as it was reached, which is what a path pattern reads, and the recording."""


class Walker:
    """Counts what it leaves out in `skipped`, and notes folders it could not open."""

    def __init__(self, *, avoid: Sequence[str] = ()) -> None:
        self.skipped: Counter[str] = Counter()
        self.unreadable: dict[str, str] = {}
        self._avoid = set(avoid)

    def walk(self, folder: str, pattern: str = "") -> Iterator[Found]:
        """With a glob `pattern`: only what it matches below the folder, and what lies in that."""
        fs, root = locate(folder)
        root = root.rstrip("/")
        wanted = re.compile(f"{glob_translate(pattern)}|{glob_translate(pattern + '/**')}")
        if is_local(fs):
            steps = pattern.partition("**")[0].split("/")[:-1]
            found = self._local(root, os.path.realpath(root or "/"), steps, set())
        else:
            found = self._remote(fs, folder, root)
        for below, path, source in ((p.removeprefix(root).lstrip("/"), p, s) for p, s in found):
            if pattern and not wanted.match(below):
                continue
            if any(map(is_hidden, below.split("/"))):
                self.skipped["hidden"] += 1
            elif is_sidecar(below.rpartition("/")[2]):
                self.skipped["not audio by name"] += 1
            else:
                yield path if is_local(fs) else source.name, source

    def _local(self, path: str, real: str, steps: list[str], visited: set[str]) -> Iterator[Found]:
        if real in self._avoid:
            return
        if real in visited:
            self.skipped["folders reached twice"] += 1
            return
        visited.add(real)
        try:
            with os.scandir(path or "/") as scan:
                entries = sorted(scan, key=lambda entry: entry.name)
        except OSError as error:
            self.unreadable[source_at(real, None, "").name] = cause_of(error)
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
                self.skipped["hidden"] += entry.name != "_airsift"
            else:
                yield from self._local(f"{path}/{entry.name}", inner, steps[1:], visited)

    def _remote(self, fs: AbstractFileSystem, url: str, root: str) -> Iterator[Found]:
        if url.startswith(S3_SCHEMES):
            avoid = tuple(f"{folder}/" for folder in self._avoid)
            for path, size, version in list_objects(fs, f"{root}/", retry):
                if not (location := f"s3://{path}").startswith(avoid):
                    yield path, source_at(location, size, version)
            return
        for path, details in sorted(retry(lambda: fs.find(root, detail=True)).items()):
            location = _beside(url, root, path)
            yield path, source_at(location, details["size"], version_of(details))


def local_source(real_path: str) -> Source:
    try:
        status = os.stat(real_path)
    except OSError as error:
        return source_at(real_path, None, cause_of(error))
    return source_at(real_path, status.st_size, str(status.st_mtime_ns))


def _beside(url: str, root: str, path: str) -> str:
    """The URL of `path`, which lies below `root`, with the host and the chain that `url` has."""
    head, chain = split_chain(url)
    return f"{head.removesuffix('/')}/{path.removeprefix(root).lstrip('/')}{chain}"
