from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import airsift
from airsift.results.export.shaping import Span
from airsift.results.export.talk import spans_of_talk
from tests.support.synthetic import Made, write_levels, write_part, write_tables


def spans_in(out, to, format="audacity", **options):
    [name] = airsift.export(out, to, format=format, speech_spans=True, **options)
    table = pd.read_csv(to / name, sep="\t", header=0 if format == "ina" else None)
    return table.select_dtypes("number").to_numpy().tolist()


@pytest.mark.parametrize("format", ["audacity", "mirex", "ina"])
def test_cuts_fall_between_stretches_of_talk_first(tmp_path, format, caplog):
    runs = [("speech", 8), ("noise", 1), ("both", 3), ("speech", 3), ("music", 9), ("speech", 19)]
    out = write_tables(tmp_path / "out", {"/in/a.mp3": Made(runs)})
    spans = spans_in(out, tmp_path, format, pad_seconds=1, max_seconds=10)
    assert spans == [[0, 8.5], [8.5, 16], [23, 33], [33, 43]]
    assert "equal parts" in caplog.text


def test_unbroken_talk_is_cut_late_in_its_pauses(tmp_path, caplog):
    level_db = np.random.default_rng(0).uniform(-25, -15, 900)
    level_db[[150, 280, 281, 450]] = -80  # stop consonants
    # Only a cut at the shallow first pause lets the next be at the second.
    for tick, depth_db in ((60, -40), (350, -60), (500, -60), (620, -60), (880, -90)):
        level_db[tick : tick + 4] = depth_db
    out = write_tables(tmp_path / "out", {"/in/a.mp3": Made([("speech", 90)])})
    write_levels(out, {"/in/a.mp3": level_db})
    assert spans_in(out, tmp_path) == [[0, 6.3], [6.3, 35.3], [35.3, 62.3], [62.3, 90]]
    assert not caplog.text


def test_tables_with_no_levels_are_cut_in_their_silences(tmp_path):
    out = write_tables(tmp_path / "out", {"/in/a.mp3": Made([("speech", 40)])})
    pieces = {"start_s": [0, 12, 12.8], "end_s": [12, 12.8, 40], "recording": ["/in/a.mp3"] * 3}
    write_part(out, "features", 0, pa.table(pieces | {"content": ["sound", "silence", "sound"]}))
    assert spans_in(out, tmp_path) == [[0, 12.3], [12.3, 40]]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.lists(
        st.tuples(st.sampled_from(["speech", "both", "music"]), st.integers(1, 400)), min_size=1
    ),
    st.sampled_from([0, 0.25, 3]),
    st.sampled_from([1, 1.05, 10, 30]),
    st.sampled_from([None, 0, 60]),
)
def test_spans_hold_all_talk_and_little_else(runs, pad_s, longest_s, range_db):
    ticks = np.cumsum([0] + [count for _, count in runs])
    edges = (ticks / 10).tolist()
    segments = [Span(*pair, label) for pair, (label, _) in zip(pairwise(edges), runs, strict=True)]
    level_db = None if range_db is None else -range_db * np.random.default_rng(0).random(ticks[-1])
    spans = spans_of_talk(segments, edges[-1], level_db, pad_s=pad_s, longest_s=longest_s)
    assert all(0 < span.end_s - span.start_s < longest_s + 1e-9 for span in spans)
    assert all(a.end_s <= b.start_s for a, b in pairwise(spans))
    for tick in range(0, ticks[-1], 7):
        time = tick / 10 + 0.025
        is_near = any(s.label != "music" and s[0] - pad_s < time < s[1] + pad_s for s in segments)
        assert any(span.start_s <= time < span.end_s for span in spans) == is_near
