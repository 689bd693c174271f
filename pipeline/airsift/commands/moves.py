"""Finding the rows of recordings that were moved or renamed."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import takewhile

from airsift.inputs.presence import Presence, folders_of
from airsift.inputs.sources import Source
from airsift.tables.done_index import DoneIndex

_MOST_TRIES = 4


def earlier_rows(sources: Sequence[Source], done: DoneIndex, presence: Presence) -> dict[str, int]:
    """By the new name. A file whose earlier name may still be in use is a copy, and has none."""
    candidates = {source.name: _likeliest(source, done) for source in sources}
    rows = sorted({row for some in candidates.values() for row in some})
    vacated = set(_vacated(rows, done, presence))
    moves = {}
    for name, some in candidates.items():
        if (row := next(filter(vacated.__contains__, some), None)) is not None:
            vacated.remove(row)
            moves[name] = row
            done.move(row, name)
    return moves


def moved_folder(old: str, new: str) -> tuple[str, str]:
    """The outermost folder that took `old` along, and its new name. Or else the two names."""
    pairs = zip(folders_of(old), folders_of(new), strict=False)
    alike = [(a, b) for a, b in pairs if old.removeprefix(a) == new.removeprefix(b)]
    return alike[-1] if alike else (old, new)


def failures_left_behind(
    folders: Collection[tuple[str, str]], done: DoneIndex, presence: Presence
) -> list[int]:
    """Rows of files that moved with their folder, and had no content by which to know them."""
    if not folders:
        return []
    new_of = defaultdict(list)
    for old, new in folders:
        new_of[old].append(new)
    rows = [
        row
        for row in done.unlisted_failures()
        if any(
            done.is_listed(new + done.names[row].removeprefix(old))
            for old in folders_of(done.names[row])
            for new in new_of.get(old, ())
        )
    ]
    return _vacated(rows, done, presence)


def _vacated(rows: Sequence[int], done: DoneIndex, presence: Presence) -> list[int]:
    """Those whose files are known to be gone."""
    is_there = presence.of([done.names[row] for row in rows])
    return [row for row, found in zip(rows, is_there, strict=True) if found is False]


def _likeliest(source: Source, done: DoneIndex) -> list[int]:
    """Those whose paths end most like its own."""

    def likeness(row: int) -> int:
        pairs = zip(reversed(source.name), reversed(done.names[row]), strict=False)
        return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))

    rows = sorted(done.unlisted_alike(source), key=likeness, reverse=True)
    if sure := list(filter(done.has_fingerprint, rows)):
        return sure[:_MOST_TRIES]
    # Two loggers can close files of one size in the same second, so a tie decides nothing.
    return [] if len(rows) > 1 and likeness(rows[0]) == likeness(rows[1]) else rows[:1]
