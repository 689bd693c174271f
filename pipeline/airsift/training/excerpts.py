"""A bounded sample of annotated time, as a net scored and embedded it."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from airsift.analysis.silence import SOUND
from airsift.features.ticks import span_lengths
from airsift.grid import TICKS_PER_S
from airsift.inputs.annotations import Annotated
from airsift.labels import LABEL_NAMES
from airsift.models.base import Scores
from airsift.spans import UNLABELLED
from airsift.tables.scored import Scored

EXCERPT_S = 30
MOST_EXCERPTS = 3000
"""They are shared evenly among the classes, or the labels: 25 hours in all."""


class Excerpt(NamedTuple):
    """Up to `EXCERPT_S` of one recording."""

    key: bytes
    """A hash of its place. A sample is those with the lowest, however they are partitioned."""
    group: str
    scores: Scores
    audible: NDArray[np.bool_]
    """Per tick, as are the rest."""
    labels: NDArray[np.int8]
    """`UNLABELLED` where the annotations give none."""
    classes: NDArray[np.bool_]
    """(ticks, classes)."""

    @property
    def is_annotated(self) -> NDArray[np.bool_]:
        return (self.labels != UNLABELLED) | self.classes.any(axis=1)

    @property
    def strata(self) -> list[int]:
        """Its classes or, with none, its labels as negative numbers."""
        classes = np.flatnonzero(self.classes.any(axis=0))
        return (classes if len(classes) else -2 - np.unique(self.labels)).tolist()

    def by_second(self, by_tick: NDArray[np.number | np.bool_]) -> NDArray[np.float64]:
        starts = np.arange(0, len(by_tick), TICKS_PER_S)
        sums = np.add.reduceat(by_tick, starts, dtype=np.float64)
        return (sums.T / span_lengths(starts, len(by_tick))).T


def key_of(name: str, start_s: float) -> bytes:
    return hashlib.sha1(f"{name} {start_s:.0f}".encode(errors="replace")).digest()


def excerpts_of(scored: Scored, annotated: Annotated, classes: Sequence[str]) -> Iterator[Excerpt]:
    """All of a recording, annotated or not."""
    pieces, (ticks, embeddings) = scored.pieces, scored.scores
    audible = np.repeat(pieces.content == SOUND, pieces.ends - pieces.starts)
    for start_s in range(0, len(embeddings), EXCERPT_S):
        span = slice(start_s * TICKS_PER_S, (start_s + EXCERPT_S) * TICKS_PER_S)
        times = start_s + (np.arange(len(audible[span])) + 0.5) / TICKS_PER_S
        has_class = np.zeros((len(times), len(classes)), bool)
        for index, name in enumerate(classes):
            if name in annotated.classes:
                has_class[:, index] = annotated.classes[name].label_at(times) != UNLABELLED
        yield Excerpt(
            key_of(annotated.short_name, start_s),
            annotated.short_name if annotated.group == annotated.recording else annotated.group,
            Scores(ticks[span].copy(), embeddings[start_s : start_s + EXCERPT_S].copy()),
            audible[span].copy(),
            annotated.spans.label_at(times),
            has_class,
        )


def sample_of(excerpts: Iterable[Excerpt], class_count: int) -> list[Excerpt]:
    """The same whether it is taken at once, or from samples of parts."""
    most, seen, sample = MOST_EXCERPTS // (class_count + len(LABEL_NAMES)), Counter[int](), []
    for excerpt in sorted(excerpts, key=lambda one: (one.key, one.scores.embeddings.tobytes())):
        seen.update(strata := excerpt.strata)
        if any(seen[stratum] <= most for stratum in strata):
            sample.append(excerpt)
    return sample


def folds_of(excerpts: Sequence[Excerpt], count: int) -> NDArray[np.intp]:
    """Whole groups are dealt out in turn, one stratum after another, so each is in many folds."""
    strata: dict[str, int] = {}
    for excerpt in excerpts:
        strata[excerpt.group] = max(*excerpt.strata, strata.get(excerpt.group, -len(LABEL_NAMES)))
    order = sorted(strata, key=lambda group: (strata[group], key_of(group, 0)))
    fold_of = {group: index % count for index, group in enumerate(order)}
    return np.array([fold_of[excerpt.group] for excerpt in excerpts])
