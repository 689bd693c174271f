"""What a radio station does to sound, in a few lines each. Samples are 16 kHz mono."""

import numpy as np
from scipy import signal

from airsift.grid import SAMPLE_RATE

_HOP = SAMPLE_RATE // 200


def at_level(samples, level_db):
    return samples * 10 ** (level_db / 20) / max(np.sqrt(np.mean(np.square(samples))), 1e-9)


def excerpt(samples, length, rng):
    """From a random place, going round where `samples` is too short."""
    start = rng.integers(max(len(samples) - length, 0) + 1)
    return np.resize(samples[start : start + length], length)


def over(front, bed, bed_db, rng):
    return at_level(front, 0) + at_level(excerpt(bed, len(front), rng), bed_db)


def in_room(samples, rng):
    decay_s = rng.uniform(0.15, 0.6)
    times = np.arange(int(decay_s * SAMPLE_RATE)) / SAMPLE_RATE
    response = rng.normal(size=len(times)) * 10 ** (-3 * times / decay_s)
    response *= 10 ** (rng.uniform(-18, -4) / 20) / np.linalg.norm(response)
    response[0] = 1
    return signal.oaconvolve(samples, response)[: len(samples)]


def hiss(length, rng):
    """Between white and brown."""
    return signal.lfilter([1], [1, -rng.uniform(0, 0.98)], rng.normal(size=length))


def band_limited(samples, low_hz, high_hz):
    band = signal.butter(4, (low_hz, high_hz), "bandpass", fs=SAMPLE_RATE, output="sos")
    return signal.sosfilt(band, samples)


def compressed(samples, rng):
    """Fast attack, slower release."""
    hops = np.pad(at_level(samples, 0), (0, -len(samples) % _HOP)).reshape(-1, _HOP)
    level_db = 10 * np.log10(np.mean(np.square(hops), axis=1) + 1e-9)
    fall_db = np.arange(len(hops)) * rng.uniform(20, 120) * _HOP / SAMPLE_RATE
    held_db = np.maximum.accumulate(level_db + fall_db) - fall_db
    gain_db = -np.maximum(held_db - rng.uniform(-18, -4), 0) * (1 - 1 / rng.uniform(2, 8))
    centres = (np.arange(len(hops)) + 0.5) * _HOP
    return samples * np.interp(np.arange(len(samples)), centres, 10 ** (gain_db / 20))


def spoken(voice, noise, rng):
    """A clean voice, as it might reach the mixing desk."""
    if rng.random() < 0.4:
        voice = in_room(voice, rng)
    if rng.random() < 0.4:
        voice = over(voice, noise, rng.uniform(-35, -15), rng)
    return band_limited(voice, 300, 3400) if rng.random() < 0.15 else voice


def aired(samples, rng):
    """Through the station's compressor and a receiver."""
    if rng.random() < 0.85:
        samples = compressed(samples, rng)
    samples = over(samples, hiss(len(samples), rng), rng.uniform(-50, -25), rng)
    samples = band_limited(samples, rng.uniform(30, 120), rng.uniform(5000, 7900))
    return at_level(samples, -24)
