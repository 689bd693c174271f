"""The two ways of drawing folds."""

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

WAYS = ("at random", "by recording")


def draw_folds(way, groups, classes, count, *, seed=0):
    """A fold per row. By recording, the rows of one speaker or artist stay together too."""
    if way == "at random":
        return np.random.default_rng(seed).permutation(len(classes)) % count
    folds = np.empty(len(classes), int)
    splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
    for fold, (_, rows) in enumerate(splitter.split(classes, classes, groups)):
        folds[rows] = fold
    return folds


def groups_of_rows(recordings, parts):
    """A number per row, where `parts` holds each recording's rows."""
    numbers = np.unique([one.group for one in recordings], return_inverse=True)[1]
    return np.repeat(numbers, [len(part) for part in parts])
