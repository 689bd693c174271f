import numpy as np
import pytest

import airsift
from airsift.errors import UsageError
from airsift.labels import Label
from airsift.spans import Spans
from airsift.training.net_clips import cut
from tests.support.media import RATE, demo, wav, write

pytestmark = pytest.mark.train

HEADER = "file,start,end,label\n"


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    import torch

    torch.set_num_threads(1)
    monkeypatch.setattr("airsift.models.net.fit.BATCH_TICKS", 480)


def annotations(folder, extra_rows="", *, channel=lambda talk: talk):
    """Four recordings, each of talk that has come through `channel`, and then music."""
    rows = HEADER
    for number in range(4):
        talk, music = demo(3 * number, 3 * number + 4), demo(13 + 3 * number, 17 + 3 * number)
        write(folder / f"{number}.wav", wav(np.concatenate([channel(talk), music])))
        rows += f"{number}.wav,0,4,speech\n{number}.wav,4,8,music\n"
    return write(folder / "labels.csv", (rows + extra_rows).encode())


def scrambled(talk):
    """With its spectrum upside down."""
    return talk * np.resize(np.float32([1, -1]), len(talk))


def labels_of(samples, model):
    return airsift.segment(samples, model=model)["label"].to_pylist()


@pytest.fixture
def little_is_enough(monkeypatch):
    monkeypatch.setattr("airsift.training.train_net.LEAST_HELD_OUT_GROUPS", 1)
    monkeypatch.setattr("airsift.training.train_net.LEAST_HELD_OUT_S", 8)


def test_adapting_reports_from_the_start_and_gives_no_verdict_on_too_little(tmp_path, caplog):
    with caplog.at_level("INFO", "airsift"):
        done = airsift.train(annotations(tmp_path), tmp_path / "own", from_="default", steps=2)
    assert any(message.startswith("Step 1 of 2") for message in caplog.messages)
    assert done.held_out_error_rate is None
    assert "No held-out figure: 8 s of 1 recordings" in str(done)
    assert "%" not in str(done)


@pytest.mark.usefixtures("little_is_enough")
def test_a_net_from_scratch_learns_and_reports_a_held_out_figure(tmp_path):
    model = tmp_path / "own.airsift"
    done = airsift.train(annotations(tmp_path), model, kind="net", steps=150)
    assert (done.trained_on["recordings"], done.trained_on["held_out_recordings"]) == (3, 1)
    assert done.held_out_error_rate < 0.3
    assert labels_of(demo(0, 13), model) == ["speech"]
    assert labels_of(demo(14, 26), model) == ["music"]


@pytest.mark.usefixtures("little_is_enough")
def test_adapting_learns_an_odd_channel_and_keeps_the_rest(tmp_path):
    model = tmp_path / "own.airsift"
    table = annotations(tmp_path, channel=scrambled)
    done = airsift.train(table, model, kind="net", from_="default", steps=80)
    assert done.held_out_error_rate < done.trained_on["held_out_error_rate_before"] - 0.2
    assert labels_of(demo(47, 60), model) == ["music"]
    assert labels_of(demo(41, 46), model) == ["noise"]


def test_one_seed_gives_one_file_and_a_bad_recording_is_left_out(tmp_path, caplog):
    write(tmp_path / "bad.wav", b"no audio")
    table = annotations(tmp_path, "bad.wav,0,0.6,speech\n")
    for name, seed in {"a": 1, "b": 1, "c": 2}.items():
        airsift.train(table, tmp_path / name, kind="net", steps=2, seed=seed)
    a, b, c = ((tmp_path / name).read_bytes() for name in "abc")
    assert a == b != c
    assert "bad.wav" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"from_": "c45"}, "--from takes a net"),
        ({"steps": 0}, "--steps is 1 or more"),
        ({"checkpoint": "no/such/folder/run.pt"}, "--checkpoint is a file in a local folder"),
        ({"label_map": {"music": "ignore"}}, "hold no music"),
    ],
)
def test_a_wrong_call_is_refused(tmp_path, options, message):
    with pytest.raises(UsageError, match=message):
        airsift.train(annotations(tmp_path), tmp_path / "own.airsift", kind="net", **options)
    assert not (tmp_path / "own.airsift").exists()


def test_spans_are_cut_to_the_sample_and_by_the_minute():
    samples = np.arange(1, 100 * RATE + 1, dtype=np.float32)
    labels = [Label.SPEECH, Label.NOISE, Label.MISSING, Label.MUSIC]
    spans = Spans.of([1, 5, 6, 20], [2.5, 5.1, 9, np.inf], labels)
    clips = list(cut(iter(np.array_split(samples, 37)), spans))
    found = [((clip[0] - 1) / RATE, clip[-1] / RATE, label) for clip, label in clips]
    assert found == [(1, 2.5, Label.SPEECH), (20, 80, Label.MUSIC), (80, 100, Label.MUSIC)]
