"""Labelled spans of one recording, and what exports do to them before writing."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

VOICES = ("female_voice", "male_voice")
SHIPPED_TAGS = (*VOICES, "laughter", "applause", "singing")


class Span(NamedTuple):
    start_s: float
    end_s: float
    label: str
    """A label or a tag."""
    confidence: float | None = None


class Exported(NamedTuple):
    recording: str
    name: str
    """Its path in the exported tree, with no extension."""
    duration_s: float
    spans: list[Span]
    tags: dict[str, list[Span]]
    """Every recording of an export has the same keys, whether or not it has those tags."""
    station: str | None
    confidence: float | None

    def rows(self) -> list[Span]:
        """Spans and tags together, in order of start."""
        tagged = (span for spans in self.tags.values() for span in spans)
        return sorted([*self.spans, *tagged], key=lambda span: span.start_s)


def renamed(spans: Iterable[Span], names: Mapping[str, str]) -> list[Span]:
    """Only the labels in `names`, under their new names, joining neighbours that become equal."""
    joined: list[Span] = []
    for start_s, end_s, label, _ in spans:
        if name := names.get(label):
            if joined and joined[-1].label == name and math.isclose(joined[-1].end_s, start_s):
                start_s = joined.pop().start_s
            joined.append(Span(start_s, end_s, name))
    return joined


def within(spans: Iterable[Span], others: Iterable[Span]) -> list[Span]:
    """The parts of `spans` that any of `others` covers. Those may overlap."""
    starts: list[float] = []
    ends: list[float] = []
    for start_s, end_s, *_ in sorted(others, key=lambda span: span.start_s):
        if ends and start_s <= ends[-1]:
            ends[-1] = max(ends[-1], end_s)
        else:
            starts.append(start_s)
            ends.append(end_s)
    parts = []
    for span in spans:
        index = bisect_right(ends, span.start_s)
        while index < len(starts) and starts[index] < span.end_s:
            start_s, end_s = max(span.start_s, starts[index]), min(span.end_s, ends[index])
            parts.append(span._replace(start_s=start_s, end_s=end_s))
            index += 1
    return parts


def by_voice(spans: Sequence[Span], tags: Mapping[str, list[Span]]) -> list[Span]:
    """With `speech` cut and named `female` or `male`. The voices cover all talk, or none of it."""
    talk = [span for span in spans if span.label == "speech"]
    voices = [
        span._replace(label=tag.removesuffix("_voice"))
        for tag in VOICES
        for span in within(tags[tag], talk)
    ]
    others = [span for span in spans if not voices or span.label != "speech"]
    return sorted(voices + others, key=lambda span: span.start_s)
