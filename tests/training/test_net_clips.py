"""A net's clips come through the same plan and decoders as all other audio."""

import numpy as np
import pytest

from airsift.analysis.steps import Splitting
from airsift.inputs.annotations import read_annotations
from airsift.training.net_clips import ClipReader
from tests.support.media import RATE, decoded, demo, wav, write
from tests.support.mishaps import unlucky_step


def test_clips_are_the_same_in_shards_and_a_crash_costs_one_file(tmp_path, monkeypatch):
    data = wav(np.tile(demo(0, 50), 3))
    for name in ("a.wav", "b.crash"):
        write(tmp_path / "speech" / name, data)
    monkeypatch.setattr("airsift.analysis.steps.read_unless_long", unlucky_step)
    monkeypatch.setattr("airsift.engine.plan.Splitting", lambda _, ways: Splitting(60, ways))
    annotated, reader = read_annotations(tmp_path / "speech"), ClipReader({}, workers=2)
    assert reader.seconds_by_kind(annotated) == {"speech": pytest.approx(150, abs=0.01)}
    clips = [clip.samples for clip in reader.clips(annotated)]
    assert [len(samples) / RATE for samples in clips] == [60, 60, 30]
    assert np.array_equal(np.concatenate(clips), decoded(data).samples)
    assert list(reader.failed.values()) == ["it crashed the decoder (SIGSEGV)"]
