"""Takes speech apart, and puts it together again with other timing and pitch, in two ways."""

from typing import NamedTuple

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import gaussian_filter1d, median_filter

from airsift.grid import SAMPLE_RATE

_HOP, _WINDOW = 160, 640
FRAMES_PER_S = SAMPLE_RATE // _HOP
_HANN = np.hanning(_WINDOW + 1)[:-1].astype(np.float32)
_HZ = np.fft.rfftfreq(_WINDOW, 1 / SAMPLE_RATE).astype(np.float32)
_SHORTEST_PERIOD, _LONGEST_PERIOD = 36, 240


class Voice(NamedTuple):
    """All but `samples` are per frame."""

    samples: np.ndarray
    envelope: np.ndarray
    """The log magnitude of the vocal tract."""
    loudness: np.ndarray
    voicing: np.ndarray
    """From 0 to 1."""
    hz: np.ndarray


class Plan(NamedTuple):
    """For each frame to be made: its place in the voice's frames, its pitch and its gain."""

    places: np.ndarray
    hz: np.ndarray
    gain: np.ndarray


def analyse(samples: np.ndarray) -> Voice:
    power = np.abs(_spectra(samples)) ** 2 + 1e-9
    lags = scipy.fft.irfft(np.sqrt(power) * (_HZ < 2500))
    lags = lags[:, _SHORTEST_PERIOD:_LONGEST_PERIOD] / lags[:, :1]
    hz = SAMPLE_RATE / median_filter(lags.argmax(axis=1) + _SHORTEST_PERIOD, 7)
    low_power = power[:, _HZ < 2000].sum(axis=1)
    voicing = np.clip((lags.max(axis=1) - 0.17) * 9, 0, 1)
    voicing *= (low_power > 0.4 * power.sum(axis=1)) & (low_power > low_power.mean() / 200)
    usual_hz = np.median(hz[low_power >= np.quantile(low_power, 0.7)])
    # Smoothing across one harmonic spacing takes the speaker's own pitch out of the envelope.
    envelope = np.log(gaussian_filter1d(power, 0.45 * usual_hz / _HZ[1], axis=1)) / 2
    hz = np.where(np.abs(np.log2(hz / usual_hz)) < 0.7, hz, usual_hz)
    voicing, hz = gaussian_filter1d(voicing, 1), gaussian_filter1d(hz, 1.5)
    return Voice(samples, envelope, np.sqrt(low_power), voicing, hz)


def by_source_and_filter(voice: Voice, plan: Plan, rng: np.random.Generator) -> np.ndarray:
    """A pulse train and breath noise, shaped by the voice's envelope."""
    hz = _per_sample(plan.hz)
    half_phase = (np.pi * (np.cumsum(hz / SAMPLE_RATE) % 1) + 1e-4).astype(np.float32)
    twice_harmonics = 2 * (7800 // hz).astype(np.float32)
    pulses = np.sin((twice_harmonics + 1) * half_phase) / np.sin(half_phase) - 1
    pulses /= np.sqrt(twice_harmonics)
    before = np.minimum(plan.places.astype(int), len(voice.hz) - 2)
    after_share = (plan.places - before).astype(np.float32)[:, None]
    envelope = voice.envelope[before] * (1 - after_share) + voice.envelope[before + 1] * after_share
    tract = np.minimum(np.arange(len(_HZ)) * rng.uniform(0.9, 1.1), len(_HZ) - 1).astype(int)
    voicing = voice.voicing[before, None]
    breathy = (_HZ / 8000) ** 2 * rng.uniform(0.05, 2) + 10 ** rng.uniform(-3.5, -1.7)
    unvoiced = (1 - voicing) ** 2 * np.minimum(_HZ / 1500, 1) ** 2 * rng.uniform(0.15, 0.8)
    breath = _spectra(rng.standard_normal(len(pulses), np.float32))
    source = _spectra(pulses) * np.sqrt(voicing) + breath * np.sqrt(voicing * breathy + unvoiced)
    shape = np.exp(envelope[:, tract]) * plan.gain[:, None].astype(np.float32)
    windows = (scipy.fft.irfft(source * shape) * _HANN).reshape(len(before), -1, _HOP)
    return np.sum([np.roll(windows[:, i], i, 0) for i in range(_WINDOW // _HOP)], 0).ravel()


def by_overlap_add(voice: Voice, plan: Plan, rng: np.random.Generator) -> np.ndarray:
    """PSOLA: the voice's own pitch periods, laid down at a new rate. It keeps the voice's grain."""
    reach = _LONGEST_PERIOD
    offsets = np.arange(-reach, reach)
    cycles = np.cumsum(_per_sample(plan.hz)) / SAMPLE_RATE
    marks = np.searchsorted(cycles, np.arange(1, int(cycles[-1])))
    places = np.interp(marks / _HOP, np.arange(len(plan.places)), plan.places)
    frames = places.astype(int)
    periods = SAMPLE_RATE / voice.hz[frames, None]
    voiced = voice.voicing[frames] > 0.4

    samples = np.pad(voice.samples, (2 * reach, 2 * reach + _WINDOW))
    centres = (places * _HOP).astype(int) + _WINDOW // 2 + 2 * reach
    smooth = gaussian_filter1d(samples * np.sign(np.sum(samples**3)), 4)
    near = np.where(np.abs(offsets) <= periods / 2, smooth[centres[:, None] + offsets], -np.inf)
    centres += np.where(voiced, offsets[near.argmax(axis=1)], rng.integers(-80, 80, len(marks)))
    widths = np.minimum(periods, 1.3 * SAMPLE_RATE / plan.hz[marks // _HOP, None])
    windows = np.cos(np.pi / 2 * np.clip(offsets / widths, -1, 1)) ** 2
    grains = samples[centres[:, None] + offsets] * windows * plan.gain[marks // _HOP, None]
    joined = np.bincount((marks[:, None] + offsets + reach).ravel(), grains.ravel())
    return np.pad(joined, (0, _WINDOW))[: len(cycles)].astype(np.float32)


def _per_sample(per_frame: np.ndarray) -> np.ndarray:
    return np.interp(np.arange(len(per_frame) * _HOP) / _HOP, np.arange(len(per_frame)), per_frame)


def _spectra(samples: np.ndarray) -> np.ndarray:
    windows = sliding_window_view(np.pad(samples, (0, _WINDOW - 1)), _WINDOW)[::_HOP]
    return scipy.fft.rfft(windows * _HANN)
