"""Resampling against the sampled sine itself, whatever the process has resampled before."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from airsift.audio import resampler
from airsift.audio.arrays import array_blocks
from tests.support.media import RATE


def resampled(samples, rate):
    return np.concatenate(list(resampler.Resampler().resample(array_blocks(samples, rate))))


def sine(rate):
    return np.cos(2 * np.pi * 100 * np.arange(2 * rate) / rate).astype(np.float32) / 2


@pytest.mark.parametrize("rate", [1_000, 8_000, 11_025, RATE, 44_100, 44_101, 48_000, 767_999])
def test_a_filter_that_is_used_again_gives_the_bits_of_a_new_one(rate, monkeypatch):
    monkeypatch.setattr(resampler, "_spare_filters", {})
    first = resampled(sine(rate), rate)
    assert_allclose(first[200:-200], sine(RATE)[200:-200], atol=1e-3)
    assert rate in resampler._spare_filters
    for count in (1, 777, rate + 13):
        resampled(np.random.default_rng(count).uniform(-1, 1, count), rate)
        assert_array_equal(resampled(sine(rate), rate), first)
