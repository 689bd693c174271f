"""Singing made from speech: the speaker's vowels are held, and put on the notes of a tune.

Free recordings of unaccompanied singers and choirs are scarce. So that the net cannot take the
vocoder's own sound for singing, `respoken` puts plain speech through the same vocoder.
"""

from typing import NamedTuple

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import gaussian_filter1d, median_filter
from scipy.signal import find_peaks
from tunes import SCALES, melody, pitch_of

from airsift.grid import SAMPLE_RATE

_HOP, _WINDOW = 160, 640
_FRAMES_PER_S = SAMPLE_RATE // _HOP
_HANN = np.hanning(_WINDOW + 1)[:-1].astype(np.float32)
_HZ = np.fft.rfftfreq(_WINDOW, 1 / SAMPLE_RATE).astype(np.float32)
_SHORTEST_PERIOD, _LONGEST_PERIOD = 36, 240


class Voice(NamedTuple):
    """Per frame: the log magnitude of the vocal tract, how voiced it is (0 to 1), and pitch."""

    envelope: np.ndarray
    voicing: np.ndarray
    hz: np.ndarray


def analyse(samples: np.ndarray) -> Voice:
    power = np.abs(_spectra(samples)) ** 2 + 1e-9
    lags = scipy.fft.irfft(np.sqrt(power) * (_HZ < 2500))
    lags = lags[:, _SHORTEST_PERIOD:_LONGEST_PERIOD] / lags[:, :1]
    hz = SAMPLE_RATE / median_filter(lags.argmax(axis=1) + _SHORTEST_PERIOD, 7)
    low_share = power[:, _HZ < 2000].sum(axis=1) / power.sum(axis=1)
    voicing = np.clip((lags.max(axis=1) - 0.17) * 9, 0, 1) * (low_share > 0.4)
    usual_hz = np.median(hz[voicing >= np.median(voicing)])
    # Smoothing across one harmonic spacing takes the speaker's own pitch out of the envelope.
    envelope = np.log(gaussian_filter1d(power, 0.45 * usual_hz / _HZ[1], axis=1)) / 2
    hz = gaussian_filter1d(np.clip(hz, usual_hz / 1.6, usual_hz * 1.6), 1.5)
    return Voice(envelope, gaussian_filter1d(voicing, 1), hz)


def respoken(voice: Voice, rng: np.random.Generator) -> np.ndarray:
    """The same words at about the same pace, with the speaker's own intonation."""
    frames = np.arange(0, len(voice.hz) - 1, rng.uniform(0.85, 1.25))
    hz = voice.hz[frames.astype(int)] * rng.uniform(0.8, 1.3)
    return _synthesise(voice, frames, hz, np.ones(len(frames)), rng)


def sung(voice: Voice, singers: int, length_s: float, rng: np.random.Generator) -> np.ndarray:
    loudness = np.exp(voice.envelope[:, _HZ < 3000]).mean(axis=1)
    vowel = gaussian_filter1d(loudness * voice.voicing, 2) + 1e-9
    frames, notes, gain = _set_to_notes(vowel, int(length_s * _FRAMES_PER_S), rng)
    # Singers hold a steadier level than talkers.
    heard = np.maximum(gaussian_filter1d(loudness[frames.astype(int)], 6), loudness.mean() / 2)
    gain = gain * heard ** -rng.uniform(0.3, 0.9)
    scale, degrees = SCALES[rng.integers(len(SCALES))], melody(notes[-1] + 1, rng)
    key_hz = np.clip(np.median(voice.hz) * rng.uniform(1.1, 1.9), 110, 440)
    parts = []
    for singer in range(singers):
        harmony = rng.choice([0, 0, -2, -2, 2, -4, -7]) if singer else 0
        semitones = _performed(pitch_of(degrees + harmony, scale)[notes], rng)
        part = _synthesise(voice, frames, key_hz * 2 ** (semitones / 12), gain, rng)
        parts.append(np.roll(part, rng.integers(1400)) * rng.uniform(0.5, 1))
    return np.sum(parts, axis=0)


def _set_to_notes(
    vowel: np.ndarray, length: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each sung frame: its place in the speech, the number of its note, and its gain."""
    peaks, _ = find_peaks(vowel, distance=12, prominence=vowel.mean() / 3)
    dips = [a + vowel[a:b].argmin() for a, b in zip([0, *peaks], [*peaks, None], strict=True)]
    beat, ornate = rng.uniform(17, 52), rng.uniform(0, 0.5)
    frames, notes, gain = [], [], []
    syllable, note, until_breath = 0, 0, rng.integers(3, 12)
    while len(frames) < length:
        index = syllable % len(peaks)
        first, last = max(dips[index], peaks[index] - 18), min(dips[index + 1], peaks[index] + 18)
        beats = rng.choice([1, 1, 1, 1, 1.5, 2, 2, 3]) if until_breath else rng.uniform(2, 4)
        held = max(int(beats * beat), last - first)
        core = (vowel[first:last] / vowel[first:last].max()) ** 6
        time = np.cumsum(1 + core / core.sum() * (held - (last - first)))
        frames.extend(np.interp(np.arange(held), time, np.arange(first, last)))
        slurred = rng.integers(2, 4) if held > 35 and rng.random() < ornate else 1
        notes.extend(note + np.arange(held) * slurred // held)
        gain.extend([rng.uniform(0.75, 1)] * held)
        syllable, note, until_breath = syllable + 1, note + slurred, until_breath - 1
        if until_breath < 0:
            breath, until_breath = rng.integers(15, 70), rng.integers(5, 12)
            frames.extend([frames[-1]] * breath)
            notes.extend([note] * breath)
            gain.extend([0.0] * breath)
    return np.array(frames), np.array(notes), gaussian_filter1d(np.array(gain), 3)


def _performed(semitones: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """With the glides, drift, jitter and vibrato of anyone from a villager to a soprano."""

    def wander(width: float) -> np.ndarray:
        return gaussian_filter1d(rng.normal(0, np.sqrt(3.5 * width), len(semitones)), width)

    glided = gaussian_filter1d(semitones.astype(float), rng.uniform(1.5, 6))
    rate_hz = rng.uniform(4.5, 7) + 0.3 * wander(30)
    depth = rng.choice([0, 0.1, 0.2, 0.4, 0.9]) * np.clip(1 + 0.5 * wander(30), 0, 2)
    vibrato = depth * np.sin(2 * np.pi * np.cumsum(rate_hz) / _FRAMES_PER_S)
    unsteady = rng.uniform(0.05, 0.45) * wander(14) + rng.uniform(0.03, 0.2) * wander(2)
    return glided + vibrato + unsteady


def _synthesise(
    voice: Voice, frames: np.ndarray, hz: np.ndarray, gain: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """A pulse train and breath noise, shaped by the voice's envelope at fractional `frames`."""
    hz = np.interp(np.arange(len(hz) * _HOP) / _HOP, np.arange(len(hz)), hz)
    half_phase = (np.pi * (np.cumsum(hz / SAMPLE_RATE) % 1) + 1e-4).astype(np.float32)
    harmonics = (7800 // hz).astype(np.float32)
    pulses = (np.sin((2 * harmonics + 1) * half_phase) / np.sin(half_phase) - 1) / np.sqrt(
        2 * harmonics
    )
    before = np.minimum(frames.astype(int), len(voice.hz) - 2)
    after_share = (frames - before).astype(np.float32)[:, None]
    envelope = voice.envelope[before] * (1 - after_share) + voice.envelope[before + 1] * after_share
    tract = np.minimum(np.arange(len(_HZ)) * rng.uniform(0.9, 1.1), len(_HZ) - 1).astype(int)
    voicing = voice.voicing[before, None]
    breathy = (_HZ / 8000) ** 2 * rng.uniform(0.05, 0.8) + 10 ** rng.uniform(-3.5, -2)
    unvoiced = (1 - voicing) ** 2 * np.minimum(_HZ / 1500, 1) ** 2 * rng.uniform(0.15, 0.8)
    breath = _spectra(rng.standard_normal(len(pulses), np.float32))
    source = _spectra(pulses) * np.sqrt(voicing) + breath * np.sqrt(voicing * breathy + unvoiced)
    shape = np.exp(envelope[:, tract]) * gain[:, None].astype(np.float32)
    windows = (scipy.fft.irfft(source * shape) * _HANN).reshape(len(frames), -1, _HOP)
    return sum(np.roll(windows[:, i], i, axis=0) for i in range(_WINDOW // _HOP)).ravel()


def _spectra(samples: np.ndarray) -> np.ndarray:
    windows = sliding_window_view(np.pad(samples, (0, _WINDOW - 1)), _WINDOW)[::_HOP]
    return scipy.fft.rfft(windows * _HANN)
