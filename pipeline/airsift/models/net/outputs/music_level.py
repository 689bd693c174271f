"""Under talk, the music's mean power over the talk's, in dB."""

import numpy as np

from airsift.features.frames import Floats
from airsift.models.net.outputs.base import Output, Truth


def _target(truth: Truth) -> Floats:
    talk, music = truth.power("speech", "female", "male"), truth.power("instrumental", "song")
    ratio = np.divide(music, talk, out=np.full_like(talk, np.nan), where=talk * music > 0)
    return 10 * np.log10(ratio)


MUSIC_DB = Output("music_db", _target, needs=("speech", "instrumental"), unit=10.0)
