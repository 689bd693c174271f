"""Figures and calibration from held-out clips."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from airsift.models.base import DecisionOptions, Scores
from airsift.models.net.augment.pool import KINDS, ClipPool
from airsift.models.net.model import Net
from airsift.models.net.outputs.base import Labels
from airsift.models.net.viterbi import Calibration, run_means


def clip_error_rate(net: Net, pool: ClipPool) -> float | None:
    """Wrong time over all time, of the annotated clips as they are. None if there are none."""
    wrong = [
        net.decide(net.score_mel(mel), DecisionOptions()).labels != KINDS[kind].label
        for kind in pool.keys() & KINDS.keys()
        for mel in pool[kind].mels
    ]
    return round(float(np.concatenate(wrong).mean()), 4) if wrong else None


def calibrate[AnyNet: Net](net: AnyNet, scored: Sequence[tuple[Scores, Labels]]) -> AnyNet:
    """`net` with each chain's probabilities fitted to how often its decoded runs are right."""
    calibrations = [net.speech_calibration, net.music_calibration]
    for chain in range(2):
        truth = np.concatenate([labels >> chain & 1 for _, labels in scored])
        decoded = (net.decode(scores, chain) for scores, _ in scored)
        seen = [np.stack([run_means(odds, path), 2.0 * path - 1], 1) for odds, path in decoded]
        if 0 < truth.mean() < 1:
            calibrations[chain] = _logistic_fit(np.concatenate(seen), truth)
    return replace(net, speech_calibration=calibrations[0], music_calibration=calibrations[1])


def _logistic_fit(seen: NDArray[np.floating], truth: NDArray[np.integer]) -> Calibration:
    """Neither weight is negative, or a run with weak evidence would count as likely to be wrong."""
    signed = seen * (2.0 * truth - 1)[:, None]
    fitted = minimize(lambda w: np.logaddexp(0, -signed @ w).mean(), (1, 0), bounds=[(0, 10)] * 2)
    return Calibration(*fitted.x.round(3).tolist())
