"""Annotations in a file beside the audio, and Praat's TextGrids among them."""

import codecs
import re
from collections.abc import Iterator, Sequence

from praatio.utilities.errors import PraatioException
from praatio.utilities.textgrid_io import parseTextgridStr

from airsift.errors import UsageError
from airsift.inputs.annotations.annotated import Annotation
from airsift.inputs.annotations.lines import line_marks
from airsift.inputs.annotations.rttm import rttm_marks
from airsift.inputs.annotations.spelling import Spellings
from airsift.inputs.annotations.times import TimeReader
from airsift.inputs.sheets import opened, plain_name
from airsift.storage.locations import Location

SIDECAR_SUFFIXES = (".txt", ".lab", ".mud", ".mirex", ".textgrid", ".rttm")

_MOST_LABELS = 12
_TRANSCRIPT_TIER = re.compile(r"(word|phone(me)?|syllable|speaker|text|transcript(ion)?)s?")


def sidecar_marks(location: Location, audio: str, spellings: Spellings) -> Iterator[Annotation]:
    if str(location).lower().endswith(".textgrid"):
        return _textgrid_marks(location, audio, spellings)
    if str(location).lower().endswith(".rttm"):
        return rttm_marks(location, spellings, audio)
    return line_marks(location, audio)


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
        if tier["name"] in spellings
        or _is_mostly_labels(tier["entries"], spellings)
        or (spellings.any_class and not _is_transcript(tier["name"], tier["entries"]))
    ]
    times = TimeReader(["0.0"], separator="")
    # A tier of words or speakers is passed over, unless nothing else is there.
    for tier in telling or tiers:
        for start, end, text in tier["entries"]:
            where = f"{location}, tier {tier['name']!r} at {start} s"
            is_a_mark = spellings.any_class and len(text) == 1 and text.isascii()  # such as "x"
            by_tier = text not in spellings and (tier["name"] in spellings or is_a_mark)
            label = tier["name"] if by_tier else text
            yield Annotation(where, audio, *times.span(start, end, where), label)


def _is_transcript(name: str, intervals: Sequence[tuple[str, str, str]]) -> bool:
    """Classes come again and again, where a sentence comes once."""
    texts = {text for *_, text in intervals}
    is_varied = len(texts) > max(_MOST_LABELS, len(intervals) / 2)
    return is_varied or bool(_TRANSCRIPT_TIER.fullmatch(plain_name(name)))


def _is_mostly_labels(intervals: Sequence[tuple[str, str, str]], spellings: Spellings) -> bool:
    """A transcript may hold the word "music", or the sound "s"."""
    texts = {text for *_, text in intervals}
    known = [text in spellings and len(text) > 1 for *_, text in intervals]
    return any(known) and (len(texts) <= _MOST_LABELS or 2 * sum(known) > len(known))
