"""Both papers' features and the region growing, against loops written from the papers' text."""

import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from airsift.features.castan import castan_features
from airsift.features.cells import cell_statistics
from airsift.features.frames import frames_of
from airsift.features.names import CASTAN_FEATURES, CELL_STATISTICS
from airsift.features.regions import region_starts, rms_moments
from tests.support.media import RATE, demo, tone

FRAMES = frames_of(demo(0, 36))


@pytest.mark.parametrize("cell", [0, 7, 31, 60])
def test_table_1(cell):
    def of(values):
        per_cell = len(values) // 72
        return values[cell * per_cell :][:per_cell].astype(float)

    def moment(values, order):
        return scipy.stats.moment(of(values), order)

    energy = of(FRAMES.energy_40ms)
    expected = {
        "centroid_max_to_median": of(FRAMES.centroid).max() / np.median(of(FRAMES.centroid)),
        "zcr_max_to_median": of(FRAMES.zcr).max() / np.median(of(FRAMES.zcr)),
        "flux_std": of(FRAMES.flux).std(),
        "rolloff_std": of(FRAMES.rolloff).std(),
        "energy_high_share": np.mean(energy >= 3 * np.median(energy)),
        "energy_low_share": np.mean(energy <= 0.1 * np.median(energy)),
    }
    for name in ("centroid", "flux", "rolloff", "zcr"):
        expected[f"{name}_moment3"] = moment(getattr(FRAMES, name), 3)
    for number, mfcc in enumerate(FRAMES.mfcc.T, start=1):
        expected |= {f"mfcc{number}_std": of(mfcc).std(), f"mfcc{number}_moment4": moment(mfcc, 4)}
    assert_allclose(
        cell_statistics(FRAMES)[cell], [expected[n] for n in CELL_STATISTICS], rtol=1e-3
    )


def around(values, frame, length):
    return values[frame - length // 2 :][:length].astype(float)


@pytest.mark.parametrize("frame", [450, 777, 1310, 2000, 3100])
def test_the_six_features_at_100_hz(frame):
    def smoothed(share_at):
        return np.median([share_at(n) for n in range(frame - 10, frame + 11)])

    def variation(values, length):
        return np.mean([around(values, n, length).var() for n in range(frame - 50, frame + 50)])

    def high_zcr_share(n):
        zcr = around(FRAMES.zcr, n, 100)
        return np.mean((np.sign(zcr - 1.5 * zcr.mean()) + 1) / 2)

    def low_energy_share(n):
        energy = around(FRAMES.energy_20ms, n, 100)
        return np.mean((np.sign(0.5 * energy.mean() - energy) + 1) / 2)

    def frames_over_threshold(steps):
        over = [FRAMES.c0_db[n] >= around(FRAMES.c0_db, n, 200).max() - 18 for n in steps]
        return [*over, False].index(False)

    envelope = around(np.convolve(FRAMES.rms, [0.25, 0.5, 0.25], "same"), frame, 50)
    onward = frames_over_threshold(range(frame, frame + 300))
    run = onward and onward + frames_over_threshold(range(frame - 1, frame - 301, -1))
    expected = {
        "amr": np.ptp(envelope) / (envelope.max() + envelope.min()),
        "hzcrr": smoothed(high_zcr_share),
        "vsf": variation(FRAMES.spectrum_flux, 20) / around(FRAMES.energy_20ms, frame, 100).mean(),
        "lster": smoothed(low_energy_share),
        "var_mfcc": variation(FRAMES.sum_mfcc, 10),
        "met": min(run, 300) / 100,
    }
    assert_allclose(
        castan_features(FRAMES)[frame], [expected[n] for n in CASTAN_FEATURES], rtol=1e-3
    )


@pytest.mark.parametrize("features", [cell_statistics, castan_features])
def test_gain_changes_no_feature(features):
    loud, quiet = (features(frames_of(demo(14, 36) * gain)) for gain in (4, 1 / 4))
    assert np.mean(np.isclose(loud, quiet, rtol=0.01)) > 0.995


@pytest.mark.parametrize(
    "samples",
    [np.zeros(2 * RATE), np.ones(2 * RATE), np.r_[np.zeros(RATE), 1e5, np.zeros(RATE)], np.ones(1)],
    ids=["silence", "DC", "click", "one sample"],
)
def test_features_are_finite(samples):
    frames = frames_of(samples)
    assert np.isfinite(cell_statistics(frames)).all()
    assert np.isfinite(castan_features(frames)).all()


def regions_step_by_step(rms):
    def a_and_b(start, end):
        values = rms[100 * start : 100 * end].astype(float)
        return values.mean() ** 2 / values.var() - 1, values.var() / values.mean()

    seconds, grown, start = len(rms) // 100, [], 0
    while start < seconds:
        end = start + 1
        while end < min(seconds, start + 10):
            (a, b), (a1, b1) = a_and_b(start, end), a_and_b(start, end + 1)
            if abs(a - a1) > 0.05 * abs(a) or abs(b - b1) > 0.05 * b:
                break
            end += 1
        grown.append((start, end))
        start = end
    merged, after_short = [], False
    for start, end in grown:
        is_short = end - start <= 2
        if not (is_short and after_short and end - merged[-1] <= 10):
            merged.append(start)
        after_short = is_short
    return merged


@given(st.lists(st.tuples(st.integers(1, 25), st.floats(20, 3000)), min_size=1, max_size=6))
def test_region_growing(stretches):
    steady = [scipy.stats.gamma.ppf(np.linspace(0.01, 0.99, 100), shape) for _, shape in stretches]
    rms = np.concatenate([np.tile(one, n) for one, (n, _) in zip(steady, stretches, strict=True)])
    rms = (rms * np.random.default_rng(0).uniform(0.995, 1.005, len(rms))).astype(np.float32)
    assert region_starts(rms_moments(rms)).tolist() == regions_step_by_step(rms)


def test_region_growing_on_real_sound_for_over_an_hour():
    rms = np.tile(FRAMES.rms, 102)
    assert region_starts(rms_moments(rms)).tolist() == regions_step_by_step(rms)


def test_steady_sound_grows_to_the_longest_region():
    samples = np.concatenate([np.zeros(15 * RATE), tone(15)])
    assert region_starts(rms_moments(frames_of(samples).rms)).tolist() == [0, 10, 15, 25]
