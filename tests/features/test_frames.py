"""Frames cover whole seconds, however their samples arrive."""

from dataclasses import fields

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_equal

from airsift.features.frames import Frames, frame_blocks, frames_of
from tests.support.media import RATE, demo


@given(st.lists(st.integers(0, 11 * RATE), max_size=6))
def test_frames_do_not_depend_on_how_samples_arrive(cuts):
    samples = demo(0, 10.01)
    whole, pieced = (
        frames_of(samples),
        Frames.join(list(frame_blocks(np.split(samples, sorted(cuts))))),
    )
    for field in fields(Frames):
        assert_equal(getattr(pieced, field.name), getattr(whole, field.name))


@pytest.mark.parametrize(
    ("count", "seconds"), [(1, 1), (RATE, 1), (RATE + 1, 2), (5 * RATE + 9, 6)]
)
def test_frames_cover_whole_seconds(count, seconds):
    frames = frames_of(demo()[:count])
    assert (frames.seconds, len(frames.zcr), len(frames.mel)) == (
        seconds,
        100 * seconds,
        40 * seconds,
    )
