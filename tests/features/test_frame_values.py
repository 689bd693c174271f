"""Each per-frame value against librosa, or against a plain reading of its formula."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from airsift.features.frames import frame_blocks
from tests.support.media import RATE, demo

librosa = pytest.importorskip("librosa", reason="needs the train extra")
pytestmark = pytest.mark.train

# One block and what it looks ahead to, so that the mean taken away is the same throughout.
SAMPLES = demo(10, 16)[: 5 * RATE + 480]
SAMPLES -= SAMPLES.mean()
FRAMES = next(frame_blocks([SAMPLES + np.float32(0.01)]))

SHORT = {"n_fft": 320, "hop_length": 160, "center": False}
LONG = {"n_fft": 800, "hop_length": 400, "center": False}
BANDS = {"sr": RATE, "fmin": 40, "fmax": 7400}
MAGNITUDES = np.abs(librosa.stft(SAMPLES.astype(float), **SHORT)).T


def rms(window):
    hop = max(window // 2, 160)
    return librosa.feature.rms(y=SAMPLES, frame_length=window, hop_length=hop, center=False)[0]


def mel_db(**settings):
    mel = librosa.feature.melspectrogram(y=SAMPLES.astype(float), **BANDS, **settings)
    return librosa.power_to_db(mel, top_db=None)


def test_the_stored_filter_banks_are_those_that_the_job_writes():
    from jobs import filter_banks

    with np.load(filter_banks.FILE) as stored:
        made = dict(filter_banks.matrices())
        assert sorted(stored) == sorted(made)
        for name, matrix in made.items():
            assert_allclose(stored[name], matrix, rtol=1e-6, atol=1e-12)


def test_centroid():
    expected = librosa.feature.spectral_centroid(y=SAMPLES, sr=RATE, **SHORT)[0]
    assert_allclose(FRAMES.centroid, expected[:500], rtol=1e-3)


def test_rolloff():
    expected = librosa.feature.spectral_rolloff(y=SAMPLES, sr=RATE, **SHORT)[0]
    assert_array_equal(FRAMES.rolloff, expected[:500])


def test_zero_crossing_rate():
    expected = librosa.feature.zero_crossing_rate(
        SAMPLES, frame_length=320, hop_length=160, center=False
    )
    assert_allclose(FRAMES.zcr, expected[0, :500], atol=1e-7)


def test_energies():
    assert_allclose(FRAMES.rms, rms(160)[:500], rtol=1e-4)
    assert_allclose(FRAMES.energy_20ms, rms(320)[:500] ** 2, rtol=1e-4)
    assert_allclose(FRAMES.energy_40ms, rms(640)[:250] ** 2, rtol=1e-4)
    assert_allclose(FRAMES.level, SAMPLES[: 5 * RATE].reshape(50, -1).var(axis=1), rtol=1e-4)


def test_fluxes():
    shapes = MAGNITUDES / MAGNITUDES.sum(axis=1, keepdims=True)
    assert_allclose(FRAMES.flux, (np.diff(shapes, axis=0) ** 2).sum(axis=1)[:500], rtol=2e-3)
    distance = np.linalg.norm(np.diff(MAGNITUDES, axis=0), axis=1)
    assert_allclose(FRAMES.spectrum_flux, distance[:500] / 161, rtol=2e-3)


def test_mel_and_mfccs():
    long, short = mel_db(n_mels=80, **LONG)[:, :200], mel_db(n_mels=40, **SHORT)[:, :500]
    assert_allclose(librosa.power_to_db(FRAMES.mel, top_db=None), long.T, atol=0.01)
    assert_allclose(FRAMES.mfcc, librosa.feature.mfcc(S=long, n_mfcc=4).T, atol=0.01)
    assert_allclose(
        FRAMES.sum_mfcc, librosa.feature.mfcc(S=short, n_mfcc=13).sum(axis=0), atol=0.02
    )
    assert_allclose(FRAMES.c0_db, short.mean(axis=0), atol=0.01)
