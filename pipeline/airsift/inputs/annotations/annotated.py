"""What every form of annotation comes down to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from airsift.errors import UsageError
from airsift.inputs.sources import Source
from airsift.labels import Label
from airsift.spans import UNLABELLED, Spans


class Annotation(NamedTuple):
    """One row, interval or region, as written."""

    where: str
    file: str
    start: float
    end: float
    label: str
    group: str | None = None
    kind: str | None = None


@dataclass(frozen=True)
class Annotated:
    """One recording and all that is known of it."""

    source: Source
    short_name: str
    """Its path below the annotations' own folder, where it lies there."""
    spans: Spans
    group: str
    """Recordings of one group are never on both sides of a split."""
    kind: str | None
    where: str
    """The first row that names it, for messages."""

    @property
    def recording(self) -> str:
        """Its full path or URL, as the output tables spell it."""
        return self.source.name


def merge_marks(
    source: Source, short_name: str, marks: Sequence[Annotation], labels: Sequence[Label]
) -> Annotated:
    groups = {mark.group: mark for mark in marks if mark.group is not None}
    if len(groups) > 1:
        first, second, *_ = groups.values()
        raise UsageError(
            f"{second.where}: the recording is in group {second.group!r} here, but in "
            f"{first.group!r} at {first.where}. A recording belongs to one group."
        )
    spans = resolve_overlaps([m.start for m in marks], [m.end for m in marks], labels)
    group = next(iter(groups), source.name)
    return Annotated(source, short_name, spans, group, marks[0].kind, marks[0].where)


def resolve_overlaps(
    starts: Sequence[float], ends: Sequence[float], labels: Sequence[Label]
) -> Spans:
    """Speech over music is `both`. Either one outranks noise, which outranks silence."""
    if len(labels) == 1:
        return Spans.of(starts, ends, labels)
    edges = np.unique([starts, ends])
    changes = np.zeros((len(Label), len(edges)), np.int64)
    np.add.at(changes, (np.array(labels), np.searchsorted(edges, starts)), 1)
    np.add.at(changes, (np.array(labels), np.searchsorted(edges, ends)), -1)
    covers = changes.cumsum(axis=1)[:, :-1] > 0
    covers[Label.BOTH] |= covers[Label.SPEECH] & covers[Label.MUSIC]
    ranked = [Label.BOTH, Label.SPEECH, Label.MUSIC, Label.NOISE, Label.SILENCE, Label.MISSING]
    winners = np.select(list(covers[ranked]), ranked, UNLABELLED)
    return Spans.of(edges[:-1], edges[1:], winners).joined()
