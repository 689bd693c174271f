"""Finding annotated recordings in the output tables."""

import logging
import posixpath
from collections import defaultdict
from collections.abc import Sequence

from airsift.errors import UsageError
from airsift.inputs.annotations.annotated import Annotated
from airsift.inputs.annotations.neighbours import tidied
from airsift.inputs.walk import look_up
from airsift.tables.snapshot import Snapshot

log = logging.getLogger("airsift")


def match_recordings(
    tables: Snapshot, annotated: Sequence[Annotated], *, skip_absent: bool
) -> dict[str, Annotated]:
    """By each one's name in the tables."""
    matches = _match(tables, annotated)
    matched = {one.recording for one in matches.values()}
    if absent := [one for one in annotated if one.recording not in matched]:
        cause = f"{absent[0].where}: {absent[0].recording} is not in {tables.out}"
        cause += f", nor are {len(absent) - 1} more" if absent[1:] else ""
        if not (skip_absent and matches):
            raise UsageError(f"{cause}. Label it first, or use the others with --skip-absent.")
        log.warning("%s. Left out.", cause)
    return matches


def _match(tables: Snapshot, annotated: Sequence[Annotated]) -> dict[str, Annotated]:
    """By full name or, where the audio has moved, by the path as the annotations write it."""
    wanted = {stem for one in annotated for stem in _endings(posixpath.basename(one.recording))}
    sizes: dict[str, int | None] = {}
    by_ending = defaultdict(list)
    for part in tables.read("recordings", ["recording", "source_size"]):
        for name, size in zip(*part.to_pydict().values(), strict=True):
            stem = posixpath.splitext(name.rpartition("/")[2])[0]
            if stem in wanted or tidied(stem) in wanted:
                sizes[name] = size
                for ending in _endings(name):
                    by_ending[ending].append(name)
    matches = {one.recording: one for one in annotated if one.recording in sizes}
    for one in (one for one in annotated if one.recording not in sizes):
        found = [n for n in by_ending[one.short_name] if _may_be_copy(one, sizes[n])]
        found = [n for n in found if n.endswith(one.short_name)] or found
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
    return {*tails, tidied(steps[-1]), *(posixpath.splitext(tail)[0] for tail in tails)}


def _may_be_copy(one: Annotated, size: int | None) -> bool:
    """A file that is where the annotations say, with another size, only shares a name."""
    return look_up(one.source.location)[1].size in (None, size)
