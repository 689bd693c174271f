import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from airsift.features.mirror import mirrored


@given(st.integers(1, 30), st.integers(0, 70), st.integers(0, 70))
def test_it_pads_as_numpy_does_even_past_the_other_end(count, before, after):
    values = np.arange(2 * count).reshape(2, count)
    expected = np.pad(values, [(0, 0), (before, after)], "symmetric")
    assert_array_equal(mirrored(values, before, after, axis=1), expected)
