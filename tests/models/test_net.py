import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import airsift
from airsift.errors import UsageError
from airsift.features.frames import frames_of
from airsift.grid import HALO_S
from airsift.labels import Label
from airsift.models.base import DecisionOptions, Scores
from airsift.models.file import SHIPPED_FOLDER, model_from_bytes, model_to_bytes
from airsift.models.store import load_model
from tests.support.media import RATE, demo, tone


@pytest.fixture(scope="module")
def net():
    return load_model("default").model


def labels_of(samples):
    return airsift.segment(samples)["label"].to_pylist()


def steady(speech, music, ticks):
    """Scores with no hint of a change."""
    return np.tile(np.float32([speech, music, -5, -5]), (ticks, 1))


def decide(net, ticks, **biases):
    return net.decide(Scores.without_embeddings(ticks), DecisionOptions(**biases))


def test_the_shipped_file_is_under_5_mb():
    assert (SHIPPED_FOLDER / "default.airsift").stat().st_size < 5e6


def test_the_demo_gets_its_five_labels_with_sharp_edges():
    segments = airsift.segment(demo()).to_pydict()
    assert segments["label"] == ["speech", "music", "both", "silence", "noise", "music"]
    assert segments["end_s"] == pytest.approx([13, 27, 37, 41, 46, 60], abs=0.7)


@pytest.mark.parametrize(("start_s", "label"), [(2, "speech"), (16, "music"), (30, "both")])
def test_three_seconds_are_enough(start_s, label):
    assert labels_of(demo(start_s, start_s + 3)) == [label]


@pytest.mark.parametrize(
    "samples",
    [
        tone(10),
        tone(10, 440),
        tone(10, 50) + tone(10, 100) / 2 + tone(10, 150) / 3,
        np.random.default_rng(0).normal(0, 0.05, 10 * RATE),
    ],
    ids=["line-up", "440 Hz", "hum", "static"],
)
def test_steady_sounds_are_noise(samples):
    assert labels_of(samples) == ["noise"]


@pytest.mark.parametrize("gain", [1e-3, 30])
def test_gain_changes_no_score(net, gain):
    samples, net = demo(5, 35), replace(net, ranges=None)  # 8 bits would add their rounding
    expected = net.score_mel(frames_of(samples).mel).ticks
    assert net.score_mel(frames_of(samples * gain).mel).ticks == pytest.approx(expected, abs=0.02)


def test_8_bits_score_as_floats_do(net):
    frames = frames_of(demo())
    assert net.ranges is not None
    found, exact = (one.score(frames) for one in (net, replace(net, ranges=None)))
    assert np.abs(found.ticks - exact.ticks).mean(axis=0, dtype=float).max() < 0.2
    assert np.abs(found.embeddings - exact.embeddings.astype(float)).mean() < 0.15


@pytest.mark.parametrize("ranges", [np.ones(3), np.zeros((11, 2)), np.full((11, 2), np.nan)])
def test_ranges_that_do_not_fit_are_refused(net, ranges):
    data = model_to_bytes(replace(net, ranges=ranges), trained_on={})
    with pytest.raises(UsageError, match="ranges must be"):
        model_from_bytes(data, name="odd.airsift")


def test_no_score_depends_on_sound_beyond_the_halo(net):
    mel = frames_of(demo(0, 35)).mel
    within = net.score_mel(mel[(15 - HALO_S) * 40 : (25 + HALO_S) * 40]).ticks
    expected = net.score_mel(mel).ticks[150:250]
    assert within[HALO_S * 10 : -HALO_S * 10] == pytest.approx(expected, abs=1e-3)


def test_one_second_of_zeros_gives_finite_scores(net):
    scores = net.score(frames_of(np.zeros(RATE))).ticks
    assert scores.shape == (10, len(net.outputs))
    assert np.isfinite(scores).all()


def test_a_short_run_stands_only_where_the_net_heard_it_begin_and_end(net):
    scores = np.concatenate([steady(4, -4, 50), steady(4, 4, 10), steady(4, -4, 50)])
    assert set(decide(net, scores).labels) == {Label.SPEECH}
    scores[[50, 60], 3] = 1
    labels = decide(net, scores).labels
    assert np.flatnonzero(labels == Label.BOTH).tolist() == list(range(50, 60))


def test_a_bias_tips_doubtful_time_only(net):
    def label(speech, music, **biases):
        return decide(net, steady(speech, music, 50), **biases).labels[0]

    assert label(-1, 5) == Label.MUSIC
    assert label(-1, 5, speech_bias=2) == label(5, -1, music_bias=2) == Label.BOTH
    assert label(-5, 5, speech_bias=2) == Label.MUSIC


def test_confidence_rises_with_the_evidence(net):
    weak, fair, strong = (decide(net, steady(5, odds, 50)).confidence[0] for odds in (-0.4, 2, 5))
    assert weak < 0.7 < fair < strong
    assert strong > 0.97


def test_a_net_that_has_run_can_be_pickled(net):
    frames = frames_of(demo(0, 3))
    expected = net.score(frames).ticks
    assert np.array_equal(pickle.loads(pickle.dumps(net)).score(frames).ticks, expected)


@pytest.mark.parametrize("weight", [np.zeros(3), np.full(32, np.nan), np.array(["/etc/hosts"])])
def test_weights_that_do_not_fit_are_refused(net, weight):
    data = model_to_bytes(replace(net, weights=net.weights | {"bias0": weight}), trained_on={})
    with pytest.raises(UsageError, match=r"odd\.airsift: not an airsift model file"):
        model_from_bytes(data, name="odd.airsift")


def test_labelling_imports_no_training_framework():
    script = (
        "import sys, numpy, airsift; airsift.segment(numpy.ones(16000));"
        "print(*{'torch', 'onnx', 'onnxruntime', 'librosa', 'sklearn', 'huggingface_hub'}"
        " & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == ["onnxruntime"], done.stderr
