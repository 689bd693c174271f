"""INPUT arguments (files, folders, globs, manifests) to a stream of recordings."""

import contextlib
import itertools
import os
import re
from collections.abc import Iterator, Sequence

from airsift.errors import UsageError
from airsift.inputs.manifest import manifest_has, read_manifest
from airsift.inputs.path_pattern import OnAir, PathPattern
from airsift.inputs.sources import NOT_ON_AIR, Source, full_location, source_at, version_of
from airsift.inputs.walk import Found, Walker, local_source
from airsift.inputs.zones import zone_named
from airsift.storage.locations import Location, in_parallel, is_url, locate, split_chain
from airsift.storage.redaction import without_secrets
from airsift.storage.retry import FIRST_TIMEOUT_S, cause_of, is_store_error, reported, retry

MANIFEST_SUFFIXES = (".csv", ".tsv", ".parquet")

_MAGIC = re.compile(r"[*?\[]")
_LOOK_UPS_AT_ONCE = 256


class Listing:
    """Checks every INPUT at once, so that a slip is reported before any work. Then iterate."""

    def __init__(
        self,
        inputs: Sequence[Location],
        *,
        avoid: Sequence[str] = (),
        path_pattern: str | None = None,
        timezone: str | None = None,
    ) -> None:
        if not inputs:
            raise UsageError("Name at least one INPUT: a file, a folder, a glob or a manifest.")
        zone_named(timezone)
        self._timezone = timezone
        self._pattern = PathPattern(path_pattern, timezone) if path_pattern else None
        self._avoid = avoid
        self._inputs = [_resolve(os.fspath(given)) for given in inputs]
        self.walker = Walker(avoid=self._avoid)
        self.unmatched = 0
        """Paths that the pattern did not match."""
        if path_pattern:
            self._check_pattern(path_pattern)

    def __iter__(self) -> Iterator[Source]:
        self.walker = Walker(avoid=self._avoid)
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
            elif split_chain(location)[0].lower().endswith(MANIFEST_SUFFIXES):
                yield from self._listed_in(location)
            else:
                yield look_up(location)

    def _listed_in(self, manifest: str) -> Iterator[Found]:
        rows = read_manifest(manifest, self._timezone)
        says_on_air = any(manifest_has(manifest, column) for column in OnAir._fields)
        while batch := list(itertools.islice(rows, _LOOK_UPS_AT_ONCE)):
            files = [file for file, _ in batch]
            found = in_parallel(look_up, files) if is_url(files[0]) else map(look_up, files)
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
                f"{without_secrets(example)}. A pattern has to match the end of the path."
            )


def look_up(location: str) -> Found:
    """One named file. If it cannot be found, the source says why."""
    full = full_location(location)
    if not is_url(full):
        return locate(location)[1], local_source(full)
    try:
        fs, path = locate(full)
        details = retry(lambda: fs.info(path))
    except Exception as error:
        if not (is_store_error(error) or isinstance(error, UsageError)):
            raise
        return full, source_at(full, None, cause_of(error))
    if details["size"] is None:
        return full, source_at(full, None, "the server does not tell its size")
    return without_secrets(full), source_at(full, details["size"], version_of(details))


def _resolve(given: str) -> tuple[str, str, str]:
    """Location, "file" or "directory", and a glob below it. A name that exists is never a glob."""
    location, chain = split_chain(given)
    steps: list[str] = []
    while not (kind := _kind(location + chain)):
        head, _, step = location.rstrip("/").rpartition("/")
        if not _MAGIC.search(location) or location.startswith(("http://", "https://")):
            raise UsageError(f"{without_secrets(given)}: no such file or folder.")
        is_root = head.endswith(":/") or (not head and location.startswith("/"))
        location = head + "/" if is_root else head or "."
        steps.insert(0, step)
    if steps and not _MAGIC.search(steps[0]):
        raise UsageError(f"{without_secrets(given)}: no such file or folder.")
    return location + chain, kind, "/".join(steps)


def _kind(location: str) -> str | None:
    fs, path = locate(location)
    if not is_url(location):
        return "directory" if os.path.isdir(path) else "file" if os.path.lexists(path) else None
    with reported(location, "cannot be read"), contextlib.suppress(FileNotFoundError):
        return retry(lambda: fs.info(path), timeout_s=FIRST_TIMEOUT_S)["type"]
    return None
