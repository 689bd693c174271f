"""`airsift train --from NET --stored OUT`: mends a net's labels from its stored embeddings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from airsift.errors import UsageError
from airsift.grid import TICKS_PER_S
from airsift.labels import Label
from airsift.models.base import DecisionOptions, FrameModel
from airsift.models.examples import FOLDS
from airsift.models.net.adapted import Adapted
from airsift.models.net.correction import fit_correction
from airsift.models.net.model import Net
from airsift.spans import UNLABELLED
from airsift.tables.snapshot import Snapshot
from airsift.training.contrast import draw_contrast
from airsift.training.excerpts import Excerpt, folds_of
from airsift.training.sampling import Sample
from airsift.training.train_net import too_little_held_out


def adapt_stored(sample: Sample, net: Net, tables: Snapshot) -> tuple[Adapted, dict[str, Any]]:
    """Each fold of groups is tested with a correction from the others."""
    excerpts = [one for one in sample.excerpts if _taught(one).any()]
    labels = {Label(n) for one in excerpts for n in np.unique(one.labels[_taught(one)]).tolist()}
    if not all(any(label & heard for label in labels) for heard in (Label.SPEECH, Label.MUSIC)):
        raise UsageError(
            "The annotations need some speech and some music that can be heard. Shown only one, "
            "a net would learn to hear it everywhere."
        )
    drawn = [one.scores.embeddings for one in draw_contrast(tables, sample.seconds, 0)]
    others = np.concatenate([excerpts[0].scores.embeddings[:0], *drawn])
    folds, wrong = folds_of(excerpts, FOLDS), np.zeros(2)
    seconds = sum(int(_taught(one).sum()) for one in excerpts) / TICKS_PER_S
    groups = len({one.group for one in excerpts})
    facts: dict[str, Any] = {"held_out_groups": groups, "held_out_seconds": round(seconds)}
    if doubt := too_little_held_out(groups, seconds):
        return _fitted(excerpts, others, net), facts | {"held_out_too_little": doubt}
    for fold in range(FOLDS):
        adapted = _fitted([excerpts[at] for at in np.flatnonzero(folds != fold)], others, net)
        for index in np.flatnonzero(folds == fold):
            wrong += [_wrong_ticks(excerpts[index], model) for model in (net, adapted)]
    before, after = (wrong / TICKS_PER_S / seconds).round(4).tolist()
    facts |= {"held_out_error_rate_before": before, "held_out_error_rate": after}
    return _fitted(excerpts, others, net), facts | {"held_out_recordings": len(sample.seconds)}


def _taught(one: Excerpt) -> NDArray[np.bool_]:
    """Silence and missing time come from the signal."""
    return one.audible & (one.labels != UNLABELLED) & (one.labels <= Label.BOTH)


def _fitted(excerpts: Sequence[Excerpt], others: NDArray[np.uint8], net: Net) -> Adapted:
    seconds = []
    for one in excerpts:
        taught = _taught(one)
        shares = one.by_second(taught)
        truth = one.by_second(np.stack([one.labels >> chain & taught for chain in (0, 1)], axis=1))
        log_odds = one.by_second(np.stack([net.log_odds(one.scores, c) for c in (0, 1)], axis=1))
        rows = shares >= 0.5
        seconds.append(
            (one.scores.embeddings[rows], log_odds[rows], truth[rows] / shares[rows, None])
        )
    embeddings, log_odds, truth = map(np.concatenate, zip(*seconds, strict=True))
    return Adapted(net, fit_correction(embeddings, log_odds, truth, others))


def _wrong_ticks(one: Excerpt, model: FrameModel) -> int:
    labels = model.decide(one.scores, DecisionOptions()).labels
    return int(((labels != one.labels) & _taught(one)).sum())
