import math
import re

import numpy as np
import pytest
from scipy.stats import beta
from sklearn.datasets import load_iris

from airsift.errors import UsageError
from airsift.features.names import PIECE_FEATURES
from airsift.labels import Label
from airsift.models.base import DecisionOptions
from airsift.models.c45 import C45Frames, C45Rows
from airsift.models.c45.criterion import Options, best_cuts
from airsift.models.c45.fit import fit_c45, split_large
from airsift.models.c45.grow import fit_tree, grow
from airsift.models.c45.prune import predicted_errors
from airsift.models.c45.tree import LEAF, Tree
from airsift.models.examples import Examples
from airsift.models.file import model_from_bytes, model_to_bytes
from jobs.papers.second import fit_threshold
from tests.support.examples import blobs, partitioned
from tests.support.needs import require
from tests.support.weka import run_j48

THREE = (Label.SPEECH, Label.MUSIC, Label.BOTH)


def predict(tree, columns):
    return tree.counts.argmax(axis=1)[tree.leaves_of(columns)]


def same(a, b):
    return all(map(np.array_equal, vars(a).values(), vars(b).values(), strict=True))


def iris():
    columns, classes = load_iris(return_X_y=True)
    return Examples(columns.T.astype(np.float32), classes.astype(np.int8), np.zeros(150, np.int8))


@pytest.mark.parametrize(
    ("rows", "min_cases", "confidence"),
    [(iris(), 2, 0.25), (blobs(27_000), 2, 0.25), (blobs(6000, classes=4, seed=1), 10, 0.05)],
)
def test_tree_is_wekas(tmp_path, rows, min_cases, confidence):
    require("weka")
    held = np.arange(len(rows)) % 4 == 0
    train, test = rows.take(~held), rows.take(held)
    options = Options(min_cases, confidence)
    tree = fit_tree(train.columns, train.classes, rows.classes.max() + 1, options)
    j48 = run_j48(tmp_path, train.columns, train.classes, test.columns, options)
    assert np.mean(predict(tree, test.columns) == j48.predictions) >= 0.99
    assert len(tree) == pytest.approx(j48.nodes, rel=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_best_cut_is_that_of_trying_every_threshold(seed):
    def entropy(classes):
        return -sum(p * math.log2(p) for p in np.bincount(classes) / len(classes) if p)

    rows = blobs(300, seed=seed)
    order = np.argsort(rows.columns[-1 + seed % 2])
    values, classes = rows.columns[-1 + seed % 2][order], rows.classes[order]
    least = 10  # a tenth of the cases per class
    gains = {
        values[n - 1]: entropy(classes)
        - (n * entropy(classes[:n]) + (300 - n) * entropy(classes[n:])) / 300
        for n in range(least, 300 - least + 1)
        if values[n - 1] < values[n]
    }
    cuts = best_cuts(values, classes, np.array([300]), np.bincount(classes)[None], Options())
    expected = max(gains.values()) - math.log2(len(gains)) / 300
    assert cuts.gain[0] == pytest.approx(max(expected, 0))
    assert cuts.below[0] == max(gains, key=gains.get)


def test_predicted_errors_are_close_to_the_binomial_limit():
    counts = np.array([[6, 0], [0, 1], [30, 5], [100, 400]])
    cases, errors = counts.sum(axis=1), counts.min(axis=1)
    limits = beta.ppf(0.75, errors + 1, cases - errors)
    assert predicted_errors(counts, 0.25) == pytest.approx(cases * limits, rel=0.02)


@pytest.mark.parametrize("rows_in_a_task", [300, 10_000])
def test_tree_does_not_depend_on_partitioning(rows_in_a_task):
    rows, unseen = blobs(5000), blobs(5000, draw=1)
    counts = np.bincount(rows.classes)
    whole, scattered = (
        fit_c45(partitioned(rows, n, seed=n), counts, Options(), rows_in_a_task=rows_in_a_task)
        for n in (1, 11)
    )
    assert same(whole, scattered)
    recounted = np.zeros_like(whole.counts)
    np.add.at(recounted, (whole.leaves_of(rows.columns), rows.classes), 1)
    assert np.array_equal(recounted, whole.counts * (whole.feature == LEAF)[:, None])
    exact = fit_tree(rows.columns, rows.classes, 3, Options())
    errors = [np.mean(predict(tree, unseen.columns) != unseen.classes) for tree in (whole, exact)]
    assert errors[0] == pytest.approx(errors[1], abs=0.015)


def test_tallies_choose_the_tests_that_rows_do():
    rows = blobs(4000)
    rows.columns[:] = np.round(rows.columns * 16) / 16  # few bits, and both zeros
    exact = grow(rows.columns, rows.classes, 3, Options())
    tree = Tree.leaves(exact.counts[:1])
    for nodes in ([0], [1, 2]):
        tree = split_large(partitioned(rows, 4), tree, np.array(nodes), Options())
    assert np.array_equal(tree.counts, exact.counts[:7])
    assert np.array_equal(tree.feature[:3], exact.feature[:3])


@pytest.mark.parametrize("rows_in_a_task", [10, 1000])
def test_rows_that_cannot_be_told_apart_give_one_leaf(rows_in_a_task):
    rows = blobs(100)
    rows.columns[:] = 1
    counts = np.bincount(rows.classes)
    assert len(fit_c45(partitioned(rows, 2), counts, Options(), rows_in_a_task=rows_in_a_task)) == 1


def test_threshold_classifier_makes_the_fewest_errors():
    rows = blobs(1000, classes=2)
    rows.columns[:] = np.round(rows.columns * 16) / 16
    for column in (*rows.columns, *-rows.columns):
        right = np.array([np.mean((column > value) == rows.classes) for value in column])
        accuracy = np.mean(fit_threshold(column, rows.classes)(column) == rows.classes)
        assert accuracy == pytest.approx(max(right.max(), 1 - right.min()))


@pytest.fixture(scope="module")
def rows_model():
    rows = blobs(1500, features=len(PIECE_FEATURES))
    return C45Rows(fit_tree(rows.columns, rows.classes, 3, Options()), THREE), rows


def test_printed_rules_give_the_models_labels(rows_model):
    model, rows = rows_model
    pieces = dict(zip(PIECE_FEATURES, rows.columns, strict=True))
    labels = model.classify(pieces, DecisionOptions()).labels
    parsed = [re.match(r"if (.*): (\w+) ", line).groups() for line in model.describe().splitlines()]
    for row in range(0, len(rows), 10):
        values = {name: column[row] for name, column in pieces.items()}
        holding = [label for condition, label in parsed if eval(condition, {}, values)]
        assert holding == [Label(labels[row]).text]


def test_model_file_keeps_the_tree_and_refuses_a_loop(rows_model):
    model, _ = rows_model
    loaded = model_from_bytes(model_to_bytes(model, trained_on={}), name="m").model
    assert same(loaded.tree, model.tree)
    loaded.tree.left[0] = 0
    with pytest.raises(UsageError, match="do not form a tree"):
        model_from_bytes(model_to_bytes(loaded, trained_on={}), name="m")


def test_frame_labels_are_steady_and_change_in_the_right_place():
    stump = Tree.leaves(np.array([[100, 100]])).split([0], [0], [0.5], np.array([[90, 10]]))
    model = C45Frames(stump, THREE[:2])
    columns = np.zeros((6, 4000), np.float32)
    columns[0] = (np.arange(4000) >= 2000) ^ (np.random.default_rng(0).random(4000) < 0.2)
    labels = model.decide(model.tick_scores(columns), DecisionOptions()).labels
    assert labels[0] == Label.SPEECH
    assert np.flatnonzero(np.diff(labels)) == pytest.approx([199], abs=3)
