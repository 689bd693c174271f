"""Singing made from speech: the speaker's vowels are held, and put on the notes of a tune.

Free recordings of unaccompanied singers and choirs are scarce. So that the net cannot take a
vocoder's own sound for singing, `talking.respoken` puts plain speech through the same vocoders.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks

from airsift.models.net.augment.sounds import background_of
from jobs.default_model.melodies import SCALES, melody, pitch_of
from jobs.default_model.vocoder import (
    FRAMES_PER_S,
    Plan,
    Voice,
    by_overlap_add,
    by_source_and_filter,
)

VOCODERS = (by_overlap_add, by_source_and_filter)


def sung(voice: Voice, singers: int, length_s: float, rng: np.random.Generator) -> np.ndarray:
    length = int(length_s * FRAMES_PER_S)
    # Polish runs from 0, a ditty that is half spoken, to 1, a trained singer's slow, even line.
    if rng.random() < 0.55:
        polish = rng.uniform(0, 0.4)
        stretched = drawn_out(vowels(voice), rng.uniform(1.2, 2.4), rng)
        places, notes, gain = (values[:length] for values in stretched)
    else:
        polish = rng.random()
        places, notes, gain = _set_to_notes(vowels(voice), length, polish, rng)
    frames = places.astype(int)
    heard = gaussian_filter1d(voice.loudness[frames], 8)
    gain *= np.maximum(heard, voice.loudness.mean() / 2) ** -rng.uniform(0.1, 0.4 + 0.5 * polish)
    spoken = 12 * np.log2(voice.hz)
    inflection = np.clip(spoken - gaussian_filter1d(spoken, 10), -2, 2)[frames]
    inflection *= rng.uniform(0, 0.7) * (1 - polish)
    scale, degrees = SCALES[rng.integers(len(SCALES))], melody(notes[-1] + 1, rng)
    key_hz = np.clip(np.median(voice.hz) * rng.uniform(0.9, 1.7), 105, 420)
    vocoder, parts = VOCODERS[rng.integers(2)], []
    for singer in range(singers):
        harmony = rng.choice([0, 0, -2, -2, 2, -4, -7]) if singer else 0
        semitones = _performed(pitch_of(degrees + harmony, scale), notes, polish, rng) + inflection
        part = vocoder(voice, Plan(places, key_hz * 2 ** (semitones / 12), gain), rng)
        parts.append(np.roll(part, rng.integers(1400)) * rng.uniform(0.5, 1))
    return with_room(np.sum(parts, axis=0), voice, rng)


def with_room(made: np.ndarray, voice: Voice, rng: np.random.Generator) -> np.ndarray:
    return made * (voice.samples.std() / made.std()) + background_of(voice.samples, len(made), rng)


def vowels(voice: Voice) -> np.ndarray:
    return gaussian_filter1d(voice.loudness * voice.voicing, 2) + 1e-9


def syllables(vowel: np.ndarray) -> tuple[np.ndarray, list[np.intp]]:
    """The frames of their peaks, and of the dips before, between and after them."""
    peaks, _ = find_peaks(vowel, distance=11, prominence=vowel.mean() / 4)
    edges = zip([0, *peaks], [*peaks, None], strict=True)
    return peaks, [first + vowel[first:last].argmin() for first, last in edges]


def drawn_out(
    vowel: np.ndarray, stretch: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """As `_set_to_notes`, but the speech keeps its rhythm, consonants and pauses."""
    peaks, dips = syllables(vowel)
    syllable = np.searchsorted(dips[1:-1], np.arange(len(vowel)))
    core = np.minimum(1.5 * vowel / vowel[peaks][syllable], 1)
    time = np.cumsum((stretch * rng.lognormal(0, 0.2, len(peaks)))[syllable] ** core)
    places = np.interp(np.arange(int(time[-1])), time, np.arange(len(vowel)))
    return places, syllable[places.astype(int)], np.ones(len(places))


def _set_to_notes(
    vowel: np.ndarray, length: int, polish: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each sung frame: its place in the speech, the number of its note, and its gain."""
    peaks, dips = syllables(vowel)
    beat = rng.uniform(19, 34) + 25 * polish * rng.random()
    longer = rng.uniform(0.1, 0.5)
    ornate, clipped = rng.uniform(0, 0.2 + 0.4 * polish), rng.uniform(0, 0.7) * (1 - polish)
    places: list[float] = []
    notes: list[int] = []
    gain: list[float] = []
    syllable, note, until_breath = 0, 0, rng.integers(3, 12)
    while len(places) < length:
        index = syllable % len(peaks)
        first, last = max(dips[index], peaks[index] - 20), min(dips[index + 1], peaks[index] + 20)
        beats = rng.choice([1.5, 2, 2, 3]) if rng.random() < longer else 1
        beats = beats if until_breath else rng.uniform(1.2, 2.5 + 2 * polish)
        slot = beats * beat * rng.normal(1, 0.07)
        rest = int(slot * rng.uniform(0.1, 0.3)) if rng.random() < clipped else 0
        held = max(int(slot) - rest, last - first)
        if not until_breath:
            rest = int(rng.choice([rng.uniform(15, 60), rng.uniform(30, 130)]))
        core = (vowel[first:last] / vowel[first:last].max()) ** (2 + 4 * polish)
        time = np.cumsum(1 + core / core.sum() * (held - (last - first)))
        places.extend(np.interp(np.arange(held + rest), time, np.arange(first, last)))
        slurred = int(rng.integers(2, 4)) if held > 35 and rng.random() < ornate else 1
        notes.extend(note + np.arange(held + rest) * slurred // (held + rest))
        gain.extend([rng.uniform(0.7, 1)] * held + [0.0] * rest)
        syllable, note = syllable + 1, note + slurred
        until_breath = until_breath - 1 if until_breath else rng.integers(5, 15)
    return np.array(places), np.array(notes), gaussian_filter1d(np.array(gain), 2)


def _performed(
    pitches: np.ndarray, notes: np.ndarray, polish: float, rng: np.random.Generator
) -> np.ndarray:
    """Semitones per frame, with wrong notes, scoops, glides, drift, jitter and vibrato."""

    def wander(width: float) -> np.ndarray:
        return gaussian_filter1d(rng.normal(0, np.sqrt(3.5 * width), len(notes)), width)

    aimed = pitches + rng.normal(0, 0.4 * (1 - polish), len(pitches))
    since_onset = np.arange(len(notes)) - np.searchsorted(notes, notes)
    scoops = rng.exponential(rng.uniform(0, 2), len(pitches))[notes] * np.exp(-since_onset / 7)
    glided = gaussian_filter1d(aimed[notes] - scoops, rng.uniform(1.5, 5))
    rate_hz = rng.uniform(4.5, 7) + 0.4 * wander(30)
    depth = rng.choice([0, 0, 0.1, 0.2, 0.4, 0.4 + polish]) * np.clip(1 + 0.5 * wander(30), 0, 2)
    vibrato = depth * np.sin(2 * np.pi * np.cumsum(rate_hz) / FRAMES_PER_S)
    unsteady = rng.uniform(0.05, 0.35) * wander(14) + rng.uniform(0.03, 0.22) * wander(2)
    return glided + vibrato + unsteady
