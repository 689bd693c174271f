"""Made-up sounds that are neither speech nor music. Each function gives `length` samples."""

import numpy as np
import scipy.fft
from numpy.random import Generator
from scipy.signal import oaconvolve

from airsift.features.frames import Floats
from airsift.grid import SAMPLE_RATE


def static(length: int, rng: Generator) -> Floats:
    """Hiss, rumble or room tone, at times with crackle or slow fading."""
    noise = rng.standard_normal(length, np.float32)
    if rng.random() < 0.25:
        clicks = rng.integers(length, size=int(length / SAMPLE_RATE * 10 ** rng.uniform(0, 2.5)))
        noise[clicks] += rng.laplace(0, 10 ** rng.uniform(0.5, 1.8), len(clicks))
    if rng.random() < 0.25:
        noise *= _wander(length, rng.uniform(0.3, 4), rng.uniform(1, 5), rng)
    return _coloured(noise, rng.uniform(-1, 0.1), rng.uniform(0, 6), rng, int(rng.choice([0, 6])))


def hum(length: int, rng: Generator) -> Floats:
    """Mains hum or buzz, or the steady drone of a motor."""
    hz = rng.choice([50, 60, 50, 60, 100, 120, rng.uniform(25, 200)])
    harmonics = np.arange(1, rng.choice([2, 4, 8, 20, 7500 // hz]))
    levels = harmonics ** -rng.uniform(0.3, 2) * 10 ** rng.normal(0, 0.3, len(harmonics))
    levels[1::2] *= rng.choice([1, 1, 0.1, 0])
    cycle = np.zeros(2049, complex)
    cycle[1 : len(levels) + 1] = levels * np.exp(2j * np.pi * rng.random(len(levels)))
    phase = np.arange(length) * hz * rng.normal(1, 0.001) / SAMPLE_RATE % 1
    signal = np.interp(phase, np.arange(4096) / 4096, scipy.fft.irfft(cycle)).astype(np.float32)
    return signal * _wander(length, rng.uniform(1, 8), int(rng.choice([0, 0, 1, 2])), rng)


def tone(length: int, rng: Generator) -> Floats:
    """A line-up tone, a pair of tones, pips or a sweep."""
    time = np.arange(length) / SAMPLE_RATE
    hz = rng.choice([1000, 997, 440, 400, *np.exp(rng.uniform(np.log(80), np.log(7000), 5))])
    phase = 2 * np.pi * hz * time
    if rng.random() < 0.12:
        sweep = time / rng.uniform(2, 20) % 1
        phase = 2 * np.pi * np.cumsum(50 * 150**sweep) / SAMPLE_RATE
    signal = np.sin(phase)
    if rng.random() < 0.2:
        signal += np.sin(phase * rng.uniform(1.05, 2.2))
    if rng.random() < 0.3:
        signal += 10 ** rng.uniform(-3, -1) * (np.sin(2 * phase) + np.sin(3 * phase))
    if rng.random() < 0.3:
        signal *= time / rng.choice([1, 1, 2, 3, 4]) % 1 < rng.uniform(0.1, 0.95)
    return signal.astype(np.float32)


def applause(length: int, rng: Generator) -> Floats:
    """From a few pairs of hands to a full hall. Each claps at its own pace, with its own sound."""
    signal = np.zeros(length, np.float32)
    people, time = int(10 ** rng.uniform(0, 1.5)), np.arange(480) / SAMPLE_RATE
    for _ in range(5):
        claps = np.zeros(length, np.float32)
        for _ in range(people):
            gaps = rng.normal(1, 0.1, length // 2000) * SAMPLE_RATE / rng.uniform(2.5, 6)
            at = (np.cumsum(gaps) % length).astype(int)[np.cumsum(gaps) < length]
            claps[at] += rng.lognormal(0, 0.6) * rng.lognormal(0, 0.3, len(at))
        cupped = rng.uniform(0, 2) * np.sin(2 * np.pi * rng.uniform(600, 2500) * time)
        clap = (rng.standard_normal(len(time)) + cupped) * np.exp(-time / rng.uniform(0.001, 0.005))
        signal += oaconvolve(claps, clap.astype(np.float32))[:length]
    signal = in_room(signal * _wander(length, 0.4, 3, rng), rng.uniform(0.3, 1.8), rng)
    return _coloured(signal, rng.uniform(-0.4, 0.1), 3, rng)


def background_of(samples: Floats, length: int, rng: Generator) -> Floats:
    """Noise with the level and colour of the quietest 50 ms of `samples`."""
    windows = samples[: len(samples) // 800 * 800].reshape(-1, 800)
    quietest = windows[windows.var(axis=1).argmin()] * np.hanning(800).astype(np.float32)
    return oaconvolve(rng.standard_normal(length, np.float32), quietest / 300**0.5, "same")


def in_room(samples: Floats, reverberation_s: float, rng: Generator) -> Floats:
    """With early reflections, and a tail whose treble dies first."""
    time = np.arange(int(reverberation_s * SAMPLE_RATE), dtype=np.float32) / SAMPLE_RATE
    decay = 10 ** (-3 * time / reverberation_s)
    treble = rng.standard_normal(len(time), np.float32)
    bass = np.convolve(treble, np.hanning(rng.integers(5, 12)), "same")
    response = treble * decay ** rng.uniform(1.2, 2.5) + bass / bass.std() * decay * rng.random()
    response[: rng.integers(30, 300)] = 0
    response[rng.integers(20, 700, 6)] += rng.normal(0, 5, 6)
    response *= 10 ** (rng.uniform(-18, 2) / 20) / np.linalg.norm(response)
    response[0] = 1
    return oaconvolve(samples, response.astype(np.float32))[: len(samples)]


def _coloured(
    samples: Floats, slope: float, ripple_db: float, rng: Generator, resonances: int = 0
) -> Floats:
    """`slope` is the exponent of amplitude against frequency. Resonances ring like ducts."""
    log_hz = np.log(np.maximum(scipy.fft.rfftfreq(len(samples), 1 / SAMPLE_RATE), 30))
    knots = np.linspace(log_hz[0], log_hz[-1], rng.integers(4, 30))
    ripple = np.interp(log_hz, knots, rng.normal(0, ripple_db / 8.7, len(knots)))
    gain = np.exp(slope * log_hz + ripple).astype(np.float32)
    for _ in range(rng.integers(resonances + 1)):
        away = (log_hz - rng.uniform(4, 8.5)) / 10 ** rng.uniform(-2.7, -1.2)
        gain *= 1 + rng.uniform(1, 10) / (1 + away**2)
    return scipy.fft.irfft(scipy.fft.rfft(samples) * gain, len(samples))


def _wander(length: int, turns_per_s: float, spread_db: float, rng: Generator) -> Floats:
    """A gain that drifts at random."""
    knots = 10 ** (rng.normal(0, spread_db, 2 + int(length / SAMPLE_RATE * turns_per_s)) / 20)
    places = np.linspace(0, len(knots) - 1, length)
    return np.interp(places, np.arange(len(knots)), knots).astype(np.float32)
