"""From noisy log-odds per tick to steady yes-or-no runs, and to a prediction.

"Any speech" and "any music" are two chains of two states each. With two states, Viterbi's table
collapses to one number per tick (how far "yes" leads "no"), so a week of ticks takes seconds.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from airsift.features.ticks import run_starts, span_lengths, span_means
from airsift.models.base import Prediction


@dataclass(frozen=True)
class Calibration:
    """The log-odds that a chain is truly "yes", as a linear function of what the decoder saw."""

    evidence: float = 1.0
    """Weight of the mean log-odds over the tick's run."""
    decision: float = 0.0
    """Weight of the run's decision, +1 or -1."""


def viterbi(
    log_odds: NDArray[np.floating], switch_cost: float | NDArray[np.floating]
) -> NDArray[np.bool_]:
    """The (n,) path with the highest sum of `log_odds` over its "yes" ticks, less its switches.

    `switch_cost` is not negative: one number, or (n,) costs of a switch just before each tick.
    """
    ticks = len(log_odds)
    if not (log_odds > 0).any():  # as for most tags in most recordings
        return np.zeros(ticks, bool)
    costs = np.full(ticks, switch_cost, np.float32)
    lead = np.fromiter(_leads(np.asarray(log_odds, np.float32), costs), np.float32, ticks)
    # A tick whose lead exceeds the next switch's cost is settled whatever follows;
    # any other takes the state of the tick after it.
    settled = np.concatenate((np.abs(lead[:-1]) > costs[1:], [True])).nonzero()[0]
    return (lead[settled] > 0).repeat(settled - np.concatenate(([-1], settled[:-1])))


def _leads(log_odds: NDArray[np.float32], costs: NDArray[np.float32]) -> Iterator[float]:
    """By how much the best path that ends in "yes" beats the best that ends in "no"."""
    lead = 0.0
    for evidence, cost in zip(log_odds.data, costs.data, strict=True):
        lead = evidence + (cost if lead > cost else -cost if lead < -cost else lead)
        yield lead


def run_means(values: NDArray[np.floating], path: NDArray[Any]) -> NDArray[np.float32]:
    """(n,) the mean of `values` over the run of equal `path` that each tick lies in."""
    means = span_means(values, starts := run_starts(path), np.float64)
    return means.astype(np.float32).repeat(span_lengths(starts, len(path)))


def sigmoid(log_odds: NDArray[np.floating]) -> NDArray[np.float32]:
    """The logistic function, in a form that cannot overflow."""
    return (0.5 + 0.5 * np.tanh(log_odds / 2)).astype(np.float32, copy=False)


def calibrated(
    log_odds: NDArray[np.floating], path: NDArray[np.bool_], calibration: Calibration
) -> NDArray[np.float32]:
    """(n,) the probability that each tick is truly "yes", given the decoded `path`."""
    decision = np.where(path, np.float32(calibration.decision), np.float32(-calibration.decision))
    return sigmoid(calibration.evidence * run_means(log_odds, path) + decision)


def prediction(
    is_speech: NDArray[np.bool_],
    is_music: NDArray[np.bool_],
    speech: NDArray[np.float32],
    music: NDArray[np.float32],
) -> Prediction:
    """Joins two decoded chains and their probabilities. A label is right when both chains are."""
    labels = is_speech.astype(np.int8) + 2 * is_music.astype(np.int8)
    confidence = np.where(is_speech, speech, 1 - speech) * np.where(is_music, music, 1 - music)
    return Prediction(labels, confidence, speech, music)
