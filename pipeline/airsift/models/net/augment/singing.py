"""Rough singing made from speech, for annotations that hold none.

A net that met a station's voices only as `speech` would take any lone singer for talk.
"""

from collections.abc import Iterable, Iterator

import librosa
import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d, median_filter

from airsift.features.frames import Floats
from airsift.grid import SAMPLE_RATE
from airsift.models.net.augment.pool import Clip

_HOP = 160
_SCALE = np.array([0, 2, 4, 5, 7, 9, 11, 12])
_TALK_S = 4


def with_singing(
    clips: Iterable[Clip], speech_s: float, songs: int, rng: Generator
) -> Iterator[Clip]:
    """`clips`, which hold `speech_s` of speech, and about `songs` songs made from that."""
    for clip in clips:
        yield clip
        if clip.kind == "speech":
            for _ in range(rng.poisson(songs * len(clip.samples) / SAMPLE_RATE / speech_s)):
                start = rng.integers(max(len(clip.samples) - _TALK_S * SAMPLE_RATE, 1))
                talk = clip.samples[start : start + _TALK_S * SAMPLE_RATE]
                yield Clip(sung(talk, rng), "made-singing", clip.group)


def sung(talk: Floats, rng: Generator) -> Floats:
    """The talk drawn out, then played at whatever speed puts each moment on a note of a tune."""
    slow = librosa.effects.time_stretch(talk, rate=rng.uniform(0.3, 0.5), n_fft=4 * _HOP)
    hz = librosa.yin(slow, fmin=70, fmax=400, sr=SAMPLE_RATE, frame_length=640, hop_length=_HOP)
    hz = median_filter(hz, 9)
    frames = np.arange(len(hz))
    degrees = np.abs(np.cumsum(rng.integers(-2, 3, len(hz))) % 14 - 7)
    semitones = gaussian_filter1d(_SCALE[degrees[frames // rng.integers(35, 80)]] * 1.0, 2)
    semitones += rng.uniform(0, 0.5) * np.sin(frames * rng.uniform(0.25, 0.4))  # vibrato
    speed = np.clip(np.median(hz) * 2 ** (semitones / 12 - 0.3) / hz, 0.6, 1.8)
    played_at = np.cumsum(np.repeat(1 / speed, _HOP)[: len(slow)])
    return np.interp(np.arange(int(played_at[-1])), played_at, slow).astype(np.float32)
