"""Backing for rap: a drum machine, a bass line, and a bar of other music played over and over."""

import numpy as np
from numpy.random import Generator

from airsift.grid import SAMPLE_RATE

DRUMS = (
    r"/(bd_|drum_bass|drum_heavy).*flac$",
    r"/(sn_|.*_snare).*flac$",
    r"cymbal_(cl|ped).*flac$",
)
"""Kicks, snares and hi-hats among Sonic Pi's samples."""


def backing(
    kit: list[np.ndarray], music: np.ndarray, beat_s: float, beats: int, rng: Generator
) -> np.ndarray:
    length, sixteenth = round(beats * beat_s * SAMPLE_RATE), beat_s / 4 * SAMPLE_RATE
    slots = np.arange(16)
    kicks = (slots == 0) | (rng.random(16) < np.where(slots % 2, 0.12, 0.3)) & (slots % 8 != 4)
    patterns = (
        kicks,
        slots % 8 == 4,
        (slots % rng.choice([1, 2, 2]) == 0) & (rng.random(16) < 0.9),
    )
    time = np.arange(int(3 * sixteenth)) / SAMPLE_RATE
    bass = np.tanh(rng.uniform(1, 4) * np.sin(2 * np.pi * rng.uniform(40, 75) * time))
    sounds = [*kit, bass * np.exp(-time * rng.uniform(2, 8))]
    levels = rng.lognormal(0, 0.35, 4) * (1, 0.9, 0.3, rng.choice([0, 0.4, 0.4]))
    drums = np.zeros(length + 2 * SAMPLE_RATE, np.float32)
    for sound, pattern, level in zip(sounds, (*patterns, kicks), levels, strict=True):
        hit = sound[:SAMPLE_RATE] * (level / np.abs(sound).max())
        for slot in np.flatnonzero(np.resize(pattern, 4 * beats)):
            drums[round(slot * sixteenth) :][: len(hit)] += hit
    bar = round(sixteenth * rng.choice([8, 16, 16, 32]))
    loop = np.resize(music[rng.integers(max(len(music) - bar, 1)) :][:bar], length)
    return drums[:length] / drums.std() + loop / (loop.std() + 1e-6) * 10 ** rng.uniform(-0.8, 0.2)
