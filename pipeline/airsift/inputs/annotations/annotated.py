"""What every form of annotation comes down to."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from airsift.errors import UsageError
from airsift.inputs.sources import Source
from airsift.labels import Label
from airsift.spans import UNLABELLED, Spans, union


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
    classes: Mapping[str, Spans] = field(default_factory=dict)
    """Where each of the user's own classes is. These may overlap each other, and `spans`."""

    @property
    def recording(self) -> str:
        """Its full path or URL, as the output tables spell it."""
        return self.source.name

    @property
    def covered(self) -> Spans:
        """All time of which anything is said."""
        every = [self.spans, *self.classes.values()]
        return union(*(np.concatenate([one[side] for one in every]) for side in (0, 1)))


def merge_marks(
    source: Source, short_name: str, marks: Sequence[Annotation], meanings: Sequence[Label | str]
) -> Annotated:
    groups = {mark.group: mark for mark in marks if mark.group is not None}
    if len(groups) > 1:
        first, second, *_ = groups.values()
        raise UsageError(
            f"{second.where}: the recording is in group {second.group!r} here, but in "
            f"{first.group!r} at {first.where}. A recording belongs to one group."
        )
    labelled, by_class = [], defaultdict(list)
    for mark, meaning in zip(marks, meanings, strict=True):
        if isinstance(meaning, Label):
            labelled.append((mark.start, mark.end, meaning))
        else:
            by_class[meaning].append((mark.start, mark.end))
    spans = resolve_overlaps(*zip(*labelled, strict=True)) if labelled else Spans.of([], [], [])
    classes = {name: union(*zip(*times, strict=True)) for name, times in by_class.items()}
    group = next(iter(groups), source.name)
    return Annotated(source, short_name, spans, group, marks[0].kind, marks[0].where, classes)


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
