"""Made sounds that have a pitch and are no music: telephones, alarms, sirens, horns and engines."""

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d

from airsift.grid import SAMPLE_RATE

_LENGTH = 8 * SAMPLE_RATE
_TIME = np.arange(_LENGTH) / SAMPLE_RATE
_CALL_PROGRESS_HZ = ((350, 440), (480, 620), (440, 480), (425,), (400, 450), (400,), (853, 960))
_KEYPAD_HZ = ((697, 770, 852, 941), (1209, 1336, 1477))


def telephone(rng: Generator) -> np.ndarray:
    """A dial, busy or ringing tone, or dialling."""
    if rng.random() < 0.25:
        key_s = rng.uniform(0.15, 0.5)
        key = (_TIME / key_s).astype(int)
        pair = sum(_wave(rng.choice(hz, 60)[key], 0) for hz in _KEYPAD_HZ)
        return pair * (_TIME / key_s % 1 < 0.55)
    tones = _CALL_PROGRESS_HZ[rng.integers(len(_CALL_PROGRESS_HZ))]
    drive = rng.choice([0, 0, 1])
    return sum(_wave(hz, drive) for hz in tones) * _gate(rng.choice([0.5, 1, 3, 99]), rng)


def alarm(rng: Generator) -> np.ndarray:
    """A beeper, a buzzer or an electronic ringer."""
    hz = np.exp(rng.uniform(np.log(400), np.log(4000)))
    trill = 1 + rng.choice([0, 0, 0.25]) * (_TIME * rng.uniform(8, 25) % 1 < 0.5)
    beeps = _gate(rng.uniform(0.1, 1), rng) * _gate(rng.choice([1, 2, 99]), rng)
    return _wave(hz * trill, rng.uniform(0, 6)) * beeps


def siren(rng: Generator) -> np.ndarray:
    swing = np.sin(2 * np.pi * _TIME / 10 ** rng.uniform(-0.7, 0.8))
    swing = np.sign(swing) * 0.4 if rng.random() < 0.25 else swing
    return _wave(rng.uniform(450, 1100) * rng.uniform(1.25, 1.6) ** swing, rng.uniform(0.5, 5))


def horn(rng: Generator) -> np.ndarray:
    """Of a car, a lorry or a ship."""
    hz = rng.uniform(110, 520) * (1 + _drift(0.003, rng))
    notes = [1, rng.uniform(1.15, 1.3), rng.uniform(1.45, 1.7)][: rng.integers(1, 4)]
    chord = sum(_wave(hz * note, rng.uniform(4, 20)) for note in notes)
    return np.diff(chord, prepend=0) * _gate(rng.uniform(0.4, 4), rng)


def engine(rng: Generator) -> np.ndarray:
    """Or a drill, a shaver, a fan or a fly."""
    hz = np.exp(rng.uniform(np.log(25), np.log(420)) + _drift(rng.choice([0.003, 0.05, 0.3]), rng))
    cycle = np.fft.irfft(rng.normal(size=60) * np.arange(1, 61) ** -rng.uniform(0.3, 1.2), 1024)
    pulses = cycle[(np.cumsum(hz) / SAMPLE_RATE % 1 * 1024).astype(int)]
    pulses = (pulses - pulses.mean()) / pulses.std()
    roughness = gaussian_filter1d(rng.normal(size=_LENGTH), rng.uniform(0.5, 6))
    return pulses + (1 + pulses) * roughness / roughness.std() * 10 ** rng.uniform(-1.3, 0)


SIGNALS = (telephone, alarm, siren, horn, engine, engine)


def _wave(hz: float | np.ndarray, drive: float) -> np.ndarray:
    """A sine, clipped on one side more than on the other to give it harmonics."""
    sine = np.sin(2 * np.pi * np.cumsum(np.broadcast_to(hz, _LENGTH)) / SAMPLE_RATE)
    wave = np.tanh((drive + 0.01) * (sine + 0.4))
    return (wave - wave.mean()) / wave.std()


def _gate(period_s: float, rng: Generator) -> np.ndarray:
    return np.convolve(_TIME / period_s % 1 < rng.uniform(0.35, 0.8), np.hanning(64), "same")


def _drift(spread: float, rng: Generator) -> np.ndarray:
    knots = gaussian_filter1d(rng.normal(0, 5 * spread, 80), 6)
    return np.interp(_TIME, np.linspace(0, _TIME[-1], len(knots)), knots)
