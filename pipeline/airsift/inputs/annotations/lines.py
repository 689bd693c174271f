"""One recording's annotations, a span on each line: Audacity, MIREX and inaSpeechSegmenter."""

import csv
import io
import logging
import re
from collections.abc import Iterator
from itertools import islice

import numpy as np

from airsift.errors import UsageError
from airsift.inputs.annotations.annotated import Annotation
from airsift.inputs.annotations.table import COLUMNS
from airsift.inputs.annotations.times import TimeReader
from airsift.inputs.sheets import MOST_TITLE_LINES, opened, plain_name
from airsift.storage.locations import Location

SHEET_SIDECARS = (".csv", ".tsv")

_TIME = re.compile(r"[-+.,]?\d[-+.,:'\deE ]*")
_AUDACITY_TIME = re.compile(r"\d+[.,]\d{6}")
_COLUMN_NAMED = {name: column for column, names in COLUMNS.items() for name in (column, *names)}
_COLUMN_NAMED |= dict.fromkeys(("duration", "duration_s", "length"), "duration")
_TOUCHING_S = 0.011

log = logging.getLogger("airsift")


def is_sidecar_sheet(location: Location, *, by_heading: bool = False) -> bool:
    """Whether a CSV file holds just times and a label, and so names no recording.

    `by_heading` is for one that has a recording's name: it counts whatever else its rows hold.
    """
    if not str(location).lower().endswith(SHEET_SIDECARS):
        return False
    heading, rows, _ = _read(location, most_lines=MOST_TITLE_LINES)
    if by_heading and {"start", "label"} <= set(heading):
        return "file" not in heading
    cells = next(iter(rows.values()), [])
    has_times = sum(map(_is_time, cells)) >= 2
    return has_times and "file" not in heading and len([*filter(None, cells)]) == 3


def line_marks(location: Location, audio: str) -> Iterator[Annotation]:
    heading, rows, separator = _read(location)
    first = next(iter(rows.values()), [])
    label_leads = len(first) > 2 and not _is_time(first[0]) and _is_time(first[2])
    order = [1, 2, 0] if label_leads else [0, 1, 2]
    if all(len(cells) < 3 for cells in rows.values()) and rows:
        raise UsageError(
            f"{location}, row {min(rows)}: expected start, end and label, with tabs between them."
        )
    second = "duration" if "duration" in heading and "end" not in heading else "end"
    if {"start", second, "label"} <= set(heading):
        order = [heading.index(column) for column in ("start", second, "label")]
    written = {
        f"{location}, row {number}": [cells[at] if at < len(cells) else "" for at in order]
        for number, cells in rows.items()
    }
    times = TimeReader((c for cells in written.values() for c in cells[:2]), separator=separator)
    if second not in heading and _has_durations(location, written, times):
        second = "duration"
    unnamed = 0
    for where, (start, other, label) in written.items():
        if second == "end":
            span = times.span(start, other, where)
        else:
            start_s = times.seconds(start, "start", where)
            span = start_s, start_s + times.seconds(other, "duration", where)
        if label:
            yield Annotation(where, audio, *span, label)
        else:
            unnamed += span[1] > span[0]
    if unnamed:
        log.warning("%s: %d regions have no name, and are left out.", location, unnamed)


def _read(
    location: Location, most_lines: int | None = None
) -> tuple[list[str], dict[int, list[str]], str]:
    """The columns that a heading names, each row's cells by its number, and their separator."""
    with opened(location) as file:
        lines = list(islice(io.TextIOWrapper(file, encoding="utf-8-sig"), most_lines))
    separators = "\t;|," if str(location).lower().endswith(SHEET_SIDECARS) else "\t"
    last = next((line for line in reversed(lines) if re.search(r"\d", line)), "")
    separator = next((one for one in separators if one in last), "\t")
    heading: list[str] = []
    rows: dict[int, list[str]] = {}
    for number, line in enumerate(lines, start=1):
        cells = _cells(line, separator)
        named = [_COLUMN_NAMED.get(plain_name(cell), "") for cell in cells]
        is_remark = line.startswith(("\\", "#"))  # the first is Audacity's frequency range
        if "start" in named and not any(map(_is_time, cells)):
            heading = named
        elif any(cells) and not is_remark and (rows or any(map(_is_time, cells[1:3]))):
            rows[number] = cells
    if not rows and not heading:  # it is reported as a row that is wrong
        rows = {n: [line] for n, line in enumerate(lines, 1) if line.strip() and line[0] != "#"}
    return heading, rows, separator


def _cells(line: str, separator: str) -> list[str]:
    if separator == "\t":
        cells = line.split("\t") if "\t" in line else line.split(None, 2)
    else:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip().strip('"') for cell in cells]


def _is_time(cell: str) -> bool:
    return bool(_TIME.fullmatch(cell))


def _has_durations(location: Location, rows: dict[str, list[str]], times: TimeReader) -> bool:
    """MIREX wrote `onset duration m|s` in 2015, and `onset offset music|speech` since."""
    starts, seconds = (
        np.array([times.seconds(cells[at], name, where) for where, cells in rows.items()])
        for at, name in enumerate(("start", "end"))
    )
    if not starts.any():  # then the two readings agree
        return False
    labels = np.array([cells[2].casefold() for cells in rows.values()])
    has_initials, can_be_ends = set(labels) <= {"m", "s"}, (seconds >= starts).all()
    as_ends, as_durations = (_touching(starts, ends) for ends in (seconds, starts + seconds))
    if not has_initials:  # a span or two can touch by chance
        return as_durations > max(as_ends, len(rows) / 2, 1)
    if not can_be_ends:
        return True
    if as_ends >= as_durations and all(_AUDACITY_TIME.fullmatch(c[0]) for c in rows.values()):
        return False
    if any(_overlap(starts[labels == one], (starts + seconds)[labels == one]) for one in {*labels}):
        return False
    if as_ends == as_durations:
        raise UsageError(
            f"{location}: the second column could be each span's end or, as in MIREX 2015, its "
            "duration. Put `start end label` or `start duration label` on the first line."
        )
    return as_durations > as_ends


def _touching(starts: np.ndarray, ends: np.ndarray) -> int:
    """How many spans end where another starts."""
    edges = np.append(np.sort(starts), np.inf)
    return int((edges[edges.searchsorted(ends - _TOUCHING_S)] <= ends + _TOUCHING_S).sum())


def _overlap(starts: np.ndarray, ends: np.ndarray) -> bool:
    return bool((np.sort(starts)[1:] < np.sort(ends)[:-1] - _TOUCHING_S).any())
