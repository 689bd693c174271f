"""The recordings below a folder or in an archive, on any file system, in order and as a stream."""

import contextlib
import errno
import fnmatch
import functools
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from fsspec.utils import glob_translate

from airsift.errors import UsageError
from airsift.inputs.sources import (
    Source,
    archive_kind,
    is_hidden,
    is_sidecar,
    printable,
    source_at,
    source_from,
    split_member,
)
from airsift.storage.locations import Location
from airsift.storage.retry import CredentialsError, cause_of, in_parallel
from airsift.storage.s3_listing import list_objects
from airsift.storage.stores import PACKED, WITH_FOLDERS

Found = tuple[str, Source]
"""The path as it was reached, which is what a path pattern reads, and the recording."""

ABSENT = os.strerror(errno.ENOENT)
"""The cause that a source gives when its store says for certain that it is not there."""


class Walker:
    """Counts what it leaves out in `skipped`, and notes folders it could not open."""

    def __init__(self, *, uncounted: Sequence[str] = ()) -> None:
        """Skipped files whose names start with one of `uncounted` are no news: they are OUT's."""
        self.skipped: Counter[str] = Counter()
        self.unreadable: dict[str, str] = {}
        self._uncounted = tuple(uncounted)

    def walk(self, folder: Location, pattern: str = "") -> Iterator[Found]:
        """With a glob `pattern`: only what it matches below the folder, and what lies in that."""
        folder, wanted = folder.as_input(), glob_matcher(pattern)
        root = folder.path.rstrip("/")
        if folder.is_local:
            steps = pattern.partition("**")[0].split("/")[:-1]
            found = self._local(root, os.path.realpath(root or "/"), steps, set())
        else:
            found = self._by_folder(folder) if folder.scheme in WITH_FOLDERS else _flat(folder)
        for path, source in found:
            below = path.removeprefix(root).lstrip("/")
            if pattern and not wanted.match(below):
                continue
            path = path if folder.is_local else _shown(source)
            if archive_kind(below) and folder.scheme not in PACKED and not _hidden(below):
                yield from self.members(path, source)
            elif self._is_wanted(below, source):
                yield path, source

    def members(self, path: str, archive: Source) -> Iterator[Found]:
        """Each goes by the archive's name and its own, as if the archive were a folder."""
        try:
            index = _packed(archive, "").call(lambda fs, _: (fs.find(""), fs.index.damage))
        except OSError as error:
            index = {}, error
        for member, details in index[0].items():
            source = _member(archive, member, details)
            if self._is_wanted(member, source):
                yield f"{path}/{member}", source
        if index[1]:
            self._note(archive.name, index[1])

    def _is_wanted(self, below: str, source: Source) -> bool:
        if not (is_wanted := is_listed(below)):
            self._skip(source.name, "hidden" if _hidden(below) else "not audio by name")
        return is_wanted

    def _note(self, name: str, error: OSError) -> None:
        if isinstance(error, CredentialsError):
            raise error
        self.unreadable[name] = cause_of(error)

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
            self._note(source_at(real).name, error)
            return
        for entry in entries:
            if steps and not fnmatch.fnmatchcase(entry.name, steps[0]):
                continue
            is_link = entry.is_symlink()
            inner = os.path.realpath(entry) if is_link else os.path.join(real, entry.name)
            if not (os.path.isdir(entry) if is_link else entry.is_dir()):
                if is_link or entry.is_file():
                    yield f"{path}/{entry.name}", local_source(inner)
                else:
                    self.skipped["not files"] += 1
            elif is_hidden(entry.name):
                self._skip(inner, "hidden")
            else:
                yield from self._local(f"{path}/{entry.name}", inner, steps[1:], visited)

    def _by_folder(self, folder: Location) -> Iterator[Found]:
        try:
            listed = folder.call(lambda fs, path: fs.ls(path, detail=True))
        except OSError as error:
            self._note(source_at(folder.text).name, error)
            return
        entries = {one["name"]: one for one in sorted(listed, key=lambda one: one["name"])}
        places = {path: folder / path.rpartition("/")[2] for path in entries}
        # Links, and a web page's files, take a look of their own.
        vague = [path for path, one in entries.items() if one["type"] not in ("file", "directory")]
        entries |= zip(vague, in_parallel(_details, [places[path] for path in vague]), strict=True)
        for path, details in entries.items():
            if details is None:
                yield path, look_up(places[path])[1]  # which says why
            elif details["type"] != "directory":
                yield path, source_from(places[path].text, details)
            elif path in vague and not folder.scheme.startswith("http"):
                self.skipped["links to folders"] += 1  # they may lead in a circle
            elif is_hidden(places[path].name):
                self._skip(path, "hidden")
            else:
                yield from self._by_folder(places[path])


@functools.cache
def glob_matcher(pattern: str) -> re.Pattern[str]:
    return re.compile(f"{glob_translate(pattern)}|{glob_translate(pattern + '/**')}")


def is_listed(below: str) -> bool:
    """Whether a walk takes the file at that path below its folder."""
    return not (_hidden(below) or is_sidecar(below.rpartition("/")[2]))


def look_up(location: Location) -> Found:
    """One named file. If it cannot be found, the source says why."""
    full = location.as_input().resolved()
    absent = source_at(full.text, None, ABSENT)
    try:
        if full.is_local:
            found = location.path, local_source(full.text)
        else:
            source = source_from(full.text, details) if (details := full.info()) else absent
            found = _shown(source), source
        if found[1].size is None and (parts := split_member(full.text)):
            archive = look_up(replace(full, text=parts[0]))[1]
            if archive.size is not None and (archive.location.info() or {}).get("type") == "file":
                details = _packed(archive, parts[1]).info()
                return found[0], _member(archive, parts[1], details) if details else absent
        return found
    except CredentialsError:
        raise
    except (OSError, UsageError) as error:
        return str(full), source_at(full.text, None, cause_of(error))


def local_source(real_path: str) -> Source:
    try:
        status = os.stat(real_path)
    except OSError as error:
        return source_at(real_path, None, cause_of(error))
    source = source_at(real_path, status.st_size, str(status.st_mtime_ns))
    return source._replace(modified_s=status.st_mtime)


def _details(location: Location) -> dict[str, Any] | None:
    with contextlib.suppress(OSError):
        return location.failing_fast().info()
    return None


def _flat(folder: Location) -> Iterator[Found]:
    if folder.is_s3:
        for path, details in list_objects(folder):
            yield path, source_from(f"s3://{path}", details)
        return
    for path, details in sorted(folder.call(lambda fs, p: fs.find(p, detail=True)).items()):
        yield path, source_from((folder / path.removeprefix(folder.path).lstrip("/")).text, details)


def _packed(archive: Source, member: str) -> Location:
    return Location(
        f"{archive_kind(archive.name)}://{member}::{archive.location.text}", is_input=True
    )


def _member(archive: Source, member: str, details: dict[str, Any]) -> Source:
    name, location = f"{archive.name}/{printable(member)}", _packed(archive, member).text
    return Source(name, details["size"], details["etag"], None, location, False, archive.modified_s)


def _hidden(below: str) -> bool:
    return any(map(is_hidden, below.split("/")))


def _shown(source: Source) -> str:
    return unquote(source.name) if source.name.startswith("http") else source.name
