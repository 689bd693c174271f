"""`airsift train --kind knn-bn` and `--kind c45`: fit, test on held-out groups, fit on all."""

import logging
import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from airsift.engine.cluster import Cluster
from airsift.engine.progress import ProgressView
from airsift.errors import UsageError
from airsift.inputs.annotations import Annotated
from airsift.labels import Label
from airsift.models.base import Model
from airsift.models.examples import FOLDS
from airsift.models.probabilities import LEARNT_LABELS
from airsift.models.recipes import KnnBnRecipe, Recipe
from airsift.spans import error_rate
from airsift.storage.locations import PathOrUrl
from airsift.tables.matching import match_recordings
from airsift.tables.reading import open_tables
from airsift.training.extract import left_out
from airsift.training.supervision import frames_by_tick
from airsift.training.training_set import TrainingSet, plan_supervisions

SMALL_JOB_BYTES = 128 << 20
"""Frames of more audio than this may not fit in memory."""

log = logging.getLogger("airsift")


def train_papers(
    annotated: Sequence[Annotated],
    recipe: Recipe,
    cluster: Cluster,
    *,
    progress: bool,
    held_out: float = 0.2,
    stored: PathOrUrl | None = None,
    skip_absent: bool = False,
) -> tuple[Model, dict[str, Any], dict[str, str]]:
    """The model, the facts of its training, and why each unusable recording was left out."""
    if not 0 <= held_out <= 0.5:
        raise UsageError(f"--held-out is a share from 0 to 0.5, not {held_out}.")
    if stored and recipe.on == "frames":
        raise UsageError("The features table holds no frames. With --stored, fit --on rows.")
    named = {one.recording: one for one in annotated}
    if tables := open_tables(stored) if stored else None:
        named = match_recordings(tables, annotated, skip_absent=skip_absent)
        annotated = list(named.values())
    labels = _labels_in(annotated)
    supervisions = dict(zip(named, plan_supervisions(annotated, held_out), strict=True))
    sources, on_frames = [one.source for one in annotated], recipe.on == "frames"
    spill = on_frames and sum(source.size or 0 for source in sources) > SMALL_JOB_BYTES

    with cluster.open(spill=spill) as executor:
        training_set = TrainingSet(executor, supervisions, labels, recipe.features)
        if tables:
            training_set.add_stored(tables)
        else:
            with ProgressView(visible=progress) as view:
                training_set.add_audio(sources, frames_by_tick if on_frames else None, view)
        failed = left_out(
            named, training_set.seconds, training_set.failed, "it has no stored features"
        )
        model, facts = _fit(training_set, recipe, labels)
    return model, facts, failed


def _labels_in(annotated: Sequence[Annotated]) -> list[Label]:
    present = np.unique(np.concatenate([one.spans.labels for one in annotated]))
    labels = [label for label in LEARNT_LABELS if label in present]
    if len(labels) < 2:
        held = " and ".join(Label(label).text for label in present.tolist())
        raise UsageError(
            f"The annotations hold only {held}. "
            "Training needs two or more of speech, music, both and noise."
        )
    return labels


def _fit(
    training_set: TrainingSet, recipe: Recipe, labels: Sequence[Label]
) -> tuple[Model, dict[str, Any]]:
    kept, held = training_set.kept, training_set.held
    counts = kept.counts + held.counts
    if not counts.all():
        name = labels[int(counts.argmin())].text
        raise UsageError(
            f"Nothing annotated as {name} can be learnt from: it is unreadable, silent, past the "
            f"end of its recording or in spans too short to fill a piece. Add more, or leave it "
            f"out with --label-map {name}=ignore."
        )
    if isinstance(recipe, KnnBnRecipe) and np.count_nonzero(counts >= FOLDS) < 2:
        raise UsageError(
            f"The annotations fill {counts.sum()} pieces of up to 10 s. knn-bn needs {FOLDS} of "
            "each of two labels, or it gives all sound one label. Annotate more, or use --kind c45."
        )
    facts = {
        "recordings": len(training_set.seconds),
        "hours": round(math.fsum(training_set.seconds.values()) / 3600, 3),
        recipe.on: {label.text: int(count) for label, count in zip(labels, counts, strict=True)},
        "options": {name: value for name, value in asdict(recipe).items() if value is not None},
    }
    if held.counts.any() and kept.counts.all():
        log.info("Fitting without %d held-out recordings, to test on them", held.recordings)
        matrix = training_set.evaluate(
            recipe.fit(training_set.partitions(kept), labels, kept.counts)
        )
        facts["held_out_recordings"] = held.recordings
        facts["held_out_error_rate"] = round(error_rate(matrix), 6)
    log.info("Fitting on all %s %s", f"{counts.sum():,}", recipe.on)
    return recipe.fit(training_set.partitions(kept, held), labels, counts), facts
