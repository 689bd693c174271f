"""`airsift train --kind tagger`: fit on a sample of embeddings, and test on each fold of groups."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from airsift.errors import UsageError
from airsift.grid import TICKS_PER_S
from airsift.inputs.annotations import Annotated
from airsift.labels import Label
from airsift.models.base import FrameModel
from airsift.models.examples import FOLDS
from airsift.models.tagger.fit import Learner, Seconds, fit_classifier, linear_discriminant
from airsift.models.tagger.model import MOST_CLASSES, Calibration, Classifier, Tagger
from airsift.tables.snapshot import Snapshot
from airsift.training.contrast import draw_contrast
from airsift.training.excerpts import Excerpt, folds_of
from airsift.training.sampling import Sample

LEAST_GROUPS = 3
"""Of a class, for its precision and recall to be given."""
LEAST_SHARE_OF_A_SECOND = 0.5
LEAST_OTHER_S = 300
"""Of speech and of music with no class. With less of either, contrast is drawn."""
_PRIOR_WEIGHT_S = 10.0
"""The default calibration counts for as much as this many held-out seconds."""


def classes_in(annotated: Sequence[Annotated]) -> list[str]:
    classes = sorted({name for one in annotated for name in one.classes})
    if not classes:
        raise UsageError(
            "The annotations name no class but the five labels. A tagger learns classes of your "
            "own; to mend the labels, use `train --from default`."
        )
    if len(classes) > MOST_CLASSES:
        raise UsageError(
            f"The annotations name {len(classes):,} classes, such as {classes[0]!r}; the limit is "
            f"{MOST_CLASSES}. Is their label column free text?"
        )
    return classes


def train_tagger(
    sample: Sample,
    classes: Sequence[str],
    base: FrameModel,
    tables: Snapshot | None,
    learner: Learner = linear_discriminant,
) -> tuple[Tagger, dict[str, Any]]:
    excerpts, facts = sample.excerpts, dict[str, Any]()
    seconds = _seconds_of(excerpts)
    if not (is_taught := seconds.targets.any(axis=0)).all():
        raise UsageError(
            f"Nothing annotated as {classes[int(is_taught.argmin())]!r} can be learnt from: it is "
            "unreadable, silent, past the end of its recording or under half a second long."
        )
    has_none = (~seconds.targets.any(axis=1)).any()
    if needs_contrast := _lacks_other_sound(excerpts):
        drawn = draw_contrast(tables, sample.seconds, len(classes)) if tables else []
        excerpts = excerpts + drawn
    else:
        excerpts = [one for one in excerpts if one.is_annotated.any()]
    seconds = _seconds_of(excerpts, with_contrast=needs_contrast)
    if everywhere := np.flatnonzero(seconds.targets.all(axis=0)).tolist():
        raise UsageError(
            f"All the time that was read is {classes[everywhere[0]]!r}, so "
            "there is nothing to tell it from. Annotate other time with one of the five labels, or "
            "give --stored an OUT that holds more."
        )
    if seconds.is_contrast.any() or not has_none:
        facts["contrast_s"] = int(seconds.is_contrast.sum())

    usual_s = np.array([_usual_s(excerpts, index) for index in range(len(classes))])
    folds, tested = folds_of(excerpts, FOLDS), _Test(len(classes))
    for fold in range(FOLDS):
        rest, known = seconds.take(seconds.folds != fold).of_known_classes()
        if known.any():
            classifier = fit_classifier(rest, usual_s[known], learner)
            for index in np.flatnonzero(folds == fold):
                tested.add(excerpts[index], classifier, known, with_contrast=not has_none)
    facts["classes"] = {
        name: _facts_of(index, excerpts, tested) for index, name in enumerate(classes)
    }
    classifier = fit_classifier(seconds, usual_s, learner)
    # What was found in the contrast may well be right, so it cannot say how often a find is wrong.
    calibration = tested.calibration() if has_none else Calibration()
    return Tagger(base, tuple(classes), classifier, calibration), facts


def _lacks_other_sound(excerpts: Sequence[Excerpt]) -> bool:
    """Shown only music as what a class is not, a tagger would give that class to all talk."""
    labels = np.concatenate([one.labels[~one.classes.any(axis=1)] for one in excerpts])
    least = min(np.count_nonzero(labels == label) for label in (Label.SPEECH, Label.MUSIC))
    return bool(least < LEAST_OTHER_S * TICKS_PER_S)


def _usual_s(excerpts: Sequence[Excerpt], index: int) -> float:
    """The median length of a class's stretches."""
    present = np.concatenate([np.append(False, one.classes[:, index]) for one in excerpts])
    edges = np.flatnonzero(np.diff(present, append=False))
    return float(np.median(edges[1::2] - edges[::2])) / TICKS_PER_S


def _seconds_of(excerpts: Sequence[Excerpt], *, with_contrast: bool = False) -> Seconds:
    """Those that teach something. A second at the edge of a class is no example of its absence."""
    found = []
    for one, fold in zip(excerpts, folds_of(excerpts, FOLDS), strict=True):
        shares, annotated = one.by_second(one.classes), one.by_second(one.is_annotated)
        targets = shares >= LEAST_SHARE_OF_A_SECOND
        is_none = ~shares.any(axis=1) & (annotated >= LEAST_SHARE_OF_A_SECOND)
        is_contrast = (annotated == 0) & with_contrast
        rows = (targets.any(axis=1) & (one.by_second(one.audible) > 0)) | is_none | is_contrast
        columns = (one.scores.embeddings, targets, is_contrast, np.full(len(rows), fold))
        found.append([column[rows] for column in columns])
    return Seconds(*map(np.concatenate, zip(*found, strict=True)))


class _Test:
    """What classifiers found in excerpts that they were not fitted on."""

    def __init__(self, class_count: int) -> None:
        self.ticks = np.zeros((class_count, 3))
        """Hits, found and annotated."""
        self._log_odds: list[NDArray[np.floating]] = [np.empty(0)]
        self._right: list[NDArray[np.bool_]] = [np.empty(0, bool)]

    def add(
        self, one: Excerpt, classifier: Classifier, known: NDArray[np.bool_], *, with_contrast: bool
    ) -> None:
        scored = one.is_annotated | with_contrast
        stretches = classifier.stretches(one.scores.embeddings, one.audible)
        for index, (present, log_odds) in zip(np.flatnonzero(known), stretches, strict=True):
            truth, found = one.classes[:, index], present & scored
            self.ticks[index] += (truth & found).sum(), found.sum(), (truth & one.audible).sum()
            self._log_odds.append(log_odds[found])
            self._right.append(truth[found])

    def calibration(self) -> Calibration:
        log_odds, signs = np.concatenate(self._log_odds), 2.0 * np.concatenate(self._right) - 1

        def loss(line: NDArray[np.float64]) -> float:
            misfit = np.logaddexp(0, -signs * (line[0] * log_odds + line[1])).sum() / TICKS_PER_S
            return misfit + _PRIOR_WEIGHT_S * np.square(line - Calibration()) @ (10, 0.5)

        fitted = minimize(loss, Calibration(), bounds=[(0.05, 2), (-10, 10)])
        return Calibration(*fitted.x.round(3).tolist())


def _facts_of(index: int, excerpts: Sequence[Excerpt], tested: _Test) -> dict[str, Any]:
    own = [one for one in excerpts if one.classes[:, index].any()]
    ticks = sum(int(one.classes[:, index].sum()) for one in own)
    facts: dict[str, Any] = {"seconds": ticks / TICKS_PER_S, "groups": len({o.group for o in own})}
    hits, found, annotated = tested.ticks[index].tolist()
    if facts["groups"] >= LEAST_GROUPS and annotated:
        facts |= {"precision": round(hits / max(found, 1), 3), "recall": round(hits / annotated, 3)}
    return facts
