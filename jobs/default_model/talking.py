"""Other ways of using a voice, made from plain speech: raised, whispered, rapped and wordless."""

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d

from airsift.grid import SAMPLE_RATE
from jobs.default_model.singing import VOCODERS, drawn_out, syllables, vowels, with_room
from jobs.default_model.vocoder import (
    FRAMES_PER_S,
    Plan,
    Voice,
    by_overlap_add,
    by_source_and_filter,
)


def respoken(voice: Voice, rng: Generator) -> np.ndarray:
    """The same words, quick or slow, with the speaker's intonation made flatter or livelier."""
    places, _, gain = drawn_out(vowels(voice), rng.uniform(0.8, 1.45), rng)
    usual = np.median(voice.hz)
    hz = usual * (voice.hz[places.astype(int)] / usual) ** rng.uniform(0.5, 1.3)
    plan = Plan(places, hz * rng.uniform(0.8, 1.5), gain)
    return with_room(VOCODERS[rng.integers(2)](voice, plan, rng), voice, rng)


def raised(voice: Voice, rng: Generator) -> np.ndarray:
    """At the pitch of excited talk, from the same throat: pitch alone must not tell the sex."""
    places, usual = np.arange(len(voice.hz), dtype=float), np.median(voice.hz)
    hz = voice.hz * np.clip(rng.uniform(165, 290) / usual, 0.85, 2)
    return with_room(by_overlap_add(voice, Plan(places, hz, np.ones(len(hz))), rng), voice, rng)


def whispered(voice: Voice, rng: Generator) -> np.ndarray:
    places = np.arange(0, len(voice.hz) - 1, rng.uniform(0.75, 1))
    frames = places.astype(int)
    gain = np.maximum(voice.loudness[frames], voice.loudness.mean() / 3) ** -0.4
    breathed = voice._replace(voicing=voice.voicing * rng.choice([0, 0, 0.03]))
    made = by_source_and_filter(breathed, Plan(places, voice.hz[frames], gain), rng)
    return with_room(made, voice, rng)


def rapped(voice: Voice, beat_s: float, beats: int, rng: Generator) -> np.ndarray:
    """Syllables on the sixteenth notes, in a rhythm that repeats, with no pause but for breath."""
    peaks, dips = syllables(vowels(voice))
    sixteenth = beat_s / 4 * FRAMES_PER_S
    rhythm = rng.choice([1, 2], rng.integers(5, 13), p=[0.7, 0.3] if sixteenth > 13 else [0.3, 0.7])
    places: list[float] = []
    gain: list[float] = []
    syllable, slot = 0, 0
    while slot < 4 * beats:
        index, slots = syllable % len(peaks), rhythm[syllable % len(rhythm)]
        first, last = max(dips[index], peaks[index] - 12), min(dips[index + 1], peaks[index] + 16)
        rest = rng.integers(1, 4) * (slot % 16 >= 13 and rng.random() < 0.5)
        held = round((slot + slots) * sixteenth) - len(places)
        shape = np.linspace(0, 1, held)
        places.extend(np.interp(shape, [0, 0.35, 1], [first, peaks[index], last]))
        gain.extend([1.0 if slot % 4 == 0 else 0.75] * held)
        syllable, slot = syllable + 1, slot + slots + rest
        silent = round(slot * sixteenth) - len(places)
        places.extend([last] * silent)
        gain.extend([0.0] * silent)
    frames, usual = np.array(places).astype(int), np.median(voice.hz)
    hz = usual * (voice.hz[frames] / usual) ** rng.uniform(0.3, 1) * rng.uniform(1, 1.45)
    even = np.maximum(gaussian_filter1d(voice.loudness[frames], 6), voice.loudness.mean() / 3)
    plan = Plan(np.array(places), gaussian_filter1d(hz, 2), gaussian_filter1d(gain, 1) * even**-0.7)
    made = by_overlap_add(voice, plan, rng)
    if rng.random() < 0.5:  # doubled
        again = by_overlap_add(voice, plan._replace(hz=plan.hz * rng.uniform(0.95, 1.05)), rng)
        made += np.roll(again, rng.integers(100, 600)) * rng.uniform(0.3, 0.9)
    return made[: round(beats * beat_s * SAMPLE_RATE)]


def wordless(voice: Voice, laughing: bool, rng: Generator) -> np.ndarray:
    """One vowel, in the quick bursts of a laugh or in the long glides of a moan, sigh or wail."""
    vowel = vowels(voice)
    peak = rng.choice(np.flatnonzero(vowel > vowel.max() / 2))
    usual = np.median(voice.hz) * rng.uniform(*((1.3, 2.6) if laughing else (0.9, 2.4)))
    semitones, gain = [], []
    for _ in range(4):
        if laughing:
            period = rng.uniform(15, 25)
            time = np.linspace(0, 1, int(period * rng.integers(4, 11)))
            phase = np.cumsum(1 / period / (1 + 0.3 * time)) % 1
            burst = np.clip(1 - phase / rng.uniform(0.4, 0.8), 0, 1) ** 0.7
            semitones += [rng.normal(3, 2) - rng.uniform(2, 8) * time + 3 * burst]
            gain += [(burst + 0.05) * (1 - 0.7 * time)]
        else:
            time = np.linspace(0, 1, rng.integers(45, 170))
            arch = np.sin(np.pi * time ** rng.uniform(0.4, 1))
            fall = rng.uniform(1, 9) * time
            semitones += [rng.normal(0, 1.5) + rng.uniform(0, 5) * arch - fall]
            sobs = 1 + rng.choice([0, 0, 0.6]) * np.sin(np.arange(len(time)) / rng.uniform(2, 4))
            gain += [np.abs(arch) ** 0.6 * sobs]
        pause = rng.integers(25, 110)
        semitones += [np.full(pause, semitones[-1][-1])]
        gain += [np.zeros(pause)]
    pitch, loud = np.concatenate(semitones), gaussian_filter1d(np.concatenate(gain), 1)
    pitch += gaussian_filter1d(rng.normal(0, rng.uniform(0.3, 1.5), len(pitch)), 1.5)
    drift = gaussian_filter1d(rng.normal(0, 12, len(pitch)), 10)
    places = np.clip(peak + drift, 0, len(vowel) - 2)
    plan = Plan(places, np.clip(usual * 2 ** (pitch / 12), 70, 900), loud)
    made = VOCODERS[rng.integers(2)](voice, plan, rng)
    breathed = voice._replace(voicing=voice.voicing * 0)
    breath = by_source_and_filter(breathed, plan._replace(gain=gaussian_filter1d(loud, 5)), rng)
    made = made / made.std() + breath / breath.std() * 10 ** rng.uniform(-1.5, 0.1)
    return with_room(made, voice, rng)
