"""Castan et al., section 4: four-fold cross-validation over 100 Hz frames. Figures in percent."""

import numpy as np
import pandas as pd
from sklearn.metrics import confusion_matrix, roc_curve

from airsift.features.names import CASTAN_FEATURES
from airsift.grid import SHORT_FRAMES_PER_S
from airsift.labels import Label
from airsift.models.c45.criterion import Options
from airsift.models.c45.grow import fit_tree
from airsift.models.examples import Examples
from jobs.papers import published
from jobs.papers.folds import WAYS, draw_folds, groups_of_rows

LABELS = (Label.SPEECH, Label.MUSIC, Label.BOTH)
FOLDS = 4
LONGEST_CLIP_S = 30


def frames_like_the_papers(recordings):
    """The frames and groups of clips of up to 30 s, drawn until they are as many as the paper's."""
    chosen, parts, room = [], [], published.SECOND_FRAMES
    for index in np.random.default_rng(0).permutation(len(recordings)):
        frames = recordings[index].extracted.examples(LABELS, CASTAN_FEATURES)
        chosen.append(recordings[index])
        parts.append(
            frames.take(np.arange(min(len(frames), LONGEST_CLIP_S * SHORT_FRAMES_PER_S, room)))
        )
        if not (room := room - len(parts[-1])):
            break
    return Examples.join(parts), groups_of_rows(chosen, parts)


def fit_threshold(values, classes):
    """The classifier, of classes 0 and 1, whose one threshold makes the fewest training errors."""
    false_rates, true_rates, thresholds = roc_curve(classes, values)
    accuracy = np.average([1 - false_rates, true_rates], axis=0, weights=np.bincount(classes))
    best = np.argmax(np.abs(accuracy - 0.5))  # under a half, class 1 is the one below
    return lambda unseen: (unseen >= thresholds[best]) == (accuracy[best] >= 0.5)


def table_1(frames, groups):
    """Accuracy of one threshold on one feature, speech against music."""
    pure = frames.classes != LABELS.index(Label.BOTH)
    table = {}
    for way in WAYS:
        right = np.zeros(len(CASTAN_FEATURES))
        for fit, test in _splits(frames.take(pure), groups[pure], way):
            for feature, (known, unseen) in enumerate(zip(fit.columns, test.columns, strict=True)):
                right[feature] += np.sum(fit_threshold(known, fit.classes)(unseen) == test.classes)
        table[way] = 100 * right / pure.sum()
    return pd.DataFrame(table, index=CASTAN_FEATURES)


def tables_2_and_3(frames, groups):
    """Accuracy of C4.5 at its default options, and its confusion matrix, for each way."""
    accuracy, matrices, names = {}, {}, [label.text for label in LABELS]
    for way in WAYS:
        counts = np.zeros((len(LABELS), len(LABELS)))
        for fit, test in _splits(frames, groups, way):
            tree = fit_tree(fit.columns, fit.classes, len(LABELS), Options())
            predicted = tree.counts.argmax(axis=1)[tree.leaves_of(test.columns)]
            counts += confusion_matrix(test.classes, predicted, labels=range(len(LABELS)))
        accuracy[way] = 100 * counts.trace() / counts.sum()
        matrices[way] = pd.DataFrame(100 * counts / counts.sum(axis=1)[:, None], names, names)
    return pd.Series(accuracy), pd.concat(matrices, axis=1)


def _splits(frames, groups, way):
    folds = draw_folds(way, groups, frames.classes, FOLDS)
    return ((frames.take(folds != fold), frames.take(folds == fold)) for fold in range(FOLDS))
