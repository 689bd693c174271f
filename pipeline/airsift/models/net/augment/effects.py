"""What a studio and a transmitter do to sound, done to (frames, bands) mel power: it is cheap.

Most functions change their first argument in place, and return it.
"""

from functools import cache

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from airsift.features.frames import MEL_BANDS, Floats, frames_of
from airsift.features.mel import band_edges_hz
from airsift.grid import SAMPLE_RATE

_EDGES = band_edges_hz(MEL_BANDS)
_HZ = _EDGES[1:-1].astype(np.float32)
_PLACE = np.linspace(0, 1, MEL_BANDS)
_RIPPLES = np.stack([np.cos(np.pi * k * _PLACE) / k**0.8 for k in range(1, 13)]).astype(np.float32)
_FOUR_BANDS = np.maximum(1 - np.abs(3 * _PLACE - np.arange(4)[:, None]), 0).astype(np.float32)
_WIDTH = ((_EDGES[2:] - _EDGES[:-2]) / 100).astype(np.float32)
_HEARD = (_WIDTH / (1 + (200 / _HZ) ** 2)).astype(np.float32)
_TINY = np.float32(1e-12)


def power_of(decibels: float) -> float:
    return float(10 ** (decibels / 10))


def loudness(mel: Floats) -> Floats:
    """(frames,) power, with the bass counting for less, as it does to the ear."""
    return mel @ _HEARD + _TINY


def plain_power(mel: Floats) -> Floats:
    """(frames,) power as a meter reads it, with no weighting."""
    return mel @ _WIDTH


def levelled(mel: Floats) -> Floats:
    mel /= loudness(mel).mean()
    return mel


def mixed(mel: Floats, other: Floats, rng: Generator) -> Floats:
    """Two sounds' powers do not simply add. Without their beating, a mix would be too smooth."""
    beating = _beating()
    start = rng.integers(len(beating) - len(mel))
    cross = np.sqrt(mel * other)
    cross *= beating[start : start + len(mel)]
    mel += other
    mel += cross
    return mel


@cache
def _beating() -> Floats:
    """The cross term of two independent noises, as a share of their geometric mean: -2 to 2."""
    one, other = np.random.default_rng(0).standard_normal((2, 120 * SAMPLE_RATE), np.float32)
    first, second, both = (frames_of(noise).mel for noise in (one, other, one + other))
    return np.clip((both - first - second) / np.sqrt(first * second), -1.99, 1.99)


def drawled(mel: Floats, rng: Generator) -> Floats:
    """A new array with a vowel or two held, as in the "er" of unscripted talk."""
    repeats, power = np.ones(len(mel), int), loudness(mel)
    for start in rng.integers(len(mel), size=1 + len(mel) // 200):
        vowel = start + int(power[start : start + 20].argmax())
        repeats[max(vowel - 1, 0) : vowel + 3] = rng.integers(3, 7)
    return np.repeat(mel, repeats, axis=0)[: len(mel)]


def equalised(mel: Floats, spread_db: float, rng: Generator) -> Floats:
    mel *= 10 ** (rng.standard_normal(len(_RIPPLES), np.float32) @ _RIPPLES * (spread_db / 10))
    return mel


def band_limited(mel: Floats, rng: Generator) -> Floats:
    """As by a telephone, AM radio, old tape or a codec."""
    if rng.random() < 0.45:
        low_hz, high_hz = rng.uniform(200, 400), rng.uniform(3000, 3900)
    else:
        low_hz, high_hz = rng.uniform(30, 200), rng.uniform(3500, 7400)
    bass, treble = rng.choice([4, 4, 8, 24]).item(), rng.choice([4, 8, 20, 60]).item()
    mel *= 1 / ((1 + (low_hz / _HZ) ** bass) * (1 + (_HZ / high_hz) ** treble)) + 1e-8
    return mel


def compressed(mel: Floats, rng: Generator) -> Floats:
    """By a broadcast processor of one or four bands, which also lifts whatever fills the pauses."""
    four = rng.random() < 0.5
    power = mel @ _FOUR_BANDS.T + _TINY if four else loudness(mel)[:, None]
    power /= power.mean(axis=0)
    memory = np.exp(-1 / 10 ** rng.uniform(0.3, 1.6))
    slow = lfilter([1 - memory], [1, -memory], power - 1, axis=0) + 1
    envelope = np.maximum(slow, power * rng.uniform(0.1, 0.8)) + power_of(rng.uniform(-25, -8))
    gain = (envelope ** -rng.uniform(0.3, 0.9)).astype(np.float32)
    mel *= gain @ _FOUR_BANDS if four else gain
    return mel
