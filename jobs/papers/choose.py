"""Chooses the shipped models' training set and options, on five folds of the corpus by group.

python -m jobs.papers.choose DATA/corpus/corpus.csv

Every candidate is tested on the same clips: one take of all that has a licence. Errors are
percentages of time, and the mean gives each label the same weight.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd

from airsift.analysis.settings import Settings
from airsift.engine.partitions import DaskPartitions
from airsift.features.names import CASTAN_FEATURES, CELL_STATISTICS
from airsift.models.c45 import C45Frames
from airsift.models.c45.criterion import Options
from airsift.models.c45.grow import fit_tree
from airsift.models.examples import FOLDS, Examples
from airsift.models.knn_bn.fit import combine
from airsift.models.knn_bn.knn import fit_knns
from jobs.papers import first, second
from jobs.papers.air import A_CAPPELLA, SECOND_TAKE, UNLICENSED, aired_clips
from jobs.papers.material import recording_of

TRAINING_SETS = {
    "as it is": {UNLICENSED, SECOND_TAKE},
    "music twice": {UNLICENSED},
    "no a cappella": {UNLICENSED, SECOND_TAKE, A_CAPPELLA},
    "with unlicensed songs": {SECOND_TAKE},
    "music twice, with unlicensed songs": set(),
}
"""What each leaves out."""

# The full network decides as the BNC does.
KNN_BN_OPTIONS = [{"network": n, "best": b} for n in ("bnc", "naive") for b in (5, 3, 7, 9)]
C45_OPTIONS = [{"min_cases": cases} for cases in (1000, 30, 100, 300, 3000, 10_000)]
FRAME_STEP = 10
"""Trees are tried on every tenth frame, with a tenth of `min_cases`: neighbours are near copies."""


def fit_knn_bns(recordings, options):
    parts = []
    for one in recordings:
        rows = replace(one.extracted, result=None).examples(first.LABELS, CELL_STATISTICS)
        parts.append(replace(rows, folds=np.full(len(rows), one.fold, np.int8)))
    rows = Examples.join(parts)
    knns = fit_knns(DaskPartitions([rows]), len(first.LABELS))
    return [combine(knns, knns.count_patterns(rows), first.LABELS, **own) for own in options]


def fit_trees(recordings, options):
    parts = (one.extracted.examples(second.LABELS, CASTAN_FEATURES) for one in recordings)
    rows = Examples.join([part.take(np.arange(0, len(part), FRAME_STEP)) for part in parts])
    scaled = (Options(own["min_cases"] // FRAME_STEP) for own in options)
    trees = (fit_tree(rows.columns, rows.classes, len(second.LABELS), own) for own in scaled)
    return [C45Frames(tree, second.LABELS) for tree in trees]


def cross_validate(recordings, fit, labels, left_out, options):
    """A row for each of `options`: each label's error, their mean, and that mean in each fold."""
    recordings = [one for one in recordings if one.extracted.supervision.spans.labels[0] in labels]
    tested = [one for one in recordings if not one.tags & {UNLICENSED, SECOND_TAKE}]
    seconds = []
    for fold in range(FOLDS):
        kept = [one for one in recordings if one.fold != fold or UNLICENSED in one.tags]
        models = fit([one for one in kept if not one.tags & left_out], options)
        own = [one.extracted for one in tested if one.fold == fold]
        seconds.append([sum(one.confusion(model, Settings()) for one in own) for model in models])
    by_fold = _errors(np.array(seconds), labels).mean(axis=-1)
    table = pd.DataFrame(_errors(np.sum(seconds, axis=0), labels), columns=[x.text for x in labels])
    table["mean"] = table.mean(axis=1)
    table[[f"fold {fold}" for fold in range(FOLDS)]] = by_fold.T
    return table.set_axis(pd.MultiIndex.from_frame(pd.DataFrame(options)))


def _errors(seconds, labels):
    labels = list(labels)
    return 100 * (1 - seconds[..., labels, labels] / seconds[..., labels, :].sum(axis=-1))


def compare(recordings, fit, labels, options):
    """Each training set at the first options, then all options on the best licensed set."""
    by_set = pd.concat(
        {
            name: cross_validate(recordings, fit, labels, left_out, options[:1])
            for name, left_out in TRAINING_SETS.items()
        }
    )
    print(by_set.round(2).to_string(), flush=True)
    licensed = [name for name, left_out in TRAINING_SETS.items() if UNLICENSED in left_out]
    best, *_ = by_set.loc[licensed, "mean"].idxmin()
    by_options = cross_validate(recordings, fit, labels, TRAINING_SETS[best], options)
    print(pd.concat({best: by_options}).round(2).to_string(), end="\n\n", flush=True)


if __name__ == "__main__":
    corpus = [recording_of(clip) for clip in aired_clips(sys.argv[1], left_out=set())]
    compare(corpus, fit_knn_bns, first.LABELS, KNN_BN_OPTIONS)
    compare(corpus, fit_trees, second.LABELS, C45_OPTIONS)
