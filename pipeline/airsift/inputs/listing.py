"""INPUT arguments (files, folders, globs, archives, manifests) to a stream of recordings."""

import itertools
import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from airsift.errors import UsageError
from airsift.inputs.air_time_rules import AirTimeRules
from airsift.inputs.manifest import MANIFEST_SUFFIXES, manifest_has, read_manifest
from airsift.inputs.path_pattern import OnAir, PathPattern
from airsift.inputs.sources import (
    NOT_ON_AIR,
    Source,
    archive_kind,
    printable,
    source_at,
    split_member,
)
from airsift.inputs.walk import Found, Walker, glob_matcher, is_listed, look_up
from airsift.storage.locations import Location, is_url, split_chain
from airsift.storage.retry import on_each
from airsift.storage.stores import FOR_INPUT

_MAGIC = re.compile(r"[*?\[]")


class _Input(NamedTuple):
    location: Location
    kind: str
    """`directory`, `archive`, `manifest` or `file`."""
    glob: str
    name: str
    """As the `recording` column would spell it."""


class Listing:
    """Checks every INPUT at once, so that a slip is reported before any work. Then iterate."""

    def __init__(
        self,
        inputs: Sequence[Location],
        rules: AirTimeRules,
        *,
        uncounted: Sequence[str] = (),
        path_pattern: str | None = None,
        timezone: str | None = None,
    ) -> None:
        """`rules` are brought up to date with `path_pattern` and `timezone`."""
        if not inputs:
            raise UsageError("Name at least one INPUT: a file, a folder, a glob or a manifest.")
        self._inputs = [_resolve(given.as_input()) for given in inputs]
        self._rules, self._uncounted, self._is_pattern_given = rules, uncounted, bool(path_pattern)
        roots = (
            one.name.rpartition("/")[0] if one.kind == "file" else one.name for one in self._inputs
        )
        rules.update(list(dict.fromkeys(roots)), path_pattern, timezone)
        self.walker = Walker(uncounted=uncounted)
        self.unmatched = 0
        """Paths that the pattern did not match."""
        manifests = [one for one in self._inputs if one.kind == "manifest"]
        self.has_manifest = bool(manifests)
        for one in manifests:
            next(read_manifest(one.location, rules.rule_for(one.name).timezone), None)
        if path_pattern:
            self._check_pattern(PathPattern(path_pattern, timezone))

    def __iter__(self) -> Iterator[Source]:
        self.walker = Walker(uncounted=self._uncounted)
        for one in self._inputs:
            own_rule = self._rules.rule_for(one.name)
            is_alike = not any(name.startswith(f"{one.name}/") for name in self._rules.by_input)
            for path, source in self._found(one):
                rule = own_rule if is_alike else self._rules.rule_for(source.name)
                yield self._stamped(source, path, pattern) if (pattern := rule.pattern) else source

    def covers(self, name: str) -> bool:
        """Whether the listing would have held that recording, were it there."""
        if name.startswith(tuple(f"{folder}/" for folder in self.walker.unreadable)):
            return False
        return any(
            name.startswith(f"{one.name}/")
            and is_listed(below := name[len(one.name) + 1 :])
            and (not one.glob or glob_matcher(one.glob).match(below))
            for one in self._inputs
            if one.kind in ("directory", "archive")
        )

    def _stamped(self, source: Source, path: str, pattern: PathPattern) -> Source:
        matched = pattern.match(printable(path))
        self.unmatched += matched is None
        if not (matched or self._is_pattern_given):
            return source  # a pattern that is only remembered erases nothing
        stated, read = source.on_air or NOT_ON_AIR, matched or NOT_ON_AIR
        return source._replace(
            on_air=OnAir(stated.station or read.station, stated.aired_at or read.aired_at)
        )

    def _found(self, one: _Input) -> Iterator[Found]:
        if one.kind == "directory":
            yield from self.walker.walk(one.location, one.glob)
        elif one.kind == "archive":
            wanted, (path, archive) = glob_matcher(one.glob or "**"), look_up(one.location)
            members = self.walker.members(path, archive)
            yield from (found for found in members if wanted.match(found[0][len(path) + 1 :]))
        elif one.kind == "manifest":
            yield from self._listed_in(one.location, self._rules.rule_for(one.name).timezone)
        else:
            yield look_up(one.location)

    def _listed_in(self, manifest: Location, timezone: str | None) -> Iterator[Found]:
        says_on_air = any(manifest_has(manifest, column) for column in OnAir._fields)
        for (path, source), on_air in on_each(
            lambda row: (look_up(Location(row[0])), row[1] if says_on_air else None),
            read_manifest(manifest, timezone),
            lambda row: is_url(row[0]),
        ):
            is_archive = source.size and archive_kind(source.name)
            found = self.walker.members(path, source) if is_archive else [(path, source)]
            yield from ((path, source._replace(on_air=on_air)) for path, source in found)

    def _check_pattern(self, pattern: PathPattern) -> None:
        example = None
        for path, _ in itertools.chain.from_iterable(map(self._found, self._inputs)):
            if pattern.match(path):
                return
            example = example or printable(path)
        if example:
            raise UsageError(
                f"--path-pattern {pattern.pattern!r} matches none of the recordings, such as "
                f"{example}. A pattern has to match the end of the path."
            )


def _resolve(given: Location) -> _Input:
    """A name that exists is never a glob."""
    given.require(FOR_INPUT, "INPUT")
    text, chain = split_chain(given.text)
    steps: list[str] = []
    while not (kind := _kind(location := Location(text + chain, is_input=True))):
        head, _, step = text.rstrip("/").rpartition("/")
        if not (_MAGIC.search(text) or split_member(text)) or given.scheme.startswith("http"):
            raise UsageError(f"{given}: no such file or folder.")
        is_root = head.endswith(":/") or (not head and text.startswith("/"))
        text = head + "/" if is_root else head or "."
        steps.insert(0, step)
    name = source_at(location.resolved().text).name.rstrip("/")
    if kind == "file" and archive_kind(name):
        kind = "archive"
    elif kind == "file" and split_chain(name)[0].lower().endswith(MANIFEST_SUFFIXES):
        kind = "manifest"
    elif steps and not _MAGIC.search(steps[0]):
        raise UsageError(f"{given}: no such file or folder.")
    return _Input(location, kind, "/".join(steps), name)


def _kind(location: Location) -> str | None:
    if location.is_local:
        path = location.path
        return "directory" if os.path.isdir(path) else "file" if os.path.lexists(path) else None
    with location.reported("cannot be read"):
        return (location.failing_fast().info() or {}).get("type")
