"""Mixtures made from samples, for the pretrained models, which cannot read our mel frames.

Each has one label throughout, or none if an unlabelled sound is in it.
"""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
import scipy.fft
from numpy.random import Generator
from scipy.ndimage import uniform_filter1d

from airsift.grid import SAMPLE_RATE, TICKS_PER_S
from airsift.labels import Label
from airsift.models.net.augment import sounds
from airsift.models.net.augment.pool import KINDS, SAME_VOICE_SPEED, Clip, at_speed
from airsift.models.net.outputs.base import Truth
from jobs.default_model.recorded import UNLABELLED

SHARES = {"speech": 34, "instrumental": 10, "song": 9, "a-cappella": 10, "made-singing": 4}
SHARES |= {"rap": 2, "noise": 13, "vocal": 8, "laughter": 2, "applause": 1, "crowd": 1}
SHARES |= {UNLABELLED: 6}
BED_SHARES = {"instrumental": 9, "song": 1}
BACKGROUND_SHARES = {"noise": 85, "crowd": 5, "applause": 5, "laughter": 5}
VOICES = ("a-cappella", "made-singing")


class Waveform(NamedTuple):
    samples: np.ndarray
    truth: Truth
    is_labelled: bool


class WaveformMixer:
    def __init__(self, clips: list[Clip], shares: dict[str, int] = SHARES) -> None:
        self.shares, self.clips, lengths = shares, defaultdict(list), Counter()
        for clip in clips:
            self.clips[clip.kind].append(clip)
            lengths[clip.kind, clip.group] += len(clip.samples)
        # Small groups are drawn from more than their length would suggest.
        self._bounds = {
            kind: np.cumsum([len(c.samples) * lengths[kind, c.group] ** -0.35 for c in alike])
            for kind, alike in self.clips.items()
        }

    def mixture(self, seconds: int, rng: Generator) -> Waveform:
        length, kind = seconds * SAMPLE_RATE, self._pick(self.shares, rng)
        name, mix = self._source(kind, length, rng)
        label = KINDS[kind].label if kind in KINDS else Label.NOISE
        powers = Counter({name: 1.0})

        def add(kind: str, level_db: float) -> None:
            name, samples = self._source(kind, length, rng)
            powers[name] += 10 ** (level_db / 10)
            np.add(mix, samples * np.float32(10 ** (level_db / 20)), out=mix)

        bed_db = 0.0
        if kind == "speech" and rng.random() < 0.36:
            label, bed_db = Label.BOTH, rng.triangular(-30, -11, 13)
            add(self._pick(BED_SHARES, rng), bed_db)
        elif kind in VOICES and rng.random() < 0.45:
            add("instrumental", rng.uniform(-10, 7))
        if rng.random() < 0.35:
            background = self._pick(BACKGROUND_SHARES, rng)
            add(background, min(rng.uniform(-32, -4), bed_db - 8 * (label == Label.BOTH)))
        ticks = seconds * TICKS_PER_S
        by_tick = {name: np.full(ticks, power, np.float32) for name, power in powers.items()}
        truth = Truth(np.full(ticks, label, np.int8), by_tick)
        return Waveform(_transmitted(mix, rng), truth, kind != UNLABELLED)

    def _source(self, kind: str, length: int, rng: Generator) -> tuple[str, np.ndarray]:
        """Its kind or sex, and samples of unit power."""
        bounds = self._bounds[kind]
        clip = self.clips[kind][bounds.searchsorted(rng.random() * bounds[-1])]
        widest = 1.2 if kind in ("speech", "rap") else 1.45
        speed = widest ** rng.triangular(-1, 0, 1) if rng.random() < 0.8 else 1
        wanted = int(length * (speed + 0.01)) + 200
        start = rng.integers(max(len(clip.samples) - wanted, 0) + 1)
        samples = np.resize(clip.samples[start : start + wanted].astype(np.float32), wanted)
        samples = at_speed(samples, speed)[:length]
        if rng.random() < 0.3:
            samples = sounds.in_room(samples, rng.uniform(0.15, 1.3), rng)
        same_voice = max(speed, 1 / speed) <= SAME_VOICE_SPEED
        return (same_voice and clip.sex) or kind, samples / (samples.std() + np.float32(1e-6))

    def _pick(self, shares: dict[str, int], rng: Generator) -> str:
        kinds = [kind for kind in shares if kind in self.clips]
        bounds = np.cumsum([shares[kind] for kind in kinds])
        return kinds[bounds.searchsorted(rng.random() * bounds[-1])]


def _transmitted(samples: np.ndarray, rng: Generator) -> np.ndarray:
    """With hiss, compression, clipping, a filter and a gain."""
    if rng.random() < 0.2:
        envelope = uniform_filter1d(np.abs(samples), int(10 ** rng.uniform(2.7, 3.8)))
        samples = samples * (np.abs(envelope) + np.float32(0.05)) ** -rng.uniform(0.3, 0.8)
    if rng.random() < 0.1:
        samples = np.tanh(samples / (samples.std() * rng.uniform(0.8, 3) + 1e-6))
    if rng.random() < 0.6:
        hiss = rng.random(len(samples), np.float32) - np.float32(0.5)
        samples = samples + hiss * (samples.std() * 10 ** rng.uniform(-3, -0.6))
    if rng.random() < 0.6:
        hz = np.geomspace(30, SAMPLE_RATE / 2, 200)
        gain = 10 ** (np.interp(np.arange(200), np.linspace(0, 199, 9), rng.normal(0, 4, 9)) / 20)
        if rng.random() < 0.4:
            telephone = rng.random() < 0.5
            low, high = (
                (rng.uniform(200, 400), 3500) if telephone else (80, rng.uniform(3500, 7000))
            )
            gain /= np.sqrt((1 + (low / hz) ** 6) * (1 + (hz / high) ** rng.choice([8, 24, 60])))
        response = np.interp(scipy.fft.rfftfreq(len(samples), 1 / SAMPLE_RATE), hz, gain)
        samples = scipy.fft.irfft(scipy.fft.rfft(samples) * response.astype(np.float32))
    peak = np.abs(samples).max() + 1e-6
    return (samples * (10 ** rng.uniform(-1.2, 0) / peak)).astype(np.float32)
