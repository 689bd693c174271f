"""Whether talk is in a voice that is heard as female or as male."""

import numpy as np

from airsift.features.frames import Floats
from airsift.labels import Label
from airsift.models.net.outputs.base import Labels, Output, Truth, is_one_of
from airsift.models.net.viterbi import run_means, sigmoid, viterbi

MAX_LOG_ODDS = 4.0
SWITCH_COST = 16.0
"""A clear turn of about a second stands."""


def _target(truth: Truth) -> Floats:
    female, male = truth.power("female") > 0, truth.power("male") > 0
    return np.where(female == male, np.float32(np.nan), np.float32(0.01 + 0.98 * female))


def _tags(log_odds: Floats, labels: Labels) -> dict[str, Floats]:
    """Between them they cover `speech` and `both`."""
    talk = is_one_of(labels, (Label.SPEECH, Label.BOTH))
    evidence = np.clip(log_odds, -MAX_LOG_ODDS, MAX_LOG_ODDS) * talk
    # Whoever talks after a break owes nothing to whoever talked before it.
    is_female = viterbi(evidence, np.float32(SWITCH_COST) * talk)
    female = sigmoid(run_means(evidence, talk * (1 + is_female.view(np.int8))))
    return {
        "female_voice": female * (talk & is_female),
        "male_voice": (1 - female) * (talk & ~is_female),
    }


# Few ticks have a known sex, so each counts for more.
FEMALE = Output("female", _target, needs=("female", "male"), weight=3.5, tags=_tags)
