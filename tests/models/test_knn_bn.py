import subprocess
import sys
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.stats import rankdata
from sklearn.naive_bayes import CategoricalNB
from sklearn.neighbors import KNeighborsClassifier

from airsift.errors import UsageError
from airsift.features.names import CELL_STATISTICS
from airsift.labels import Label
from airsift.models.base import DecisionOptions
from airsift.models.examples import Examples
from airsift.models.file import model_from_bytes, model_to_bytes
from airsift.models.knn_bn import knn
from airsift.models.knn_bn.fit import combine, decisions, fit_knn_bn
from airsift.models.knn_bn.model import votes_of
from airsift.models.knn_bn.networks import all_patterns, criterion_c, error_counts, posteriors
from airsift.models.probabilities import LEARNT_LABELS
from tests.support.examples import blobs, partitioned

TRAIN, UNSEEN = (blobs(1500, features=18, draw=draw) for draw in (0, 1))
PIECES = dict(zip(CELL_STATISTICS, UNSEEN.columns, strict=True))


@pytest.fixture(scope="module")
def knns():
    return knn.fit_knns(partitioned(TRAIN), 3)


def votes_by(knns, rows):
    return votes_of(knns.tables, knns.edges, rows.columns)


def combined(knns, *, network="bnc", best=5):
    return combine(knns, knns.count_patterns(TRAIN), LEARNT_LABELS[:3], network=network, best=best)


def test_grid_votes_as_a_plain_knn_does(knns):
    ranks = rankdata(np.hstack([TRAIN.columns, UNSEEN.columns]), axis=1)
    agreement = []
    for pair, k, votes in zip(ranks.reshape(9, 2, -1), knns.k, votes_by(knns, UNSEEN), strict=True):
        plain = KNeighborsClassifier(k).fit(pair.T[: len(TRAIN)], TRAIN.classes)
        agreement.append(np.mean(plain.predict(pair.T[len(TRAIN) :]) == votes))
    assert min(agreement) > 0.87
    assert knns.k.min() > 1, "with overlapping classes, only a leak makes one neighbour best"


def test_equal_points_vote_by_their_share_of_each_class(monkeypatch):
    monkeypatch.setattr(knn, "GRID_STEPS", 8)
    rows = blobs(2000, features=4, classes=2)
    rows.columns[:2] = 0
    for common in (0, 1):
        classes = (np.arange(2000) % 5 == 0) ^ common
        fitted = knn.fit_knns(partitioned(replace(rows, classes=classes.astype(np.int8))), 2)
        assert (votes_by(fitted, rows)[0] == common).all()


def test_references_are_bounded_and_the_model_ignores_partitioning(monkeypatch):
    monkeypatch.setattr(knn, "REFERENCES_PER_CLASS", 100)
    monkeypatch.setattr(knn, "GRID_STEPS", 16)
    assert np.bincount(knn.subsample(TRAIN).classes).tolist() == [100, 100, 100]
    one, many = (
        fit_knn_bn(partitioned(TRAIN, n, seed=n), LEARNT_LABELS[:3], network="bnc", best=5)
        for n in (1, 20)
    )
    assert model_to_bytes(one, trained_on={}) == model_to_bytes(many, trained_on={})


def test_naive_network_is_naive_bayes():
    rng = np.random.default_rng(0)
    classes = rng.integers(3, size=600)
    votes = np.where(rng.random((4, 600)) < 0.5, classes, rng.integers(3, size=(4, 600)))
    expected = CategoricalNB(alpha=1e-12).fit(votes.T, classes)
    ours = posteriors("naive", knn.count_patterns(votes, classes, 3))
    assert ours == pytest.approx(expected.predict_proba(all_patterns((3,) * 4).T))


@pytest.mark.parametrize("network", ["full", "bnc"])
def test_joint_networks_give_each_patterns_own_shares(network):
    counts = np.random.default_rng(0).poisson(0.7, size=(2,) * 6)
    by_pattern = counts.reshape(-1, 2)
    expected = [row / row.sum() if row.any() else [0.5, 0.5] for row in by_pattern]
    assert not by_pattern.any(axis=1).all()
    assert posteriors(network, counts) == pytest.approx(np.array(expected))


def test_vote_decides_only_unseen_and_tied_patterns():
    counts = np.zeros((2, 2, 2, 2), int)
    counts[0, 0, 0] = [3, 4]  # the cases overrule three votes for class 0
    counts[0, 1, 1] = [2, 2]
    probabilities, seen = decisions("bnc", counts)
    assert probabilities.argmax(axis=1).tolist() == [1, 0, 0, 1, 0, 1, 1, 1]
    assert np.flatnonzero(seen).tolist() == [0b000, 0b011]


def test_criterion_c_is_equation_2():
    errors = np.random.default_rng(0).integers(1, 30, size=(2,) * 4)
    expected = []
    for index in range(4):
        right, wrong = np.moveaxis(errors, index, 0)
        cases = product((0, 1), repeat=3)
        expected.append(sum(right[e] / (right[e] + wrong[e]) * sum(e) for e in cases))
    assert criterion_c(errors) == pytest.approx(expected)


def test_errors_are_counted_against_the_true_class():
    counts = knn.count_patterns(np.array([[0, 1, 2, 2], [0, 2, 2, 0]]), np.array([0, 1, 1, 2]), 3)
    assert error_counts(counts).tolist() == [[1, 2], [0, 1]]


def test_the_one_telling_feature_ranks_first_and_is_used():
    rng = np.random.default_rng(0)
    classes = rng.integers(2, size=3000, dtype=np.int8)
    columns = rng.normal(size=(18, 3000)).astype(np.float32)
    columns[CELL_STATISTICS.index("zcr_moment3")] += 6 * classes
    rows = Examples(columns, classes, rng.integers(5, size=3000, dtype=np.int8))
    model = fit_knn_bn(partitioned(rows), (Label.MUSIC, Label.NOISE), network="bnc", best=1)
    assert model.ranking[0].feature == "zcr"
    labels = model.classify(
        dict(zip(CELL_STATISTICS, columns, strict=True)), DecisionOptions()
    ).labels
    assert np.mean(labels == np.where(classes, Label.NOISE, Label.MUSIC)) > 0.98


@pytest.mark.parametrize("network", ["bnc", "naive", "full"])
def test_network_beats_the_best_knn(knns, network):
    prediction = combined(knns, network=network).classify(PIECES, DecisionOptions())
    right = prediction.labels == np.array(LEARNT_LABELS)[UNSEEN.classes]
    assert right.mean() > (votes_by(knns, UNSEEN) == UNSEEN.classes).mean(axis=1).max() + 0.05
    assert prediction.confidence.mean() == pytest.approx(right.mean(), abs=0.1)


def test_unclassified_is_exactly_the_unseen_patterns(knns):
    model = combined(knns, best=9)
    unseen = knns.count_patterns(TRAIN).sum(axis=-1)[tuple(votes_by(knns, UNSEEN))] == 0
    plain, asked = (
        model.classify(PIECES, DecisionOptions(unclassified=u)).labels for u in (False, True)
    )
    assert 0 < unseen.mean() < 1
    assert np.array_equal(asked, np.where(unseen, Label.UNCLASSIFIED, plain))


def test_bias_is_added_to_the_log_odds(knns):
    model = combined(knns)
    plain, biased = (model.classify(PIECES, DecisionOptions(speech_bias=b)).speech for b in (0, 2))
    assert biased == pytest.approx(plain * np.e**2 / (plain * np.e**2 + 1 - plain), abs=1e-5)
    assert len(model.classify({n: v[:0] for n, v in PIECES.items()}, DecisionOptions()).labels) == 0


def test_model_file_gives_the_same_verdicts_and_refuses_odd_tables(knns):
    model = combined(knns)
    loaded = model_from_bytes(model_to_bytes(model, trained_on={}), name="m").model
    assert np.array_equal(
        loaded.classify(PIECES, DecisionOptions()), model.classify(PIECES, DecisionOptions())
    )
    damaged = model_to_bytes(replace(model, tables=model.tables + 3), trained_on={})
    with pytest.raises(UsageError, match="do not fit together"):
        model_from_bytes(damaged, name="m")


def test_applying_imports_nothing_that_only_fitting_needs():
    code = "import sys, airsift.models.knn_bn, airsift.models.c45; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sklearn", "pgmpy", "pandas", "scipy.spatial", "scipy.stats"} & set(modules)
