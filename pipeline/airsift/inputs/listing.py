"""INPUT arguments (files, folders, globs, manifests) to a stream of recordings."""

import itertools
import os
import re
from collections.abc import Iterator, Sequence

from airsift.errors import UsageError
from airsift.inputs.manifest import manifest_has, read_manifest
from airsift.inputs.path_pattern import OnAir, PathPattern
from airsift.inputs.sources import NOT_ON_AIR, Source, source_at, version_of
from airsift.inputs.walk import Found, Walker, local_source
from airsift.inputs.zones import zone_named
from airsift.storage.locations import Location, split_chain
from airsift.storage.retry import (
    cause_of,
    in_parallel,
    is_store_error,
)

MANIFEST_SUFFIXES = (".csv", ".tsv", ".parquet")

_MAGIC = re.compile(r"[*?\[]")
_LOOK_UPS_AT_ONCE = 256


class Listing:
    """Checks every INPUT at once, so that a slip is reported before any work. Then iterate."""

    def __init__(
        self,
        inputs: Sequence[Location],
        *,
        uncounted: Sequence[str] = (),
        path_pattern: str | None = None,
        timezone: str | None = None,
    ) -> None:
        if not inputs:
            raise UsageError("Name at least one INPUT: a file, a folder, a glob or a manifest.")
        zone_named(timezone)
        self._timezone = timezone
        self._pattern = PathPattern(path_pattern, timezone) if path_pattern else None
        self._uncounted = uncounted
        self._inputs = [_resolve(given) for given in inputs]
        self.walker = Walker(uncounted=self._uncounted)
        self.unmatched = 0
        """Paths that the pattern did not match."""
        if path_pattern:
            self._check_pattern(path_pattern)

    def __iter__(self) -> Iterator[Source]:
        self.walker = Walker(uncounted=self._uncounted)
        for path, source in self._found():
            if self._pattern:
                matched = self._pattern.match(path)
                self.unmatched += matched is None
                stated, read = source.on_air or NOT_ON_AIR, matched or NOT_ON_AIR
                on_air = OnAir(stated.station or read.station, stated.aired_at or read.aired_at)
                source = source._replace(on_air=on_air)
            yield source

    def _found(self) -> Iterator[Found]:
        for location, kind, pattern in self._inputs:
            if kind == "directory":
                yield from self.walker.walk(location, pattern)
            elif split_chain(location.text)[0].lower().endswith(MANIFEST_SUFFIXES):
                yield from self._listed_in(location)
            else:
                yield look_up(location)

    def _listed_in(self, manifest: Location) -> Iterator[Found]:
        rows = read_manifest(manifest, self._timezone)
        says_on_air = any(manifest_has(manifest, column) for column in OnAir._fields)
        while batch := list(itertools.islice(rows, _LOOK_UPS_AT_ONCE)):
            files = [Location(file) for file, _ in batch]
            found = map(look_up, files) if files[0].is_local else in_parallel(look_up, files)
            for (path, source), (_, on_air) in zip(found, batch, strict=True):
                yield path, source._replace(on_air=on_air) if says_on_air else source

    def _check_pattern(self, text: str) -> None:
        assert self._pattern
        example = None
        for path, _ in self._found():
            if self._pattern.match(path):
                return
            example = example or path
        if example:
            raise UsageError(
                f"--path-pattern {text!r} matches none of the recordings, such as "
                f"{example}. A pattern has to match the end of the path."
            )


def look_up(location: Location) -> Found:
    """One named file. If it cannot be found, the source says why."""
    full = location.resolved()
    if full.is_local:
        return location.path, local_source(full.text)
    try:
        details = full.call(lambda fs, path: fs.info(path))
    except Exception as error:
        if not (is_store_error(error) or isinstance(error, UsageError)):
            raise
        return str(full), source_at(full.text, None, cause_of(error))
    if details["size"] is None:
        return str(full), source_at(full.text, None, "the server does not tell its size")
    return str(full), source_at(full.text, details["size"], version_of(details))


def _resolve(given: Location) -> tuple[Location, str, str]:
    """Location, "file" or "directory", and a glob below it. A name that exists is never a glob."""
    text, chain = split_chain(given.text)
    steps: list[str] = []
    while not (kind := _kind(Location(text + chain))):
        head, _, step = text.rstrip("/").rpartition("/")
        if not _MAGIC.search(text) or text.startswith(("http://", "https://")):
            raise UsageError(f"{given}: no such file or folder.")
        is_root = head.endswith(":/") or (not head and text.startswith("/"))
        text = head + "/" if is_root else head or "."
        steps.insert(0, step)
    if steps and not _MAGIC.search(steps[0]):
        raise UsageError(f"{given}: no such file or folder.")
    return Location(text + chain), kind, "/".join(steps)


def _kind(location: Location) -> str | None:
    if location.is_local:
        path = location.path
        return "directory" if os.path.isdir(path) else "file" if os.path.lexists(path) else None
    with location.reported("cannot be read"):
        return (location.failing_fast().info() or {}).get("type")
