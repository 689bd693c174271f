"""Figures and calibration from held-out clips."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from airsift.models.base import Decoding
from airsift.models.net.augment.mixer import Studio
from airsift.models.net.augment.pool import KINDS, Bank
from airsift.models.net.model import Net, decode_chain
from airsift.models.net.viterbi import Calibration, run_means

SCENE_TICKS = 300


def clip_error_rate(net: Net, bank: Bank) -> float | None:
    """Wrong time over all time, of the annotated clips as they are. None if there are none."""
    wrong = [
        net.decide(net.score_mel(mel), Decoding()).labels != KINDS[kind].label
        for kind in bank.keys() & KINDS.keys()
        for mel in bank[kind].mels
    ]
    return round(float(np.concatenate(wrong).mean()), 4) if wrong else None


def calibrate(net: Net, studio: Studio, scenes: int) -> Net:
    """`net` with each chain's chances fitted to how often its decoded runs are right."""
    drawn = (studio.scene(SCENE_TICKS) for _ in range(scenes))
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
