"""Labelled spans of one recording, and what exports do to them before writing."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import NamedTuple

from airsift.labels import ANY_SPEECH

VOICES = ("female_voice", "male_voice")


class Span(NamedTuple):
    start_s: float
    end_s: float
    label: str
    confidence: float | None = None


def renamed(spans: Iterable[Span], names: Mapping[str, str]) -> list[Span]:
    """Only the labels in `names`, under their new names, joining neighbours that become equal."""
    joined: list[Span] = []
    previous = None
    for start_s, end_s, label, _ in spans:
        if name := names.get(label):
            is_same = previous != label and joined and joined[-1].label == name
            if is_same and math.isclose(joined[-1].end_s, start_s):
                start_s = joined.pop().start_s
            joined.append(Span(start_s, end_s, name))
        previous = label
    return joined


def by_voice(spans: Iterable[Span]) -> list[Span]:
    """Segments and `VOICES` tags, in time order -> the segments, with talk named by its voice."""
    segments: list[Span] = []
    voices: list[Span] = []
    for span in spans:
        (voices if span.label in VOICES else segments).append(span)
    cut, ends = [], [voice.end_s for voice in voices]
    for segment in segments:
        if not voices or segment.label not in ANY_SPEECH:
            cut.append(segment)
            continue
        start_s, index = segment.start_s, bisect_right(ends, segment.start_s)
        while start_s < segment.end_s and index < len(voices):
            end_s = min(ends[index], segment.end_s)
            # One voice runs on from `speech` into `both`.
            if cut and (cut[-1].label, cut[-1].end_s) == (voices[index].label, start_s):
                start_s = cut.pop().start_s
            cut.append(Span(start_s, end_s, voices[index].label))
            start_s, index = end_s, index + 1
    return cut


def spans_of_talk(
    segments: Iterable[Span], duration_s: float, *, pad_s: float, longest_s: float
) -> list[Span]:
    """All talk, padded, in spans that never overlap and last at most `longest_s`.

    They are cut in the pauses where possible. Unbroken talk is cut into equal parts.
    """
    talk = renamed(segments, dict.fromkeys(ANY_SPEECH, "speech"))
    # In whole milliseconds, so that no rounding on the way out makes a span too long.
    edges = [(round(span.start_s * 1000), round(span.end_s * 1000)) for span in talk]
    pad, longest = round(pad_s * 1000), int(longest_s * 1000)
    middles = [(end + start) // 2 for (_, end), (start, _) in pairwise(edges)]
    bounds = pairwise([0, *middles, int(duration_s * 1000 + 1e-6)])
    spans: list[tuple[int, int]] = []
    for (start, end), (earliest, latest) in zip(edges, bounds, strict=False):
        start, end = max(start - pad, earliest), min(end + pad, latest)
        if spans and spans[-1][1] == start and end - spans[-1][0] <= longest:
            start = spans.pop()[0]
        if count := math.ceil((end - start) / longest):
            spans += pairwise(start + (end - start) * part // count for part in range(count + 1))
    return [Span(start / 1000, end / 1000, "speech") for start, end in spans]
