"""Annotations in a file beside the audio: Audacity labels, MIREX rows, Praat TextGrids."""

import codecs
import io
import re
from collections.abc import Iterator, Sequence

from praatio.utilities.errors import PraatioException
from praatio.utilities.textgrid_io import parseTextgridStr

from airsift.errors import UsageError
from airsift.inputs.annotations.annotated import Annotation
from airsift.inputs.annotations.spelling import Spellings
from airsift.inputs.annotations.times import TimeReader
from airsift.inputs.sheets import opened
from airsift.storage.locations import Location

SIDECAR_SUFFIXES = (".txt", ".lab", ".mud", ".mirex", ".textgrid")

_MOST_LABELS = 12
_HOLDS_A_TIME = re.compile(r'([^\t]*\t)?[\s"]*[-+.,]?\d')


def sidecar_marks(location: Location, audio: str, spellings: Spellings) -> Iterator[Annotation]:
    if str(location).lower().endswith(".textgrid"):
        return _textgrid_marks(location, audio, spellings)
    return _line_marks(location, audio)


def _line_marks(location: Location, audio: str) -> Iterator[Annotation]:
    """`start end label` on each line, which serves Audacity and MIREX alike."""
    with opened(location) as file:
        lines = io.TextIOWrapper(file, encoding="utf-8-sig").readlines()
    # A heading may stand above the rows. Audacity starts a label's frequency range with "\".
    first = next((index for index, line in enumerate(lines) if _HOLDS_A_TIME.match(line)), 0)
    rows = {
        number: [cell.strip().strip('"') for cell in line.split("\t" if "\t" in line else None, 2)]
        for number, line in enumerate(lines[first:], start=first + 1)
        if line.strip() and not line.startswith(("\\", "#"))
    }
    times = TimeReader((cell for cells in rows.values() for cell in cells[:2]), separator="\t")
    for number, cells in rows.items():
        where = f"{location}, row {number}"
        if len(cells) < 3 or (not cells[2] and cells[0] != cells[1]):
            raise UsageError(f"{where}: expected start, end and label, with tabs between them.")
        yield Annotation(where, audio, *times.span(cells[0], cells[1], where), cells[2])


def _textgrid_marks(location: Location, audio: str, spellings: Spellings) -> Iterator[Annotation]:
    with opened(location) as file:
        data = file.read()
        # Part of the format: Praat writes UTF-16 as soon as a text is not ASCII.
        wide = data.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE))
        text = data.decode("utf-16" if wide else "utf-8-sig")
    try:
        tiers = parseTextgridStr(text)["tiers"]
    except (PraatioException, ValueError, LookupError, AttributeError) as error:
        raise UsageError(f"{location}: not a TextGrid in Praat's text format ({error}).") from None
    tiers = [t | {"entries": list(t["entries"])} for t in tiers if t["class"] == "IntervalTier"]
    telling = [
        tier
        for tier in tiers
        if tier["name"] in spellings or _is_mostly_labels(tier["entries"], spellings)
    ]
    times = TimeReader(["0.0"], separator="")
    # A tier of words or speakers is passed over, unless nothing else is there.
    for tier in telling or tiers:
        for start, end, text in tier["entries"]:
            where = f"{location}, tier {tier['name']!r} at {start} s"
            by_tier = text not in spellings and tier["name"] in spellings
            label = tier["name"] if by_tier else text
            yield Annotation(where, audio, *times.span(start, end, where), label)


def _is_mostly_labels(intervals: Sequence[tuple[str, str, str]], spellings: Spellings) -> bool:
    """A transcript may hold the word "music", or the sound "s"."""
    texts = {text for *_, text in intervals}
    known = [text in spellings and len(text) > 1 for *_, text in intervals]
    return any(known) and (len(texts) <= _MOST_LABELS or 2 * sum(known) > len(known))
