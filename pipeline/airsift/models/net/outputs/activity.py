"""Any speech, any music, and that each has just changed. They come first in every net."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from airsift.features.frames import Floats
from airsift.labels import Label
from airsift.models.net.outputs.base import Output, Truth

SMOOTHING = 0.005


def _presence(label: Label, truth: Truth) -> Floats:
    return np.where(truth.labels & label, np.float32(1 - SMOOTHING), np.float32(SMOOTHING))


def _change(label: Label, truth: Truth) -> NDArray[np.floating]:
    """The ticks beside a change are half right."""
    present = truth.labels & label > 0
    return np.convolve(np.diff(present, prepend=present[0]), [0.5, 1, 0.5], "same")


OUTPUTS = (
    Output("speech", partial(_presence, Label.SPEECH)),
    Output("music", partial(_presence, Label.MUSIC)),
    Output("speech_change", partial(_change, Label.SPEECH)),
    Output("music_change", partial(_change, Label.MUSIC)),
)
NAMES = tuple(output.name for output in OUTPUTS)
