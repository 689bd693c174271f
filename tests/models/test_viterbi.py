import itertools

import numpy as np
import pytest

from airsift.labels import Label
from airsift.models.net.viterbi import (
    Calibration,
    calibrated,
    prediction,
    run_means,
    sigmoid,
    viterbi,
)


def worth(path, log_odds, costs):
    path = np.array(path)
    return log_odds[path].sum() - costs[1:][path[1:] != path[:-1]].sum()


@pytest.mark.parametrize("seed", range(40))
def test_viterbi_finds_the_best_of_all_paths(seed):
    rng = np.random.default_rng(seed)
    ticks = rng.integers(1, 10)
    log_odds, costs = rng.normal(0, 2, ticks), rng.uniform(0, 3, ticks)
    paths = itertools.product([False, True], repeat=ticks)
    best = max(worth(path, log_odds, costs) for path in paths)
    assert worth(viterbi(log_odds, costs), log_odds, costs) == pytest.approx(best, abs=1e-4)


def test_a_blip_is_dropped_and_a_real_change_stays_sharp():
    log_odds = np.repeat([2.0, -2, 2, -2], [20, 2, 20, 20])
    assert viterbi(log_odds, 5).tolist() == [True] * 42 + [False] * 20


def test_a_column_of_half_precision_scores_is_accepted():
    scores = np.array([[3, -3], [3, -3], [-9, 9]], np.float16)
    assert viterbi(scores[:, 1], 1).tolist() == [False, False, True]


def test_no_ticks_give_no_path():
    path = viterbi(np.empty(0), 1)
    assert path.shape == calibrated(np.empty(0), path, Calibration()).shape == (0,)


def test_run_means():
    path = np.array([True, True, False, True])
    assert run_means(np.array([1.0, 3, 5, 7]), path).tolist() == [2, 2, 5, 7]


def test_chance_is_the_logistic_function():
    assert sigmoid(np.array([-1e4, 0, np.log(9), 1e4])) == pytest.approx([0, 0.5, 0.9, 1])


def test_a_label_is_right_when_both_chains_are():
    result = prediction(
        np.array([False, True, False, True]),
        np.array([False, False, True, True]),
        np.full(4, 0.8, np.float32),
        np.full(4, 0.4, np.float32),
    )
    assert result.labels.tolist() == [Label.NOISE, Label.SPEECH, Label.MUSIC, Label.BOTH]
    assert result.confidence == pytest.approx([0.12, 0.48, 0.08, 0.32])
