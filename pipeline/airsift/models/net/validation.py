"""Figures and calibration from held-out clips."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from airsift.models.base import DecisionOptions
from airsift.models.net.augment.mixer import Mixer
from airsift.models.net.augment.pool import KINDS, ClipPool
from airsift.models.net.model import Net, decode_chain
from airsift.models.net.viterbi import Calibration, run_means

MIXTURE_TICKS = 300


def clip_error_rate(net: Net, pool: ClipPool) -> float | None:
    """Wrong time over all time, of the annotated clips as they are. None if there are none."""
    wrong = [
        net.decide(net.score_mel(mel), DecisionOptions()).labels != KINDS[kind].label
        for kind in pool.keys() & KINDS.keys()
        for mel in pool[kind].mels
    ]
    return round(float(np.concatenate(wrong).mean()), 4) if wrong else None


def calibrate(net: Net, mixer: Mixer, mixtures: int) -> Net:
    """`net` with each chain's probabilities fitted to how often its decoded runs are right."""
    drawn = (mixer.mixture(MIXTURE_TICKS) for _ in range(mixtures))
    scored = [(net.score_mel(mel), labels) for mel, labels in drawn]
    calibrations = [net.speech_calibration, net.music_calibration]
    for chain in range(2):
        truth = np.concatenate([labels >> chain & 1 for _, labels in scored])
        decoded = (decode_chain(scores, chain) for scores, _ in scored)
        seen = [np.stack([run_means(odds, path), 2.0 * path - 1], 1) for odds, path in decoded]
        if 0 < truth.mean() < 1:
            fitted = LogisticRegression(fit_intercept=False).fit(np.concatenate(seen), truth)
            calibrations[chain] = Calibration(*fitted.coef_[0].round(3).tolist())
    return Net(net.weights, *calibrations)
