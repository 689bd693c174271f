"""How a long recording is shared out."""

from hypothesis import given
from hypothesis import strategies as st

from airsift.analysis.steps import INDEXING_COST, LONGEST_SHARD_S, Splitting


@given(st.floats(1, 31 * 86_400), st.none() | st.floats(1, 10_000), st.integers(1, 500))
def test_lanes_cover_a_recording_in_whole_minutes(expected_s, shard_seconds, ways):
    lanes = list(Splitting(shard_seconds, ways).lanes(expected_s))
    total_s = sum(count * seconds for count, seconds in lanes)
    assert len(lanes) <= ways
    assert total_s - lanes[-1][1] < expected_s <= total_s
    longest_s = shard_seconds + 60 if shard_seconds else LONGEST_SHARD_S
    assert all(count and 0 < seconds <= longest_s and not seconds % 60 for count, seconds in lanes)


def test_lanes_end_together_though_each_waits_for_the_indexing_before_it():
    start_s, ends = 0, []
    for count, seconds in Splitting(ways=8).lanes(48 * 3600):
        ends.append(INDEXING_COST * start_s + count * seconds)
        start_s += count * seconds
    assert len(ends) == 8
    assert max(ends) < 1.04 * min(ends)  # eight equal lanes would be 1.49 apart
