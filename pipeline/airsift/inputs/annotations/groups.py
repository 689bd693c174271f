"""Splits that keep each group of recordings on one side, and each label on both."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from airsift.inputs.annotations.annotated import Annotated
from airsift.labels import Label

_OPEN_SPAN_S = 30.0
"""What a whole file of unknown length is taken to weigh."""


def seconds_by_group(annotated: Sequence[Annotated]) -> dict[str, NDArray[np.float64]]:
    """Each group's time per label, in a shuffled order that is the same wherever the files lie."""
    seconds: dict[str, NDArray[np.float64]] = defaultdict(lambda: np.zeros(len(Label)))
    for one in annotated:
        lengths = np.nan_to_num(one.spans.ends - one.spans.starts, posinf=_OPEN_SPAN_S)
        seconds[one.group] += np.bincount(one.spans.labels, lengths, len(Label))
    # Full paths differ between machines, so a recording with no group goes by its short name.
    names = {a.group: a.short_name if a.group == a.recording else a.group for a in annotated}
    order = sorted(seconds, key=lambda group: hashlib.sha1(names[group].encode()).digest())
    return {group: seconds[group] for group in order}


def held_out_groups(annotated: Sequence[Annotated], share: float) -> set[str]:
    """Groups with about `share` of each label's time, and never more than half-way to all of it."""
    seconds = seconds_by_group(annotated)
    total = np.maximum(sum(seconds.values()), 1e-9)
    held, taken = set(), np.zeros(len(Label))
    possible = [g for g, own in seconds.items() if (own / total <= (1 + share) / 2).all()]
    for group in possible:
        after = taken + seconds[group] / total
        closer = np.square(after - share).sum() < np.square(taken - share).sum()
        if closer and (after <= (1 + share) / 2).all():
            held.add(group)
            taken = after
    if share and possible and not held:
        held.add(min(possible, key=lambda group: seconds[group].sum()))
    return held


def folds_of_groups(annotated: Sequence[Annotated], folds: int) -> dict[str, int]:
    """Each group goes, largest first, to the fold that has least of its labels."""
    seconds = seconds_by_group(annotated)
    filled = np.zeros((folds, len(Label)))
    fold_of = {}
    for group in sorted(seconds, key=lambda group: -round(seconds[group].sum())):
        fold_of[group] = int(np.argmin(filled @ seconds[group]))
        filled[fold_of[group]] += seconds[group]
    return fold_of


def dominant_groups(annotated: Sequence[Annotated]) -> set[str]:
    """Those with more than half of some label's time."""
    seconds = seconds_by_group(annotated)
    total = sum(seconds.values())
    return {group for group, own in seconds.items() if (2 * own > total).any()}
