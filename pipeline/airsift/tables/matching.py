"""Finding annotated recordings in the output tables."""

import logging
import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence

import pyarrow as pa

from airsift.errors import UsageError
from airsift.inputs.annotations.annotated import Annotated
from airsift.inputs.listing import look_up
from airsift.storage.locations import Location
from airsift.storage.redaction import without_secrets
from airsift.tables.layout import table_files
from airsift.tables.parts import read_each
from airsift.tables.schemas import SCHEMAS

_PARTS_AT_ONCE = 4

log = logging.getLogger("airsift")


def match_recordings(
    out: Location, annotated: Sequence[Annotated], *, skip_absent: bool
) -> dict[str, Annotated]:
    """By each one's name in `out`."""
    matches = _match(out, annotated)
    matched = {one.recording for one in matches.values()}
    if absent := [one for one in annotated if one.recording not in matched]:
        cause = f"{absent[0].where}: {absent[0].recording} is not in {without_secrets(str(out))}"
        cause += f", nor are {len(absent) - 1} more" if absent[1:] else ""
        if not (skip_absent and matches):
            raise UsageError(f"{cause}. Label it first, or use the others with --skip-absent.")
        log.warning("%s. Left out.", cause)
    return matches


def table_parts(out: Location, table: str, columns: list[str]) -> Iterator[pa.Table]:
    fs, files = table_files(out, table)
    yield SCHEMAS[table].empty_table().select(columns)
    for first in range(0, len(files), _PARTS_AT_ONCE):
        yield from read_each(fs, files[first : first + _PARTS_AT_ONCE], columns)


def _match(out: Location, annotated: Sequence[Annotated]) -> dict[str, Annotated]:
    """By full name or, where the audio has moved, by the path as the annotations write it."""
    wanted = {stem for one in annotated for stem in _endings(posixpath.basename(one.recording))}
    sizes: dict[str, int | None] = {}
    by_ending = defaultdict(list)
    for part in table_parts(out, "recordings", ["recording", "source_size"]):
        for name, size in zip(*part.to_pydict().values(), strict=True):
            if posixpath.splitext(name.rpartition("/")[2])[0] in wanted:
                sizes[name] = size
                for ending in _endings(name):
                    by_ending[ending].append(name)
    matches = {one.recording: one for one in annotated if one.recording in sizes}
    for one in (one for one in annotated if one.recording not in sizes):
        found = [n for n in by_ending[one.short_name] if _may_be_copy(one, sizes[n])]
        if len(found) > 1 or (found and found[0] in matches):
            raise UsageError(
                f"{one.where}: it is not clear which recording {one.short_name} is "
                f"({', '.join(found[:3])}). Write its path as the recordings table has it."
            )
        matches.update(dict.fromkeys(found, one))
    return matches


def _endings(name: str) -> set[str]:
    """`a/b.mp3`, `b.mp3`, and both without the extension, as a lone sidecar names them."""
    steps = name.split("/")
    tails = ["/".join(steps[index:]) for index in range(len(steps))]
    return {*tails, *(posixpath.splitext(tail)[0] for tail in tails)}


def _may_be_copy(one: Annotated, size: int | None) -> bool:
    """A file that is where the annotations say, with another size, only shares a name."""
    return look_up(one.source.location)[1].size in (None, size)
